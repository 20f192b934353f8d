/*
 * The model test of threads. Each thread of a rank works with its namesakes on the other ranks, in
 * a group of their own, through a seeded sequence of everything that the memory model lets threads
 * do at once. They share the rank's mutexes, notifications and queues of completion identifiers.
 */
#ifndef TESTING_API_THREAD_MODEL_H
#define TESTING_API_THREAD_MODEL_H

#include "common.h"

/* Collective. In each pass every thread does each kind of step once, in an order of its own. */
void run_thread_model(uint64_t seed, int passes);

#endif
