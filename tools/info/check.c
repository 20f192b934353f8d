#include "tools/info/check.h"

#include <armcix.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "base/system.h"
#include "boot/boot.h"
#include "boot/placement.h"
#include "node/topology.h"
#include "remote/background.h"
#include "tools/info/exchange.h"
#include "tools/info/host.h"
#include "tools/info/text.h"

enum tag { TAG_TURN, TAG_DATA };

struct binding {
    char processors[128];
};

/* Rank 0 asks each rank in turn, so that a large job cannot flood it. */
static void fetch(void *data, size_t bytes, int rank)
{
    char turn = 0;
    int received;

    armci_msg_snd(TAG_TURN, &turn, sizeof turn, rank);
    armci_msg_rcv(TAG_DATA, data, (int)bytes, &received, rank);
}

static void deliver(void *data, size_t bytes)
{
    char turn;
    int received;

    armci_msg_rcv(TAG_TURN, &turn, sizeof turn, &received, 0);
    armci_msg_snd(TAG_DATA, data, (int)bytes, 0);
}

/* NULL in a job of one node. */
static const char *transport_name(void)
{
    const struct larm_topology *t = &larm_topology;

    if (t->nodes == 1)
        return NULL;
    return ARMCIX_Path(t->by_node[t->node_entries[t->node == 0 ? 1 : 0].first]);
}

static struct binding own_binding(void)
{
    struct binding binding = {""};

    larm_placement_describe(binding.processors, sizeof binding.processors);
    return binding;
}

static struct binding binding_of(int rank)
{
    struct binding binding = own_binding();

    if (rank != 0)
        fetch(&binding, sizeof binding, rank);
    return binding;
}

static bool is_server(int rank)
{
    return larm_topology.nodes > 1 && larm_server_rank(&larm_topology, rank) == rank;
}

/* Rank 0 is always a server, and the first of its host to be given a processor. */
static const struct seat_text {
    const char *name;
    const char *meaning;
} seat_texts[] = {
    [LARM_SEAT_SHARED] = {"shared",
                          "it sleeps between requests; leave a processor free for each server"},
    [LARM_SEAT_BORROWED] = {"borrowed",
                            "it soon sleeps; bind each rank to one core or hardware thread"},
    [LARM_SEAT_OWN] = {"own", "no rank is bound there, so it answers at once"}};

static void print_layout(void)
{
    const struct larm_topology *t = &larm_topology;

    printf("Longarm %s\n\nJob\n", ARMCIX_Version());
    printf("  %d rank%s on %d node%s, with %d server%s\n", t->size, plural(t->size), t->nodes,
           plural(t->nodes), t->servers, plural(t->servers));
    printf("  launcher interface: %s\n", larm_boot_name());
    printf("  transport: %s\n", transport_name() ? transport_name() : "shared memory only");
    if (t->nodes > 1)
        printf("  first server's core: %s\n    %s\n", seat_texts[larm_background_seat()].name,
               seat_texts[larm_background_seat()].meaning);
    printf("  ranks in a domain: %d\n\nNodes\n", t->domain_size);
    for (int node = 0; node < t->nodes; node++) {
        const struct larm_node_entry *entry = &t->node_entries[node];

        printf("  node %d: %s\n", node, entry->host);
        for (int i = entry->first; i < entry->first + entry->size; i++)
            printf("    rank %d: processors %s%s\n", t->by_node[i],
                   binding_of(t->by_node[i]).processors,
                   is_server(t->by_node[i]) ? ", server" : "");
    }
}

static void write_layout(struct larm_json *json)
{
    const struct larm_topology *t = &larm_topology;

    larm_json_integer(json, "ranks", t->size);
    larm_json_text(json, "launcher_interface", larm_boot_name());
    larm_json_text(json, "transport", transport_name());
    larm_json_text(json, "server_core",
                   t->nodes > 1 ? seat_texts[larm_background_seat()].name : NULL);
    larm_json_integer(json, "domain_size", t->domain_size);
    larm_json_open(json, "nodes", '[');
    for (int node = 0; node < t->nodes; node++) {
        const struct larm_node_entry *entry = &t->node_entries[node];

        larm_json_open(json, NULL, '{');
        larm_json_text(json, "host", entry->host);
        larm_json_open(json, "ranks", '[');
        for (int i = entry->first; i < entry->first + entry->size; i++) {
            larm_json_open_line(json, NULL, '{');
            larm_json_integer(json, "rank", t->by_node[i]);
            larm_json_text(json, "processors", binding_of(t->by_node[i]).processors);
            larm_json_bool(json, "server", is_server(t->by_node[i]));
            larm_json_close(json, '}');
        }
        larm_json_close(json, ']');
        larm_json_close(json, '}');
    }
    larm_json_close(json, ']');
}

