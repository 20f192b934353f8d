#include "remote/enlistment.h"

#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "base/system.h"
#include "node/lobby.h"
#include "node/servers.h"
#include "node/topology.h"

struct note {
    bool is_ready;
    int devices;
    struct larm_locality locality;
};

/* The payload is a node's served_by, or its servers' addresses, padded to the job's longest. */
struct record {
    int first_failed; /* a local rank; the node's size if none did */
    bool any_device;
    uint64_t payload[];
};

struct round {
    const struct larm_net_ops *ops;
    size_t record_bytes;
};

static void compose_outcome(const struct note *notes, struct record *record)
{
    record->first_failed = larm_topology.local_size;
    for (int local = larm_topology.local_size - 1; local >= 0; local--) {
        if (!notes[local].is_ready)
            record->first_failed = local;
        record->any_device |= notes[local].devices > 0;
    }
}

/* Returns the node's record. */
static const struct record *digest_outcome(const struct round *round, const void *records, int node,
                                           struct larm_outcome *outcome)
{
    const struct record *record =
        (const void *)((const char *)records + (size_t)node * round->record_bytes);
    const struct larm_node_entry *entry = &larm_topology.node_entries[node];

    outcome->any_device |= record->any_device;
    if (record->first_failed < entry->size) {
        const int rank = larm_topology.by_node[entry->first + record->first_failed];

        if (!outcome->has_failed || rank < outcome->first_failed)
            outcome->first_failed = rank;
        outcome->has_failed = true;
    }
    return record;
}

static struct larm_outcome play(struct larm_lobby_round plan, const struct larm_net_ops *ops,
                                size_t payload_bytes, const struct note *note)
{
    const struct round round = {ops, sizeof(struct record) +
                                         larm_round_up(payload_bytes, sizeof(uint64_t))};
    struct larm_outcome outcome;

    plan.note_bytes = sizeof *note;
    plan.record_bytes = round.record_bytes;
    plan.verdict_bytes = sizeof outcome;
    plan.context = &round;
    larm_lobby_play(&plan, note, &outcome);
    return outcome;
}

/* ---- Choosing them ---- */

static int count_servers(const struct larm_net_ops *ops, const struct larm_locality *localities,
                         int devices)
{
    const struct larm_topology *t = &larm_topology;

    if (larm_settings.servers_per_node != LARM_AUTO)
        return larm_settings.servers_per_node;
    const uint64_t wanted =
        larm_max((uint64_t)larm_servers_needed(localities, t->local_size), (uint64_t)devices);

    if (!ops->most_servers)
        return (int)wanted;
    const uint64_t share =
        (uint64_t)ops->most_servers() * (uint64_t)t->local_size / (uint64_t)t->host_size;

    return (int)larm_min(wanted, larm_max(share, 1));
}

static void compose_choice(const void *context, const void *all_notes, void *result)
{
    const struct round *round = context;
    const struct note *notes = all_notes;
    const int count = larm_topology.local_size;
    struct larm_locality *localities = larm_calloc((size_t)count, sizeof *localities);
    struct record *record = result;

    compose_outcome(notes, record);
    for (int local = 0; local < count; local++)
        localities[local] = notes[local].locality;
    larm_servers_choose(localities, count, count_servers(round->ops, localities, notes[0].devices),
                        (void *)record->payload);
    free(localities);
}

static void digest_choice(const void *round, const void *records, void *outcome)
{
    for (int node = 0; node < larm_topology.nodes; node++)
        larm_topology_write_servers(
            &larm_topology, node,
            (const void *)digest_outcome(round, records, node, outcome)->payload);
}

struct larm_outcome larm_enlist_servers(const struct larm_net_ops *ops, int devices)
{
    const struct note note = {devices > 0, devices, larm_placement_locate(NULL)};
    size_t most = 0;

    for (int node = 0; node < larm_topology.nodes; node++)
        most = larm_max(most, (size_t)larm_topology.node_entries[node].size);
    const struct larm_outcome outcome =
        play((struct larm_lobby_round){.compose = compose_choice, .digest = digest_choice}, ops,
             most * sizeof(int), &note);

    larm_topology_read(&larm_topology);
    return outcome;
}

/* ---- The trial of the network ---- */

struct hearing {
    const struct larm_net_trial_ops *ops;
    struct larm_net_trial *trial; /* the leader's */
    char *why;
    size_t capacity;
};

static void compose_report(const void *context, const void *notes, void *report)
{
    const struct hearing *hearing = context;

    (void)notes;
    hearing->ops->report(hearing->trial, report);
}

static void digest_reports(const void *context, const void *reports, void *finding)
{
    const struct hearing *hearing = context;

    *(struct larm_net_finding *)finding =
        hearing->ops->judge(hearing->trial, reports, hearing->why, hearing->capacity);
}

struct larm_outcome larm_try_network(const struct larm_net_ops *ops, struct larm_net_job *job,
                                     bool is_last_resort, char *why, size_t capacity)
{
    const struct larm_topology *t = &larm_topology;
    struct larm_net_finding finding = {.state = LARM_NET_UNDECIDED};

    if (!ops->trial)
        return (struct larm_outcome){.any_device = true};
    const struct hearing hearing = {
        ops->trial, t->local_rank == 0 ? ops->trial->begin(job, t, is_last_resort) : NULL, why,
        capacity};
    const struct larm_lobby_round round = {.record_bytes = ops->trial->report_bytes,
                                           .verdict_bytes = sizeof finding,
                                           .compose = compose_report,
                                           .digest = digest_reports,
                                           .context = &hearing};

    while (finding.state == LARM_NET_UNDECIDED)
        larm_lobby_play(&round, NULL, &finding);
    if (hearing.trial)
        ops->trial->end(hearing.trial);
    job->terms = finding.terms;

    const int complainant =
        finding.complainant < 0 ? -1 : t->by_node[t->node_entries[finding.complainant].first];

    if (finding.state == LARM_NET_PASSED && complainant == t->rank)
        larm_warn("%s", why);
    return (struct larm_outcome){finding.state == LARM_NET_FAILED, true, complainant};
}

/* ---- Their addresses ---- */

static struct larm_net_address *addresses_of(int node)
{
    struct larm_net_address *all = larm_lobby_addresses();

    return all + larm_topology.node_entries[node].first_server;
}

static size_t address_bytes(int node)
{
    return (size_t)larm_topology.node_entries[node].servers * sizeof(struct larm_net_address);
}

static void compose_addresses(const void *round, const void *notes, void *result)
{
    struct record *record = result;

    (void)round;
    compose_outcome(notes, record);
    memcpy(record->payload, addresses_of(larm_topology.node), address_bytes(larm_topology.node));
}

static void digest_addresses(const void *round, const void *records, void *outcome)
{
    for (int node = 0; node < larm_topology.nodes; node++)
        memcpy(addresses_of(node), digest_outcome(round, records, node, outcome)->payload,
               address_bytes(node));
}

struct larm_outcome larm_publish_servers(bool is_ready)
{
    size_t most = 0;

    for (int node = 0; node < larm_topology.nodes; node++)
        most = larm_max(most, address_bytes(node));
    return play((struct larm_lobby_round){.compose = compose_addresses, .digest = digest_addresses},
                NULL, most, &(struct note){.is_ready = is_ready, .devices = 1});
}
