/*
 * Hosts are told apart by their kernels. The launcher's idea of a host may be narrower, as when it
 * runs a daemon in each of several containers.
 */
#include "node/hosts.h"

#include <stdlib.h>
#include <string.h>

#include "base/map.h"
#include "base/system.h"
#include "boot/boot.h"
#include "node/lobby.h"

/* What a leader tells the others. The last three cover its kernel's ranks on the launcher's host.
 */
struct record {
    struct larm_terms terms;
    struct larm_key key;
    uint64_t kernel_id;
    uint64_t sharing_id;
    char host[LARM_HOST_NAME_BYTES];
    bool has_one_name;
    cpu_set_t cores;
    struct larm_cpu_quota cpu_quota;
};

struct verdict {
    struct larm_key key;
    cpu_set_t bound;
    int quota;
    bool one_host;
};

/* One quota that stands for all of those, each counted once. */
static struct larm_cpu_quota pool_quotas(const struct larm_introduction *all, int count,
                                         uint64_t kernel_id)
{
    struct larm_cpu_quota pooled = {0};
    struct larm_map counted = {0};

    for (int i = 0; i < count; i++) {
        const struct larm_cpu_quota quota = all[i].cpu_quota;

        if (all[i].kernel_id != kernel_id)
            continue;
        if (quota.group == 0) {
            pooled = quota;
            break;
        }
        pooled.group = larm_max(pooled.group, quota.group);
        if (larm_map_insert(&counted, quota.group)->number++ == 0)
            pooled.millicores += quota.millicores;
    }
    larm_map_clear(&counted);
    return pooled;
}

static void compose(const void *introductions, const void *notes, void *result)
{
    const struct larm_rank_list *host = larm_boot_host();
    const struct larm_introduction *all = introductions;
    const struct larm_introduction *me = &all[host->place];
    struct record *record = result;

    (void)notes;
    record->terms = me->terms;
    record->key = me->key;
    record->kernel_id = me->kernel_id;
    record->sharing_id = me->sharing_id;
    memcpy(record->host, me->host, sizeof record->host);
    record->has_one_name = true;
    for (int i = 0; i < host->count; i++) {
        if (all[i].kernel_id != me->kernel_id)
            continue;
        record->has_one_name &= strcmp(all[i].host, me->host) == 0;
        CPU_OR(&record->cores, &record->cores, &all[i].cores);
    }
    record->cpu_quota = pool_quotas(all, host->count, me->kernel_id);
}

static void digest(const void *introductions, const void *records, void *result)
{
    const struct larm_topology *t = &larm_topology;
    const struct record *all = records;
    const struct record *own = &all[t->node];
    struct larm_cpu_quota *quotas = larm_calloc((size_t)t->nodes, sizeof *quotas);
    size_t nodes_here = 0;
    cpu_set_t cores = own->cores;
    struct verdict *verdict = result;

    (void)introductions;
    verdict->key = all[0].key;
    verdict->one_host = true;
    for (int node = 0; node < t->nodes; node++) {
        const struct record *other = &all[node];
        struct larm_node_entry *entry = &t->node_entries[node];

        /* One rank checks them all, so that a difference is reported once. */
        if (t->rank == 0)
            larm_check_terms(&other->terms, t->by_node[entry->first]);
        memcpy(entry->host, other->host, sizeof entry->host);
        entry->is_on_this_host = other->kernel_id == own->kernel_id;
        verdict->one_host &= other->sharing_id == own->sharing_id && other->has_one_name &&
                             strcmp(other->host, own->host) == 0;
        if (entry->is_on_this_host) {
            quotas[nodes_here++] = other->cpu_quota;
            CPU_OR(&cores, &cores, &other->cores);
        }
    }
    verdict->bound = cores;
    verdict->quota = larm_cores_in_quotas(quotas, nodes_here);
    free(quotas);
}

void larm_hosts_survey(const struct larm_introduction *introductions)
{
    const struct larm_lobby_round round = {.record_bytes = sizeof(struct record),
                                           .verdict_bytes = sizeof(struct verdict),
                                           .compose = compose,
                                           .digest = digest,
                                           .context = introductions};
    struct larm_topology *t = &larm_topology;
    struct verdict verdict;

    larm_lobby_play(&round, NULL, &verdict);
    larm_topology_read(t);
    t->key = verdict.key;
    t->host_bound = verdict.bound;
    t->host_quota = verdict.quota;
    t->host_cores = (int)larm_min((uint64_t)CPU_COUNT(&verdict.bound), (uint64_t)verdict.quota);
    t->one_host = verdict.one_host;
    for (int rank = 0; rank < t->size; rank++) {
        if (t->node_entries[t->node_of[rank]].is_on_this_host) {
            t->host_size++;
            t->host_rank += rank < t->rank;
        }
    }
}