static void show_layout(struct report *report)
{
    struct binding binding = own_binding();

    if (prints_text(report))
        print_layout();
    if (json_of(report))
        write_layout(json_of(report));
    for (int form = 0; form < report->has_text + report->has_json && larm_topology.rank != 0;
         form++)
        deliver(&binding, sizeof binding);
    report_save(report);
}

static void examine_job(struct problems *problems)
{
    const struct larm_topology *t = &larm_topology;

    if (t->size == 1)
        add_problem(problems, WARNING,
                    "start it as you start your jobs, as in mpirun -n 4 armci-info --check",
                    "the job has one rank, so little was checked");
    if (t->domain_size * t->nodes != t->size)
        add_problem(problems, WARNING,
                    "give each node the same number of consecutive ranks (mpirun --map-by core, "
                    "srun --distribution=block)",
                    "the placement is uneven or interleaved, so Global Arrays sees %d domains on "
                    "%d nodes, and keeps a copy of a mirrored array for each",
                    t->size / t->domain_size, t->nodes);
}

static void examine_node(struct problems *problems)
{
    const struct larm_topology *t = &larm_topology;
    const char *transport = transport_name();
    const bool uses_ofi = transport && strcmp(transport, "ofi") == 0;
    const bool uses_verbs = transport && strcmp(transport, "verbs") == 0;
    const bool has_provider = transport && examine_providers(problems);
    const bool has_device = transport && !uses_ofi && examine_devices(problems) > 0;

    examine_limits(problems, has_device);
    if (has_provider && !uses_ofi)
        add_problem(problems, WARNING,
                    "set ARMCI_TRANSPORT=ofi to learn which node cannot use libfabric, and why",
                    "libfabric has a provider for this host's adapter, but the job uses %s",
                    transport);
    if (has_device && !uses_verbs && larm_settings.transport == LARM_TRANSPORT_AUTO)
        add_problem(problems, WARNING,
                    "set ARMCI_TRANSPORT=verbs to learn which node cannot use verbs, and why",
                    "there is a usable RDMA device, but the job uses TCP");
    if (larm_host_is_crowded(&larm_topology))
        add_problem(
            problems, WARNING, "start fewer ranks on each host, or widen the launcher's binding",
            "%d ranks share %d processor%s", t->host_size, t->host_cores, plural(t->host_cores));
    if (t->host_size > t->local_size && larm_settings.ranks_per_node == LARM_AUTO)
        add_problem(
            problems, WARNING, "run a host's ranks as one user, in one network namespace",
            "only %d of a host's %d ranks share memory, and reach the others over the network",
            t->local_size, t->host_size);
}

static void gather_problems(struct problems *all, struct problems *found)
{
    const size_t header = offsetof(struct problems, list);

    if (larm_topology.rank != 0) {
        deliver(found, header + (size_t)found->count * sizeof *found->list);
        return;
    }
    for (int rank = 0; rank < larm_topology.size; rank++) {
        if (rank != 0)
            fetch(found, sizeof *found, rank);
        merge_problems(all, found, rank, larm_host_of(&larm_topology, rank));
    }
}

bool check_job(const struct deep_options *deep, struct report *report)
{
    struct problems *found = larm_calloc(1, sizeof *found);
    struct problems *all = larm_calloc(1, sizeof *all);

    show_layout(report);
    if (larm_topology.rank == 0) {
        examine_job(all);
        examine_variables(all);
    }
    if (larm_topology.local_rank == 0)
        examine_node(found);
    if (deep)
        check_deeply(deep, report, found, all);
    else
        exchange_data(NULL, found, report);
    gather_problems(all, found);
    if (prints_text(report))
        print_problems(all);
    if (json_of(report))
        write_problems(all, json_of(report));

    int errors = all->errors;

    armci_msg_bcast(&errors, sizeof errors, 0);
    free(all);
    free(found);
    return errors == 0;
}
