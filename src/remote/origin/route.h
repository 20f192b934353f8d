/* Whether a request goes by RDMA or to the server, and whether its local bytes are copied. */
#ifndef LARM_REMOTE_ORIGIN_ROUTE_H
#define LARM_REMOTE_ORIGIN_ROUTE_H

#include "node/rkey.h"
#include "remote/origin/connection.h"

/* The registration that is worth having for a transfer's local bytes. */
enum larm_local_plan {
    LARM_STAGE,
    LARM_USE_OWN_REGION, /* if they lie in the library's memory */
    LARM_REGISTER        /* the same, or else one for this transfer alone */
};

/* For a new put, get or accumulate of a patch, in a block with that rkey. */
enum larm_local_plan larm_route_plan(const struct larm_net_traits *traits,
                                     const struct larm_order_rules *rules,
                                     struct larm_request *request, struct larm_rkey rkey,
                                     struct larm_span local_span);

/* Settles the route when the request's turn has come, unless it has to wait. */
enum larm_clearance larm_route_choose(const struct larm_connection *connection,
                                      struct larm_request *request);

/* Whether a write goes to the server in one record, while earlier ones there are outstanding. */
bool larm_route_appends(const struct larm_net_costs *costs, struct larm_rkey rkey,
                        enum larm_direction direction, const struct larm_layout *remote,
                        size_t bytes);

/* Whether a vector's segments of that length go together in lists, or each as a patch. */
static inline bool larm_route_lists_segments(size_t bytes)
{
    return bytes <= LARM_LONGEST_SEGMENT;
}

#endif
