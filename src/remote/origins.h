/*
 * A rank's origins. The other nodes' servers are dealt out among them for the whole job, so a
 * server sees one origin of each rank, and all order stays within an origin. Each has its own
 * endpoint and lock, so threads that use different ones never wait for each other.
 */
#ifndef LARM_REMOTE_ORIGINS_H
#define LARM_REMOTE_ORIGINS_H

#include "remote/progress.h"

/* All zeroes has none open. */
struct larm_origins {
    size_t count;
    struct larm_progress *progress[LARM_MOST_ORIGINS];
    const struct larm_topology *topology;
    struct larm_handles handles;
    struct larm_serving serving;
};

/* Some memory of the library's, registered as a local buffer. */
struct larm_pin {
    struct larm_span span;
    /* Where each origin needs its own, it registers on first use, under its lock. */
    struct larm_net_region *regions[LARM_MOST_ORIGINS];
    bool is_refused[LARM_MOST_ORIGINS];
};

/* How many a rank should open. chosen is a number or LARM_AUTO, and is_threaded guides the latter.
 */
size_t larm_origins_wanted(const struct larm_topology *t, int chosen, bool is_threaded);
/* Opens one more. False, with why, if the transport cannot. */
bool larm_origins_open(struct larm_origins *origins, const struct larm_surroundings *around,
                       char *why, size_t capacity);
/* As larm_origin_start, once no more will be opened. They share most_links. */
void larm_origins_start(struct larm_origins *origins, const struct larm_net_address *addresses,
                        size_t most_links);
/* Then, before any other thread runs. server is NULL in a rank that is none. */
void larm_origins_drive(struct larm_origins *origins, struct larm_server *server,
                        struct larm_waiting *waiting, struct larm_berth berth,
                        const struct larm_waker *waker, void *context);
void larm_origins_close(struct larm_origins *origins);

static inline struct larm_origin *larm_origin_at(const struct larm_origins *origins, size_t index)
{
    return origins->progress[index]->origin;
}

/* The one that deals with target, if that is on another node. */
static inline struct larm_progress *larm_progress_to(const struct larm_origins *origins, int target)
{
    const struct larm_topology *t = origins->topology;

    return origins
        ->progress[LARM_LIKELY(origins->count == 1)
                       ? 0
                       : larm_origin_for(t, origins->count, larm_server_number(t, target))];
}

static inline struct larm_progress *larm_enter_for(const struct larm_origins *origins, int target)
{
    struct larm_progress *progress = larm_progress_to(origins, target);

    larm_progress_enter(progress);
    return progress;
}

/* Called with no origin's lock. NULL if the memory cannot be registered. */
struct larm_pin *larm_origins_pin(const struct larm_origins *origins, struct larm_span span);
void larm_origins_unpin(const struct larm_origins *origins, struct larm_pin *pin);
/* Called with that origin's lock. NULL if it cannot use the memory where it lies. */
struct larm_net_region *larm_pin_region(struct larm_pin *pin, const struct larm_origin *origin);

/* A set of duties has a bit for each endpoint's index, and one more. */
#define LARM_ATTEND_ORIGINS ((1U << LARM_MOST_ORIGINS) - 1)
#define LARM_ATTEND_SERVER (1U << LARM_SERVER_INDEX)
#define LARM_ATTEND_NEIGHBOURS (1U << LARM_MOST_ENDPOINTS)

/* For the background thread. Returns the duties for which it should call again at once. */
unsigned larm_origins_attend(struct larm_origins *origins, unsigned duties);

#endif
