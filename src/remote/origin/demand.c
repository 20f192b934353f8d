/*
 * A connection's weight counts its recent datagrams. All weights are halved whenever the rank has
 * sent enough to pay for a link in every slot. So only a server that gets at least half of one
 * slot's share of the traffic ever earns a link, and calls spread over very many earn none.
 */
#include "remote/origin/demand.h"

#define BYTES_PER_WEIGHT (4 * LARM_KIB)
/* One transfer does not show that another will follow. */
#define FEWEST_REQUESTS 4
/* For so long after a refusal not even bulk asks again. Small operations never do. */
#define REFUSAL_TIME LARM_SECOND

static const struct larm_net_costs *costs_of(const struct larm_origin *origin)
{
    return &origin->endpoint.transport.traits.costs;
}

static uint64_t weight_of(const struct larm_connection *connection)
{
    const uint64_t halvings = larm_origin_of(connection)->period - connection->demand.period;

    return connection->demand.weight >> larm_min(halvings, 63);
}

void larm_demand_note(struct larm_connection *connection, size_t requests, size_t bytes)
{
    struct larm_origin *origin = larm_origin_of(connection);
    const uint64_t price = costs_of(origin)->link_price;
    const uint64_t weight = requests + larm_min(bytes / BYTES_PER_WEIGHT, price / FEWEST_REQUESTS);

    if (origin->period_weight >= price * larm_max(origin->cap, 1)) {
        origin->period_weight = 0;
        origin->period++;
    }
    origin->period_weight += weight;
    connection->demand.weight = weight_of(connection) + weight;
    connection->demand.period = origin->period;
}

void larm_demand_note_refusal(struct larm_connection *connection)
{
    connection->demand.refused_until = connection->channel.endpoint->clock->now() + REFUSAL_TIME;
}

bool larm_demand_earns_link(const struct larm_connection *connection, size_t bytes,
                            const struct larm_connection *rival)
{
    const struct larm_origin *origin = larm_origin_of(connection);
    const struct larm_net_costs *costs = costs_of(origin);
    const uint64_t refused_until = connection->demand.refused_until;
    const bool is_bulk = bytes >= costs->smallest_bulk;
    const bool pays_alone = bytes > costs->largest_unlinked;

    if (!pays_alone && weight_of(connection) < costs->link_price)
        return false;
    if (refused_until != 0 && (!is_bulk || origin->endpoint.clock->now() < refused_until))
        return false;
    return origin->linked < origin->cap ||
           (is_bulk && rival && (pays_alone || weight_of(connection) > 2 * weight_of(rival)));
}
