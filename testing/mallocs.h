/* Counts the heap memory of a program and its static libraries. Link with COUNT_MALLOCS. */
#ifndef TESTING_MALLOCS_H
#define TESTING_MALLOCS_H

#include <stddef.h>
#include <stdint.h>

/* Of malloc, calloc and realloc. */
uint64_t malloc_calls(void);
size_t malloc_bytes_held(void);

#endif
