/*
 * Memory with known contents. The values are small whole numbers, so sums of them are exact, and
 * their periods are prime, so data that lands in the wrong place is noticed.
 */
#include <stdlib.h>

#include "bench.h"

double window_value(size_t index)
{
    return -(double)(index % 1021 + 1);
}

double buffer_value(size_t index)
{
    return (double)(index % 509 + 1);
}

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory)
        fail("no memory for %zu items of %zu bytes", count, size);
    return memory;
}

void allocate_collectively(void **blocks, size_t bytes)
{
    if (ARMCI_Malloc(blocks, (armci_size_t)bytes) != 0)
        fail("ARMCI_Malloc of %zu bytes failed", bytes);
}

struct window window_open(size_t elements)
{
    struct window window = {.blocks = (void **)allocate((size_t)bench.ranks, sizeof(void *))};

    allocate_collectively(window.blocks, elements * sizeof(double));
    window.mine = window.blocks[bench.rank];
    for (size_t i = 0; i < elements; i++)
        window.mine[i] = window_value(i);
    ARMCI_Barrier();
    return window;
}

void window_close(struct window *window)
{
    ARMCI_Barrier();
    ARMCI_Free(window->mine);
    free((void *)window->blocks);
}

double *buffer_open(size_t elements)
{
    size_t bytes = elements * sizeof(double);
    double *buffer = bench.plain_memory ? malloc(bytes) : ARMCI_Malloc_local((armci_size_t)bytes);

    if (!buffer)
        fail("no memory for a local buffer of %zu bytes", bytes);
    for (size_t i = 0; i < elements; i++)
        buffer[i] = buffer_value(i);
    return buffer;
}

void buffer_close(double *buffer)
{
    if (bench.plain_memory)
        free(buffer);
    else
        ARMCI_Free_local(buffer);
}
