#include "net/verbs/trial/reach.h"

#include <stdlib.h>
#include <string.h>

#include "base/system.h"

static larm_verbs_port_set only(uint32_t port)
{
    return (larm_verbs_port_set)(1U << port);
}

static larm_verbs_port_set all_of(const struct larm_verbs_report *report)
{
    return (larm_verbs_port_set)((1U << report->count) - 1);
}

static uint8_t tier_of(const struct larm_verbs_report *report, larm_verbs_port_set ports)
{
    return report->ports[__builtin_ctz(ports)].tier;
}

static larm_verbs_port_set best_of(const struct larm_verbs_report *report,
                                   larm_verbs_port_set ports)
{
    larm_verbs_port_set best = 0;

    for (uint32_t port = 0; port < report->count; port++)
        if ((ports & only(port)) && report->ports[port].tier == tier_of(report, ports))
            best |= only(port);
    return best;
}

larm_verbs_port_set larm_verbs_preferred(const struct larm_verbs_report *report)
{
    return best_of(report, all_of(report));
}

/* The next node's ports that have both heard and been heard by any of these. */
static larm_verbs_port_set partners(const struct larm_verbs_report *reports, int nodes, int node,
                                    larm_verbs_port_set ports)
{
    const struct larm_verbs_report *const next =
        &reports[larm_verbs_beside(node, nodes, LARM_VERBS_NEXT)];
    larm_verbs_port_set found = 0;

    for (uint32_t own = 0; own < reports[node].count; own++)
        for (uint32_t other = 0; other < next->count && (ports & only(own)); other++)
            if ((reports[node].ports[own].heard[LARM_VERBS_NEXT] & only(other)) &&
                (next->ports[other].heard[LARM_VERBS_PREVIOUS] & only(own)))
                found |= only(other);
    return found;
}

bool larm_verbs_is_proved(const struct larm_verbs_report *reports, int nodes,
                          const larm_verbs_port_set *chosen)
{
    for (int node = 0; node < nodes; node++) {
        const larm_verbs_port_set wanted = chosen[larm_verbs_beside(node, nodes, LARM_VERBS_NEXT)];

        if (chosen[node] == 0)
            return false;
        for (uint32_t port = 0; port < reports[node].count; port++)
            if ((chosen[node] & only(port)) &&
                (wanted & ~partners(reports, nodes, node, only(port))))
                return false;
    }
    return true;
}

/* Each node's best ports on the network of that port of node 0. */
static void follow_network(const struct larm_verbs_report *reports, int nodes, uint32_t start,
                           larm_verbs_port_set *ports)
{
    ports[0] = only(start);
    /* Once round, so that node 0 gets its other ports too. */
    for (int node = 0; node < nodes; node++)
        ports[larm_verbs_beside(node, nodes, LARM_VERBS_NEXT)] =
            partners(reports, nodes, node, ports[node]);
    for (int node = 0; node < nodes; node++)
        ports[node] = best_of(&reports[node], ports[node]);
}

/* For routing so odd that ports of one network do not all reach one another. */
static void follow_rail(const struct larm_verbs_report *reports, int nodes, uint32_t port,
                        larm_verbs_port_set *ports)
{
    for (int node = 0; node < nodes; node++)
        ports[node] = only(port) & all_of(&reports[node]);
}

/* Better tiers count before more ports. */
static int64_t worth_of(const struct larm_verbs_report *reports, int nodes,
                        const larm_verbs_port_set *ports)
{
    int64_t worth = 0;

    for (int node = 0; node < nodes; node++)
        worth += __builtin_popcount(ports[node]) -
                 LARM_VERBS_TRIED_PORTS * tier_of(&reports[node], ports[node]);
    return worth;
}

bool larm_verbs_choose_proved(const struct larm_verbs_report *reports, int nodes,
                              larm_verbs_port_set *chosen)
{
    larm_verbs_port_set *const ports = larm_calloc((size_t)nodes, sizeof *ports);
    const uint32_t count = reports[0].count;
    int64_t best = INT64_MIN;

    for (uint32_t i = 0; i < 2 * count; i++) {
        (i % 2 == 0 ? follow_network : follow_rail)(reports, nodes, i / 2, ports);
        if (larm_verbs_is_proved(reports, nodes, ports) && worth_of(reports, nodes, ports) > best) {
            best = worth_of(reports, nodes, ports);
            memcpy(chosen, ports, (size_t)nodes * sizeof *ports);
        }
    }
    free(ports);
    return best != INT64_MIN;
}

static bool is_cut_from_next(const struct larm_verbs_report *reports, int nodes, int node)
{
    return partners(reports, nodes, node, all_of(&reports[node])) == 0;
}

int larm_verbs_blame(const struct larm_verbs_report *reports, int nodes)
{
    int first_cut = -1;

    for (int node = 0; node < nodes; node++) {
        if (!is_cut_from_next(reports, nodes, node))
            continue;
        if (is_cut_from_next(reports, nodes, larm_verbs_beside(node, nodes, LARM_VERBS_PREVIOUS)))
            return node;
        if (first_cut < 0)
            first_cut = node;
    }
    return first_cut < 0 ? 0 : first_cut;
}
