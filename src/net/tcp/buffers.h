/* An endpoint's buffers. A link holds one only while it has bytes to keep in it. */
#ifndef LARM_NET_TCP_BUFFERS_H
#define LARM_NET_TCP_BUFFERS_H

#include "base/system.h"
#include "net/tcp/frame.h"

/* All zeros is empty. */
struct larm_tcp_buffers {
    struct larm_tcp_spare *spares; /* a stack, so that the warmest is used again */
    size_t count;
    size_t unused; /* the lowest count since the last trim */
};

struct larm_tcp_spare {
    struct larm_tcp_spare *next;
};

/* LARM_TCP_BUFFER bytes. */
static inline unsigned char *larm_tcp_take_buffer(struct larm_tcp_buffers *buffers)
{
    struct larm_tcp_spare *const spare = buffers->spares;

    if (LARM_UNLIKELY(!spare))
        return larm_malloc(LARM_TCP_BUFFER);
    buffers->spares = spare->next;
    buffers->count--;
    buffers->unused = larm_min(buffers->unused, buffers->count);
    return (unsigned char *)spare;
}

/* buffer may be NULL. */
static inline void larm_tcp_give_buffer(struct larm_tcp_buffers *buffers, void *buffer)
{
    struct larm_tcp_spare *const spare = buffer;

    if (!spare)
        return;
    spare->next = buffers->spares;
    buffers->spares = spare;
    buffers->count++;
}

/* Frees some of the spares that nobody has needed since the last call. */
void larm_tcp_trim_buffers(struct larm_tcp_buffers *buffers);
void larm_tcp_free_buffers(struct larm_tcp_buffers *buffers);

#endif
