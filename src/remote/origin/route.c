#include "remote/origin/route.h"

/* Takes longer than a round trip through any server. */
#define LONG_COPY (512 * LARM_KIB)

/* False only if no two rows share a byte. */
static bool rows_may_overlap(const struct larm_layout *layout)
{
    size_t extent = layout->row;

    for (size_t level = 0; level < layout->levels; level++) {
        const struct larm_axis axis = layout->axes[level];
        const uint64_t step = axis.stride < 0 ? -(uint64_t)axis.stride : (uint64_t)axis.stride;

        if (step < extent)
            return true;
        extent += step * (axis.count - 1);
    }
    return false;
}

static bool rows_suit_rdma(const struct larm_net_costs *costs, const struct larm_request *request)
{
    return request->head.count == 0 || request->head.row >= costs->shortest_rdma_row ||
           (request->reads && request->total / request->head.row <= costs->most_short_rows);
}

/* RDMA lands in any order, so where the last of several writers must win, the server does it. */
static bool suits_rdma(const struct larm_net_traits *traits, const struct larm_order_rules *rules,
                       const struct larm_request *request)
{
    if (!rows_suit_rdma(&traits->costs, request))
        return false;
    if (request->head.kind == LARM_REQUEST_GET)
        return !request->is_segment && !rows_may_overlap(&request->local);

    const struct larm_layout remote = larm_request_remote(request, request->head.address);

    return request->head.kind == LARM_REQUEST_PUT && rules->proof != LARM_PROOF_NONE &&
           !rows_may_overlap(&remote);
}

/* A blocking call that copies its data need not wait for the server, which is worth a long copy. */
static enum larm_local_plan plan_for_server(const struct larm_net_costs *costs,
                                            struct larm_request *request)
{
    request->is_long = costs->smallest_pull > 0 && request->total >= costs->smallest_pull &&
                       request->total > sizeof request->small_source &&
                       larm_request_may_be_split(request);
    return request->is_long && larm_layout_is_packed(&request->local) &&
                   (!request->blocking ||
                    request->total >= larm_min(costs->smallest_registration, LONG_COPY))
               ? LARM_USE_OWN_REGION
               : LARM_STAGE;
}

enum larm_local_plan larm_route_plan(const struct larm_net_traits *traits,
                                     const struct larm_order_rules *rules,
                                     struct larm_request *request, struct larm_rkey rkey,
                                     struct larm_span local_span)
{
    if (!larm_rkey_exists(rkey) || !suits_rdma(traits, rules, request))
        return plan_for_server(&traits->costs, request);
    request->route = LARM_RDMA_IF_IN_ORDER;
    request->rkey = rkey.value;
    request->rdma_address =
        request->head.address - (traits->addressing == LARM_NET_OFFSETS ? rkey.region_start : 0);
    /* The data of a word lies in the request. */
    if (request->total < traits->costs.smallest_zero_copy ||
        request->total <= sizeof request->small_source)
        return LARM_STAGE;
    return request->total >= traits->costs.smallest_registration &&
                   local_span.bytes <= 2 * request->total
               ? LARM_REGISTER
               : LARM_USE_OWN_REGION;
}

/* A put of a word follows all earlier writes, and so would take the detour. */
bool larm_route_appends(const struct larm_net_costs *costs, struct larm_rkey rkey,
                        enum larm_direction direction, const struct larm_layout *remote,
                        size_t bytes)
{
    if (bytes <= sizeof(uint64_t))
        return true;
    if (costs->smallest_pull > 0 && bytes >= costs->smallest_pull)
        return false;
    return direction == LARM_ACC || !larm_rkey_exists(rkey) ||
           (remote->levels > 0 && remote->row < costs->shortest_rdma_row);
}

static bool link_is_coming(const struct larm_connection *connection)
{
    return connection->link_state == LARM_CONNECTING ||
           (connection->link_state == LARM_AWAITING_SLOT &&
            larm_origin_of(connection)->changing > 0);
}

static enum larm_clearance choose_on_lane(const struct larm_connection *connection,
                                          const struct larm_net_costs *costs,
                                          struct larm_request *request)
{
    if (request->total > costs->largest_unlinked && link_is_coming(connection))
        return LARM_MUST_WAIT;
    if (request->route == LARM_RDMA_IF_IN_ORDER)
        request->route = LARM_BY_SERVER;
    return larm_order_check(&connection->order, request, request->route);
}

enum larm_clearance larm_route_choose(const struct larm_connection *connection,
                                      struct larm_request *request)
{
    const struct larm_net_traits *traits = &connection->channel.endpoint->transport.traits;
    const struct larm_order *order = &connection->order;

    if (larm_channel_is_on_lane(&connection->channel))
        return choose_on_lane(connection, &traits->costs, request);
    if (request->route != LARM_RDMA_IF_IN_ORDER)
        return larm_order_check(order, request, request->route);

    const enum larm_clearance clearance = larm_order_check(order, request, LARM_BY_RDMA);

    if (clearance == LARM_CLEAR) {
        request->route = LARM_BY_RDMA;
    } else if (request->total <= traits->costs.largest_detour &&
               larm_order_check(order, request, LARM_BY_SERVER) == LARM_CLEAR) {
        request->route = LARM_BY_SERVER;
        return LARM_CLEAR;
    }
    return clearance;
}
