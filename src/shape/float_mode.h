/*
 * The part of a thread's floating-point environment that decides the bits of a result. It travels
 * with an accumulate, so that a server computes what the caller would have.
 */
#ifndef LARM_SHAPE_FLOAT_MODE_H
#define LARM_SHAPE_FLOAT_MODE_H

#include "base/util.h"

/* A mode is a way of rounding plus any of the flags. The values travel on the wire. */
enum larm_float_mode {
    LARM_ROUND_TO_NEAREST,
    LARM_ROUND_DOWN,
    LARM_ROUND_UP,
    LARM_ROUND_TO_ZERO,
    LARM_ROUNDING = 3,
    LARM_FLUSH_RESULTS = 4, /* subnormal ones, to zero */
    LARM_FLUSH_INPUTS = 8
};

/* The calling thread's. */
unsigned larm_float_mode(void);

/* Has the thread compute in mode, and without traps. Returns what leave must be given. */
uint64_t larm_float_mode_enter(unsigned mode);
void larm_float_mode_leave(uint64_t saved);

#endif
