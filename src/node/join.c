#include "node/join.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/map.h"
#include "base/settings.h"
#include "base/standard_fds.h"
#include "base/system.h"
#include "boot/await.h"
#include "boot/boot.h"
#include "node/bounds.h"
#include "node/health.h"
#include "node/node.h"
#include "node/roster.h"

/* Changes with the layout of the introduction or of the segment. */
#define JOIN_VERSION 2

/* What each rank tells all the others. */
struct introduction {
    uint64_t version;
    uint64_t kernel_id;
    uint64_t
        sharing_id; /* equal for ranks that should be able to reach each other's local sockets */
    struct larm_key key; /* rank 0's becomes the job's */
    struct larm_segment_proposal proposal;
    struct larm_local_socket_name local_socket;
    struct larm_local_socket_name handover;
    bool knows_namespace; /* so that sharing_id is no guess */
    struct larm_settings_digest settings;
    char host[LARM_HOST_NAME_BYTES];
    cpu_set_t cores;
    struct larm_cpu_quota cpu_quota;
};

struct gathering {
    int rank;
    int size;
    struct introduction *all;
    int *leader_of;
};

static uint64_t hash_text(const char *text)
{
    return larm_siphash(&(struct larm_key){{0, 0}}, text, strlen(text));
}

static void introduce(struct introduction *me)
{
    struct utsname names;
    struct stat network;
    char boot_id[64];

    memset(me, 0, sizeof *me);
    if (uname(&names) != 0)
        larm_fatal_errno("uname");
    snprintf(me->host, sizeof me->host, "%.63s", names.nodename);
    me->version = JOIN_VERSION;
    me->kernel_id = hash_text(
        larm_read_text("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id) ? boot_id
                                                                                   : me->host);
    me->sharing_id = larm_mix(me->kernel_id, geteuid());
    me->knows_namespace = stat("/proc/self/ns/net", &network) == 0;
    if (me->knows_namespace)
        me->sharing_id = larm_mix(me->sharing_id, network.st_ino);
    me->sharing_id |= 1;
    larm_random(&me->key, sizeof me->key);
    me->proposal = larm_segment_proposal();
    me->local_socket = larm_local_socket_open();
    me->handover = larm_handover_open();
    me->settings = larm_settings_digest();
    /* Fails only with more processors than the set holds, and then there are enough. */
    if (sched_getaffinity(0, sizeof me->cores, &me->cores) != 0)
        memset(&me->cores, 0xff, sizeof me->cores);
    me->cpu_quota = larm_cgroup_cpu_quota("");
}

static void check_agreement(const struct gathering *g)
{
    if (g->all[0].version != JOIN_VERSION)
        larm_fatal("ARMCI_Init", "rank 0 runs another release of Longarm; use one for all ranks");
    if (g->size > LARM_MAX_RANKS)
        larm_fatal("ARMCI_Init", "the job has %d ranks, and the most possible is %d", g->size,
                   LARM_MAX_RANKS);
    /* One rank checks them all, so that a difference is reported once. */
    for (int rank = 1; g->rank == 0 && rank < g->size; rank++)
        larm_settings_check_digest(&g->all[rank].settings, rank);
}

static void propose_nodes(struct gathering *g)
{
    const int most = larm_settings.ranks_per_node;
    struct larm_map latest_leader = {0}; /* by sharing_id, plus one */
    int *members = larm_calloc((size_t)g->size, sizeof *members);

    for (int rank = 0; rank < g->size; rank++) {
        struct larm_map_entry *entry = larm_map_insert(&latest_leader, g->all[rank].sharing_id);

        if (entry->number == 0 || members[entry->number - 1] == most)
            entry->number = (uint64_t)rank + 1;
        g->leader_of[rank] = g->all[rank].local_socket.length == 0 ? rank : (int)entry->number - 1;
        members[g->leader_of[rank]]++;
    }
    free(members);
    larm_map_clear(&latest_leader);
}

static struct larm_segment_proposal common_proposal(const struct gathering *g)
{
    struct larm_segment_proposal common = g->all[g->rank].proposal;

    for (int rank = 0; rank < g->size; rank++)
        if (g->leader_of[rank] == g->leader_of[g->rank])
            larm_segment_agree(&common, &g->all[rank].proposal);
    return common;
}

static uint64_t token_for(const struct gathering *g, int rank)
{
    return larm_siphash(&g->all[0].key, &rank, sizeof rank);
}

/* Lists the ranks whose sockets can be out of reach only if they have ended. */
static void fill_roster(const struct gathering *g)
{
    const struct introduction *me = &g->all[g->rank];

    larm_roster_open(me->host, token_for(g, g->size));
    for (int rank = 0; rank < g->size && me->knows_namespace; rank++) {
        const struct introduction *other = &g->all[rank];

        if (rank != g->rank && other->local_socket.length > 0 &&
            other->sharing_id == me->sharing_id && strcmp(other->host, me->host) == 0)
            larm_roster_add(rank, &other->local_socket);
    }
}

/* Returns the node's segment, or -1 if the leader's did not arrive. */
static int share_segment(const struct gathering *g)
{
    const int leader = g->leader_of[g->rank];

    if (leader != g->rank)
        return LARM_NEW_FD(larm_handover_receive(&g->all[leader].handover, token_for(g, g->rank)));
    const int fd = LARM_NEW_FD(larm_segment_create());

    for (int rank = g->rank + 1; rank < g->size; rank++)
        if (g->leader_of[rank] == g->rank &&
            !larm_handover_send(&g->all[rank].handover, fd, token_for(g, rank)))
            larm_info("rank %d cannot be handed this node's heap", rank);
    return fd;
}

/* A rank that was not handed its node's segment becomes a node of its own. */
static int settle_nodes(struct gathering *g)
{
    int fd = share_segment(g);
    const int proposed = g->leader_of[g->rank];
    const int leader = fd >= 0 ? proposed : g->rank;

    larm_handover_close();
    if (fd < 0)
        fd = LARM_NEW_FD(larm_segment_create());
    larm_health_enrol(fd, g->rank);
    larm_boot_exchange(&leader, g->leader_of, sizeof leader);
    if (leader != proposed)
        larm_warn("cannot share memory with rank %d, and will reach it over the network; allow "
                  "local sockets between the ranks of a host, or set ARMCI_RANKS_PER_NODE=1",
                  proposed);
    return fd;
}

static void describe_hosts(const struct gathering *g)
{
    struct larm_topology *t = &larm_topology;
    const struct introduction *me = &g->all[g->rank];
    cpu_set_t cores = me->cores;
    struct larm_cpu_quota *quotas = larm_calloc((size_t)g->size, sizeof *quotas);

    t->one_host = true;
    for (int rank = 0; rank < g->size; rank++) {
        const struct introduction *other = &g->all[rank];

        if (g->leader_of[rank] == rank)
            memcpy(t->node_entries[t->node_of[rank]].host, other->host, sizeof other->host);
        if (other->sharing_id != me->sharing_id || strcmp(other->host, me->host) != 0)
            t->one_host = false;
        if (other->kernel_id != me->kernel_id)
            continue;
        quotas[t->host_size++] = other->cpu_quota;
        t->host_rank += rank < g->rank;
        CPU_OR(&cores, &cores, &other->cores);
    }
    t->host_cores = (int)larm_min((uint64_t)CPU_COUNT(&cores),
                                  (uint64_t)larm_cores_in_quotas(quotas, (size_t)t->host_size));
    free(quotas);
    t->key = g->all[0].key;
}

void larm_node_join(void)
{
    struct gathering g = {.rank = larm_boot_rank(), .size = larm_boot_size()};
    struct introduction me;

    g.all = larm_calloc((size_t)g.size, sizeof *g.all);
    g.leader_of = larm_calloc((size_t)g.size, sizeof *g.leader_of);
    introduce(&me);
    larm_boot_exchange(&me, g.all, sizeof me);
    fill_roster(&g);
    larm_boot_set_watch(larm_roster_check);
    check_agreement(&g);
    propose_nodes(&g);

    const struct larm_segment_proposal agreed = common_proposal(&g);
    const int fd = settle_nodes(&g);

    larm_topology_build(&larm_topology, g.rank, g.size, g.leader_of);
    describe_hosts(&g);
    larm_segment_map(fd, agreed);
    larm_neighbour(&larm_node, g.rank)->local_socket = me.local_socket;
    free(g.leader_of);
    free(g.all);
}

void larm_node_end_start_up(void)
{
    larm_boot_set_watch(NULL);
    larm_roster_close();
    if (larm_topology.nodes == 1)
        larm_local_socket_close();
}

void larm_node_leave(void)
{
    larm_health_leave();
    larm_local_socket_close();
    larm_segment_unmap();
    larm_topology_destroy(&larm_topology);
}
