/* The choice of ports after a trial, on invented clusters. */
#include "net/verbs/trial/reach.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "tap.h"

#define MOST_NODES 5

/*
 * A node has a character for each port: the letter of its network, in capitals if it is preferred.
 * A dot leads nowhere, and a question mark is on A but only hears. The outcome is each node's set.
 */
static const struct {
    const char *name;
    const char *nodes[MOST_NODES];
    const char *outcome;
} clusters[] = {
    {"one network", {"AA", "AA", "AA"}, "3 3 3"},
    {"one dead port costs only itself", {"AAAA", "AA.A", "AAAA"}, "f b f"},
    {"different dead ports", {".A", "A.", "AA"}, "2 1 3"},
    {"two nodes", {"A.", "AA"}, "1 3"},
    {"rails that do not meet", {"AB", "AB", "AB", "AB"}, "1 1 1 1"},
    {"rails under different names", {"AB", "BA", "AB"}, "1 2 1"},
    {"the network with more ports", {"ABB", "ABB", "ABB"}, "6 6 6"},
    {"a preferred port before two others", {".Abb", "AAbb"}, "2 3"},
    {"one node takes all to a slower network", {"Ab", ".b", "Ab"}, "2 2 2"},
    {"a slower port on the same network", {"Aa", ".a", "Aa"}, "1 2 1"},
    {"a port that only hears", {"A?", "AA", "AA"}, "1 3 3"},
    {"a node that is cut off", {"A", "A", "A", ".", "A"}, "blame 3"},
    {"two islands", {"A", "A", "B", "B"}, "blame 1"},
    {"cables from each node to the next", {"AB", "BC", "CA"}, "blame 0"},
};

static bool hears(char receiver, char sender)
{
    return isalpha(sender) && toupper(sender) == (receiver == '?' ? 'A' : toupper(receiver));
}

static void draw_node(struct larm_verbs_report *report, const char *const *sketches, int node,
                      int nodes)
{
    *report = (struct larm_verbs_report){.count = (uint32_t)strlen(sketches[node])};
    for (uint32_t port = 0; port < report->count; port++) {
        report->ports[port].tier = islower(sketches[node][port]) != 0;
        for (enum larm_verbs_side side = 0; side < LARM_VERBS_SIDES; side++) {
            const char *const other = sketches[larm_verbs_beside(node, nodes, side)];

            for (size_t i = 0; other[i]; i++)
                if (hears(sketches[node][port], other[i]))
                    report->ports[port].heard[side] |= (larm_verbs_port_set)(1U << i);
        }
    }
}

static void check_outcome(const char *name, const struct larm_verbs_report *reports, int nodes,
                          const char *expected)
{
    larm_verbs_port_set chosen[MOST_NODES];
    char text[64];

    if (larm_verbs_choose_proved(reports, nodes, chosen))
        for (int node = 0, at = 0; node < nodes; node++)
            at +=
                snprintf(text + at, sizeof text - (size_t)at, "%s%x", at ? " " : "", chosen[node]);
    else
        snprintf(text, sizeof text, "blame %d", larm_verbs_blame(reports, nodes));
    CHECK_THAT(strcmp(text, expected) == 0, "%s: %s", name, text);
}

static void the_best_ports_that_reach_one_another_are_chosen(void)
{
    struct larm_verbs_report reports[MOST_NODES];

    for (size_t i = 0; i < COUNT_OF(clusters); i++) {
        int nodes = 0;

        while (nodes < MOST_NODES && clusters[i].nodes[nodes])
            nodes++;
        for (int node = 0; node < nodes; node++)
            draw_node(&reports[node], clusters[i].nodes, node, nodes);
        check_outcome(clusters[i].name, reports, nodes, clusters[i].outcome);
    }
}

static void a_network_with_a_gap_gives_one_rail(void)
{
    static const char *const sketches[] = {"AA", "AA", "AA"};
    struct larm_verbs_report reports[3];

    /* The second ports reach only the first ones. */
    for (int node = 0; node < 3; node++) {
        draw_node(&reports[node], sketches, node, 3);
        for (size_t side = 0; side < LARM_VERBS_SIDES; side++)
            reports[node].ports[1].heard[side] = 1;
    }
    CHECK(!larm_verbs_is_proved(reports, 3, (larm_verbs_port_set[]){3, 3, 3}));
    check_outcome("a gap", reports, 3, "1 1 1");
}

int main(void)
{
    TAP_RUN(the_best_ports_that_reach_one_another_are_chosen);
    TAP_RUN(a_network_with_a_gap_gives_one_rail);
    return tap_done();
}
