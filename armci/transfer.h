/*
 * The general path of every put, get and accumulate: it checks all arguments and reaches any rank.
 * The entry points try a shortcut first, for the commonest shapes within a node.
 */
#ifndef LARM_ARMCI_TRANSFER_H
#define LARM_ARMCI_TRANSFER_H

#include "access/access.h"
#include "api.h"

/* The arguments that all shapes share, as the program gave them. */
struct larm_call {
    const char *name;
    enum larm_direction direction;
    int proc;
    bool blocking;
    armci_hdl_t *handle; /* of a non-blocking call; may be NULL */
    int type;            /* this and scale: of an accumulate */
    const void *scale;
};

struct larm_strides {
    const int *src;
    const int *dst;
    const int *count;
    int levels;
};

/* Each returns 0, for the entry point to pass on. */
int larm_transfer_contiguous(const struct larm_call *call, const void *src, void *dst,
                             size_t bytes);
int larm_transfer_strided(const struct larm_call *call, const void *src, void *dst,
                          const struct larm_strides *strides);
int larm_transfer_vector(const struct larm_call *call, const armci_giov_t *iov, int iov_len);

/* Checks levels and count, and returns the number of bytes that they describe. */
size_t larm_check_counts(const char *call, const int *count, int levels);

static inline struct larm_handle larm_handle_in(const armci_hdl_t *handle)
{
    return (struct larm_handle){handle->opaque[0], handle->opaque[1]};
}

/* Whether the arguments of an accumulate, with rows of the given length, need no closer look. */
LARM_INLINE bool larm_is_plain_scale(int type, const void *scale, size_t row)
{
    return (unsigned)type < LARM_ELEMENT_COUNT && scale &&
           (row & (larm_element_size((enum larm_element)type) - 1)) == 0;
}

#endif
