#include "net/tcp/buffers.h"

#include <stdlib.h>

/* A trim frees this fraction, rounded down: so a pause costs few buffers, and a few always stay. */
#define TRIM_DIVISOR 8

static void free_spares(struct larm_tcp_buffers *buffers, size_t count)
{
    for (; count > 0; count--)
        free(larm_tcp_take_buffer(buffers));
}

void larm_tcp_trim_buffers(struct larm_tcp_buffers *buffers)
{
    free_spares(buffers, buffers->unused / TRIM_DIVISOR);
    buffers->unused = buffers->count;
}

void larm_tcp_free_buffers(struct larm_tcp_buffers *buffers)
{
    free_spares(buffers, buffers->count);
}
