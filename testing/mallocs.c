#include "mallocs.h"

#include <malloc.h>
#include <stdatomic.h>

/* Relaxed throughout: a count orders nothing. */
static _Atomic uint64_t calls;
static _Atomic size_t held;

/* The linker's --wrap sends the program's calls here. */
void *real_malloc(size_t bytes) __asm__("__real_malloc");
void *real_calloc(size_t count, size_t size) __asm__("__real_calloc");
void *real_realloc(void *memory, size_t bytes) __asm__("__real_realloc");
void real_free(void *memory) __asm__("__real_free");
void *counted_malloc(size_t bytes) __asm__("__wrap_malloc");
void *counted_calloc(size_t count, size_t size) __asm__("__wrap_calloc");
void *counted_realloc(void *memory, size_t bytes) __asm__("__wrap_realloc");
void counted_free(void *memory) __asm__("__wrap_free");

static void *counted(void *memory, size_t sign)
{
    atomic_fetch_add_explicit(&held, sign * malloc_usable_size(memory), memory_order_relaxed);
    atomic_fetch_add_explicit(&calls, sign == 1, memory_order_relaxed);
    return memory;
}

void *counted_malloc(size_t bytes)
{
    return counted(real_malloc(bytes), 1);
}

void *counted_calloc(size_t count, size_t size)
{
    return counted(real_calloc(count, size), 1);
}

void *counted_realloc(void *memory, size_t bytes)
{
    return counted(real_realloc(counted(memory, SIZE_MAX), bytes), 1);
}

void counted_free(void *memory)
{
    real_free(counted(memory, SIZE_MAX));
}

uint64_t malloc_calls(void)
{
    return atomic_load_explicit(&calls, memory_order_relaxed);
}

size_t malloc_bytes_held(void)
{
    return atomic_load_explicit(&held, memory_order_relaxed);
}
