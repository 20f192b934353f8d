/*
 * A transport in virtual time. It keeps the promises of the traits that it is given and no others,
 * and takes as many liberties with the rest as it is allowed.
 */
#ifndef TESTING_SIM_FABRIC_H
#define TESTING_SIM_FABRIC_H

#include "net/net.h"
#include "sim/scheduler.h"

/* Times are in nanoseconds, and rates in bytes for each microsecond. */
struct sim_fabric_costs {
    uint64_t latency;     /* from one node's adapter to another's */
    uint64_t bandwidth;   /* of each adapter, each way */
    uint64_t message_gap; /* the least that an adapter needs for anything it sends or receives */
    uint64_t link_time;   /* of a handshake, beyond the work at its ends */
    /* The rest take a processor's time. */
    uint64_t link_work; /* at each end */
    uint64_t doorbell;
    uint64_t poll;    /* one call of progress */
    uint64_t receipt; /* one message or completion */
    uint64_t copy_rate;
};

/* Odds are one in so many, and 0 is never. */
struct sim_liberties {
    uint64_t longest_delay; /* added to any step of an operation */
    uint64_t split_odds;    /* that a transfer moves in pieces, or is taken only in part */
    uint64_t shortage_odds; /* that there is no buffer, though there is credit */
    uint64_t refusal_odds;  /* that a link is put off, or a registration refused */
    uint64_t loss_odds;     /* that a datagram is lost, and again that it is repeated */
};

struct sim_fabric {
    struct larm_net_traits traits;
    struct sim_fabric_costs costs;
    struct sim_liberties liberties;
    size_t credits; /* operations that one end of a link may have under way */
    size_t max_datagram;
    size_t origin_receives; /* the most of traits.datagram_receives that an origin gets */
    size_t granted_links;   /* with datagrams: an origin's device refuses more, unless this is 0 */
    /* Optional: whether the caller holds the lock of the endpoint that has this owner. */
    bool (*is_serialised)(void *owner);
};

/* Counted at a node's adapter. */
struct sim_traffic {
    uint64_t links;      /* ends of links now open */
    uint64_t links_made; /* by its origins */
    uint64_t messages;   /* sent */
    uint64_t transfers;  /* RDMA reads and writes started */
    uint64_t datagrams;  /* sent */
    uint64_t lost;       /* of those on their way to it */
    uint64_t bytes;      /* of all that it sends */
    uint64_t doorbells;
    uint64_t deepest_queue; /* of arrivals that an endpoint had yet to take */
};

extern const struct larm_net_ops sim_fabric_ops;

/* Within a run of the scheduler. By the end, every device must have been closed. */
void sim_fabric_start(const struct sim_fabric *description, int nodes);
void sim_fabric_stop(void);

/* In place of the operation. */
struct larm_net_device *sim_fabric_open_device(int node, int rank, struct sim_process *process);
struct sim_traffic *sim_fabric_traffic(int node);

/* From now on no datagram reaches it. */
void sim_endpoint_cut_off(struct larm_net_endpoint *handle);

/* These stand for the endpoint's descriptor. */
bool sim_endpoint_is_readable(const struct larm_net_endpoint *handle);
/* Has it call `ready` whenever it becomes so. */
void sim_endpoint_listen(struct larm_net_endpoint *handle, void (*ready)(void *), void *context);

#endif
