/*
 * Lanes: reliable, ordered messages between an origin and a server that have no link, carried in a
 * transport's datagrams. A lane needs no handshake and holds nothing of the device's.
 *
 * Only origins have timers. A server keeps what it has sent until the origin's next datagram
 * acknowledges it, and sends it again when asked. So a request and its answer are two datagrams,
 * and an origin that is stopped or busy is never taken for lost.
 *
 * The caller serialises these calls with those on the endpoint.
 */
#ifndef LARM_NET_LANE_LANE_H
#define LARM_NET_LANE_LANE_H

#include "base/clock.h"
#include "net/net.h"

/* All the lanes of one endpoint. */
struct larm_lanes;

/* context is the lane's: given to larm_lanes_open, or returned by admit. */
struct larm_lane_events {
    /* Server: that rank's first datagram has come. */
    void *(*admit)(void *owner, struct larm_net_link *lane, int rank);
    /* As a link's. */
    void (*received)(void *context, const void *message, size_t bytes);
    /* Origin: whether to keep asking the server, though it has acknowledged everything. */
    bool (*expects)(void *context);
    /* Origin: another server that could tell why this one is silent, any of them; or NULL. */
    const struct larm_net_contact *(*choose_witness)(void *context, uint64_t dice);
    /* Server: whether it knows that the server in that rank is alive, but takes no requests. */
    bool (*finds_stalled)(void *owner, int rank);
    /*
     * Origin: the server has been silent, with no excuse, for the whole of the patience. If this
     * returns, the lane goes on asking.
     */
    void (*failed)(void *context, const char *failure);
};

struct larm_lane_setup {
    const struct larm_transport *transport; /* which has datagrams */
    const struct larm_clock *clock;
    const struct larm_lane_events *events;
    void *owner;
    enum larm_net_role role;
    struct larm_net_contact contact; /* the endpoint's own */
    int rank;
    int ranks;
    uint64_t patience;
};

struct larm_lanes *larm_lanes_create(const struct larm_lane_setup *setup);
/* With every lane, and no events. */
void larm_lanes_destroy(struct larm_lanes *lanes);

/* Origin: the lane to the server in that rank, which is ready at once. Once for each server. */
struct larm_net_link *larm_lanes_open(struct larm_lanes *lanes, const struct larm_net_contact *to,
                                      int rank, void *context);
/* Only reserve, commit and flush, which take a lane as they would a link. */
extern LARM_HIDDEN const struct larm_net_ops larm_lane_ops;

/* For the transport's datagram event. */
void larm_lanes_take(struct larm_lanes *lanes, const void *datagram, size_t bytes);
/* Call after each progress of the transport, with its result. */
void larm_lanes_progress(struct larm_lanes *lanes, bool transport_worked);
/* Whether some datagram has yet to be sent. To repeat one, several calls a second are enough. */
bool larm_lanes_need_progress(const struct larm_lanes *lanes);
/* When progress is due even if nothing comes, or LARM_NEVER. */
uint64_t larm_lanes_due(const struct larm_lanes *lanes);
/* Server: whether so many datagrams have come of late that some were probably lost. */
bool larm_lanes_are_swamped(const struct larm_lanes *lanes);
void larm_lanes_dump(const struct larm_lanes *lanes, enum larm_log_level level);

#endif
