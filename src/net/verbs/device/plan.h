/* The sizes of an endpoint's queues and pools, and its timers, from limits and settings. Pure. */
#ifndef LARM_NET_VERBS_DEVICE_PLAN_H
#define LARM_NET_VERBS_DEVICE_PLAN_H

#include <infiniband/verbs.h>

#include "base/settings.h"
#include "net/verbs/describe.h"
#include "net/verbs/wire.h"

#define LARM_VERBS_MAX_PIECES 4
/* A datagram too long for its receive would break the queue pair, and anyone can send one. */
#define LARM_VERBS_DATAGRAM_SLOT (4 * LARM_KIB + LARM_CACHE_LINE)

/* One device as this process sees it. */
struct larm_verbs_share {
    struct ibv_device_attr limits;
    int ranks;              /* that use the device */
    int servers;            /* among them */
    size_t further_origins; /* endpoints of this process, beside its first */
    uint64_t lockable;      /* bytes that the process may pin, or UINT64_MAX */
};

struct larm_verbs_plan {
    uint32_t depth;         /* of a link's send queue */
    uint32_t receive_depth; /* of its receive queue; 0 if the shared one serves */
    uint32_t pieces;        /* of a gather list */
    uint32_t read_pieces;
    uint32_t inline_wanted;
    uint16_t window;
    uint32_t max_links;
    uint32_t max_posted; /* send requests on all links together */
    uint32_t completions;

    uint32_t datagram_sends;
    uint32_t datagram_receives;
    uint32_t max_routes;   /* address handles */
    uint32_t send_buffers; /* these three are caps: the pools start small */
    uint32_t receive_buffers;
    uint32_t rings;
    uint32_t ring_bytes;
};

struct larm_verbs_plan larm_verbs_plan(const struct larm_verbs_share *share,
                                       enum larm_net_role role,
                                       const struct larm_settings *settings);

/* What a plan's datagram slots take, and all its buffers when every pool is at its cap. */
size_t larm_verbs_ud_bytes(const struct larm_verbs_plan *plan);
size_t larm_verbs_pinned_cap(const struct larm_verbs_plan *plan);

/* How many of the wanted further origins would each have enough to work with. */
size_t larm_verbs_further_origins(const struct larm_verbs_share *share, size_t wanted);

/* How much of lockable may go to the program's memory, leaving enough for pools and queues. */
uint64_t larm_verbs_lockable_for_data(const struct larm_verbs_share *share,
                                      const struct larm_settings *settings);

/* A packet is sent again every 4.096 us * 2^exponent, retries times. */
struct larm_verbs_retry {
    uint8_t exponent;
    uint8_t retries;
};
/*
 * The earliest schedule whose last retry leaves no sooner than timeout. If that has intervals above
 * longest_interval, unless that is 0, the longest schedule that has not.
 */
struct larm_verbs_retry larm_verbs_retry_for(uint64_t timeout, uint64_t longest_interval);
uint64_t larm_verbs_retry_span(struct larm_verbs_retry retry);

/* The code for how long the peer of an endpoint's nth link waits when it finds no receive. */
uint8_t larm_verbs_rnr_timer(const struct ibv_device_attr *limits, uint32_t nth);

#endif
