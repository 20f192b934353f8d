/* What an origin and a server each have: a transport, a clock, a node, and the lock over them. */
#ifndef LARM_REMOTE_ENDPOINT_H
#define LARM_REMOTE_ENDPOINT_H

#include "base/assert.h"
#include "base/pool.h"
#include "base/system.h"
#include "net/lane/lane.h"
#include "node/node.h"
#include "shape/layout.h"

struct larm_settings;

/* A rank's endpoints each have an index: first its origins', and then its server's. */
#define LARM_MOST_ORIGINS 16
#define LARM_SERVER_INDEX LARM_MOST_ORIGINS
#define LARM_MOST_ENDPOINTS (LARM_SERVER_INDEX + 1)

/* How long a thread that ends the job waits for another to let go of an endpoint. */
#define LARM_SEIZE_TIME (200 * LARM_MILLISECOND)

/* All that the protocol knows of the world outside it. */
struct larm_surroundings {
    const struct larm_net_ops *ops;
    struct larm_net_device *device;
    const struct larm_clock *clock;
    const struct larm_node *node;
};

struct larm_endpoint {
    struct larm_transport transport;
    struct larm_net_costs declared_costs; /* before the settings */
    struct larm_lanes *lanes;             /* NULL if the transport has no datagrams */
    enum larm_net_role role;
    size_t index;
    const struct larm_clock *clock;
    const struct larm_node *node;
    const struct larm_topology *topology;

    pthread_mutex_t mutex;
    _Atomic uintptr_t holder;   /* relaxed: a thread only asks whether it is itself */
    _Atomic uint64_t last_work; /* relaxed: outside the lock it is only a hint */
    atomic_bool is_ending;      /* all ranks have met for the last time, so links may drop */
    struct larm_pool pool;
};

/* Each handler's owner is the endpoint. */
struct larm_endpoint_events {
    struct larm_net_events links;
    struct larm_lane_events lanes;
};

/* False, with why, if it cannot. address is filled for a server. */
bool larm_endpoint_open(struct larm_endpoint *endpoint, const struct larm_surroundings *around,
                        enum larm_net_role role, const struct larm_endpoint_events *events,
                        struct larm_net_address *address, char *why, size_t capacity);
/* Sets the costs in its traits to those declared, but for what the settings override. */
void larm_endpoint_tune(struct larm_endpoint *endpoint, const struct larm_settings *settings);
/* Drops its links. Its regions and its pool last until destroy. */
void larm_endpoint_close(struct larm_endpoint *endpoint);
void larm_endpoint_destroy(struct larm_endpoint *endpoint);

/* How many links a rank may hold in its role. wanted is the user's choice, or SIZE_MAX if there is
 * none. */
size_t larm_endpoint_cap(const struct larm_endpoint *endpoint, size_t wanted);

/* As the transport's own, but for the lanes too. */
bool larm_endpoint_progress(struct larm_endpoint *endpoint);
bool larm_endpoint_needs_progress(const struct larm_endpoint *endpoint);
void larm_endpoint_dump(const struct larm_endpoint *endpoint, enum larm_log_level level);
/* For the transport's datagram event. */
void larm_endpoint_take_datagram(void *owner, const void *datagram, size_t bytes);

void larm_endpoint_lock(struct larm_endpoint *endpoint);
bool larm_endpoint_trylock(struct larm_endpoint *endpoint);
bool larm_endpoint_lock_within(struct larm_endpoint *endpoint, uint64_t duration);
void larm_endpoint_unlock(struct larm_endpoint *endpoint);
/* For a thread that ends the job, and may hold it already. Takes it for good, or soon gives up. */
bool larm_endpoint_seize(struct larm_endpoint *endpoint);

static inline bool larm_endpoint_is_held(const struct larm_endpoint *endpoint)
{
    return atomic_load_explicit(&endpoint->holder, memory_order_relaxed) == pthread_self();
}

/* As the transport's own. Called without the lock, which they take if the transport needs that. */
struct larm_net_region *larm_endpoint_register(struct larm_endpoint *endpoint,
                                               struct larm_span span, bool transient,
                                               uint64_t *rkey);
void larm_endpoint_deregister(struct larm_endpoint *endpoint, struct larm_net_region *region);

/* Ends the job for a link that closed unasked, unless the job is ending anyway. */
void larm_endpoint_lost_link(const struct larm_endpoint *endpoint, int rank, const char *failure);

#endif
