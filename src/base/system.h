/* System services for which failure can only end the job. */
#ifndef LARM_BASE_SYSTEM_H
#define LARM_BASE_SYSTEM_H

#include <pthread.h>

#include "base/util.h"

/* Never NULL, even for no bytes. Release with free. */
void *larm_malloc(size_t bytes) __attribute__((malloc, returns_nonnull));
void *larm_calloc(size_t count, size_t size) __attribute__((malloc, returns_nonnull));
void *larm_realloc(void *memory, size_t count, size_t size) __attribute__((returns_nonnull));

/* Zeroes of which only the pages that are written take memory, which calloc does not promise. */
void *larm_sparse_allocate(size_t bytes) __attribute__((malloc, returns_nonnull));
void larm_sparse_free(void *memory, size_t bytes);

void larm_lock(pthread_mutex_t *mutex);
bool larm_trylock(pthread_mutex_t *mutex);
void larm_unlock(pthread_mutex_t *mutex);

/* For calls that return an error number, as the pthread ones do. */
void larm_check(const char *call, int error);

/* Closes *fd unless it is negative, and sets it to -1. */
void larm_close(int *fd);

/* A non-blocking eventfd that does not survive exec. */
int larm_event_open(void);
void larm_event_signal(int fd);
void larm_event_clear(int fd);

/* Fills buffer from the kernel's cryptographic generator. */
void larm_random(void *buffer, size_t bytes);

/* Reads the start of a small file as a string. False if it cannot be read. */
bool larm_read_text(const char *path, char *text, size_t capacity);

#endif
