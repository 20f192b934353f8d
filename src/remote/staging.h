/*
 * The registered blocks through which a server pulls long data: an origin packs into one, and a
 * server reads into one. Guarded by the endpoint's lock.
 */
#ifndef LARM_REMOTE_STAGING_H
#define LARM_REMOTE_STAGING_H

#include "net/net.h"

#define LARM_STAGING_BLOCKS 8

/* Starts as zeroes, and takes no memory until it is first used. */
struct larm_staging {
    char *memory;
    struct larm_net_region *region; /* NULL if that could not be registered */
    unsigned taken;                 /* a bit for each block */
};

/* A block of costs.pull_block bytes, or NULL if all are taken. */
char *larm_staging_take(struct larm_staging *staging, const struct larm_transport *transport);
void larm_staging_give(struct larm_staging *staging, const struct larm_transport *transport,
                       const char *block);
/* Once the endpoint is closed. */
void larm_staging_destroy(struct larm_staging *staging, const struct larm_transport *transport);

static inline bool larm_staging_is_spent(const struct larm_staging *staging)
{
    return staging->taken == (1U << LARM_STAGING_BLOCKS) - 1;
}

#endif
