#include "node/join.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/standard_fds.h"
#include "base/system.h"
#include "boot/await.h"
#include "boot/boot.h"
#include "node/bounds.h"
#include "node/health.h"
#include "node/hosts.h"
#include "node/lobby.h"
#include "node/node.h"
#include "node/roster.h"

/* The ranks of the launcher's host. Each is known here by its place among them. */
struct gathering {
    const struct larm_rank_list *host;
    struct larm_introduction *all;
    const struct larm_introduction *me;
    int *leader_of; /* as proposed */
    size_t address_bytes;
};

static void check_agreement(const struct gathering *g)
{
    if (larm_boot_size() > LARM_MAX_RANKS)
        larm_fatal("ARMCI_Init", "the job has %d ranks, and the most possible is %d",
                   larm_boot_size(), LARM_MAX_RANKS);
    /* One rank checks them all, so that a difference is reported once. */
    for (int place = 1; g->host->place == 0 && place < g->host->count; place++)
        larm_check_terms(&g->all[place].terms, g->host->ranks[place]);
}

static void propose_nodes(const struct gathering *g)
{
    const int most = larm_settings.ranks_per_node;
    struct larm_map latest_leader = {0}; /* by sharing_id, plus one */
    int *members = larm_calloc((size_t)g->host->count, sizeof *members);

    for (int place = 0; place < g->host->count; place++) {
        struct larm_map_entry *entry = larm_map_insert(&latest_leader, g->all[place].sharing_id);

        if (entry->number == 0 || members[entry->number - 1] == most)
            entry->number = (uint64_t)place + 1;
        g->leader_of[place] =
            g->all[place].local_socket.length == 0 ? place : (int)entry->number - 1;
        members[g->leader_of[place]]++;
    }
    free(members);
    larm_map_clear(&latest_leader);
}

static uint64_t token_for(const struct gathering *g, int place)
{
    return larm_siphash(&g->all[0].key, &place, sizeof place);
}

static void watch_over(const struct gathering *g, int place)
{
    if (place != g->host->place && g->all[place].local_socket.length > 0)
        larm_roster_add(g->host->ranks[place], &g->all[place].local_socket);
}

/* Lists the ranks whose sockets can be out of reach only if they have ended. */
static void fill_roster(const struct gathering *g)
{
    larm_roster_open(g->me->host, token_for(g, g->host->count));
    for (int place = 0; place < g->host->count && g->me->knows_namespace; place++)
        if (g->all[place].sharing_id == g->me->sharing_id)
            watch_over(g, place);
}

/* The segment has passed between that rank and the caller, which proves it within reach. */
static void complete_roster(const struct gathering *g, int place)
{
    if (!g->me->knows_namespace)
        watch_over(g, place);
}

/* Returns the segment of the proposed leader, or -1 if the caller has no part in it. */
static int follow(const struct gathering *g, int leader)
{
    int fd =
        LARM_NEW_FD(larm_handover_receive(&g->all[leader].handover, token_for(g, g->host->place)));

    if (fd < 0)
        return -1;
    larm_lobby_open(fd, g->address_bytes);
    if (larm_lobby_take_seat()) {
        larm_handover_close();
        complete_roster(g, leader);
    } else {
        larm_lobby_close();
        larm_close(&fd);
    }
    return fd;
}

/* A rank closes its handover socket once it has taken its seat or given up. */
static bool may_take_seat(const void *handover)
{
    return larm_local_socket_probe(handover) == LARM_SOCKET_OPEN;
}

/* Returns a new segment, having offered it to those for whom the caller is the proposed leader. */
static int lead(const struct gathering *g)
{
    const int own = g->host->place;
    const int fd = LARM_NEW_FD(larm_segment_create());
    bool *is_invited = larm_calloc((size_t)g->host->count, sizeof *is_invited);

    larm_lobby_open(fd, g->address_bytes);
    larm_lobby_take_seat();
    for (int place = own + 1; place < g->host->count; place++) {
        if (g->leader_of[place] != own)
            continue;
        is_invited[place] = larm_handover_send(&g->all[place].handover, fd, token_for(g, place));
        if (!is_invited[place])
            larm_info("rank %d cannot be handed this node's heap", g->host->ranks[place]);
    }
    larm_handover_close();
    for (int place = own + 1; place < g->host->count; place++) {
        if (is_invited[place])
            larm_lobby_await_seat(place, may_take_seat, &g->all[place].handover);
        if (larm_lobby_is_seated(place))
            complete_roster(g, place);
    }
    larm_lobby_close_seating();
    free(is_invited);
    return fd;
}

/* Returns the node's segment. A rank that was not handed one becomes a node of its own. */
static int settle_node(const struct gathering *g)
{
    const int proposed = g->leader_of[g->host->place];
    int fd = proposed == g->host->place ? -1 : follow(g, proposed);

    if (fd < 0)
        fd = lead(g);
    larm_health_enrol(fd, larm_boot_rank());
    larm_lobby_await_seating();
    return fd;
}

static void find_nodes(const struct gathering *g)
{
    const int proposed = g->leader_of[g->host->place];
    struct larm_rank_list node = {.ranks = larm_calloc((size_t)g->host->count, sizeof(int))};

    for (int place = 0; place < g->host->count; place++) {
        if (place == g->host->place)
            node.place = node.count;
        if (larm_lobby_is_seated(place))
            node.ranks[node.count++] = g->host->ranks[place];
    }
    int *leader_of = larm_boot_find_leaders(&node);

    /* Only now, since that rank may have ended instead, which the exchange would have shown. */
    if (!larm_lobby_is_seated(proposed))
        larm_warn("cannot share memory with rank %d, and will reach it over the network; allow "
                  "local sockets between the ranks of a host, or set ARMCI_RANKS_PER_NODE=1",
                  g->host->ranks[proposed]);
    larm_topology_attach(&larm_topology, larm_lobby_topology(), larm_boot_rank(), larm_boot_size());
    if (leader_of) {
        larm_topology_write_nodes(&larm_topology, leader_of);
        larm_topology_read(&larm_topology);
    }
    free(leader_of);
    free(node.ranks);
}

static struct larm_segment_proposal common_proposal(const struct gathering *g)
{
    struct larm_segment_proposal common = g->me->proposal;

    for (int place = 0; place < g->host->count; place++)
        if (larm_lobby_is_seated(place))
            larm_segment_agree(&common, &g->all[place].proposal);
    return common;
}

void larm_node_join(size_t address_bytes)
{
    struct larm_introduction me;
    struct gathering g = {.host = larm_boot_host(), .me = &me, .address_bytes = address_bytes};

    g.all = larm_calloc((size_t)g.host->count, sizeof *g.all);
    g.leader_of = larm_calloc((size_t)g.host->count, sizeof *g.leader_of);
    larm_introduce(&me);
    larm_boot_exchange_on_host(&me, g.all, sizeof me);
    fill_roster(&g);
    larm_boot_set_watch(larm_roster_check);
    check_agreement(&g);
    propose_nodes(&g);

    const int fd = settle_node(&g);

    find_nodes(&g);
    larm_hosts_survey(g.all);
    larm_segment_map(fd, common_proposal(&g));
    larm_neighbour(&larm_node, larm_topology.rank)->local_socket = me.local_socket;
    free(g.leader_of);
    free(g.all);
}

void larm_node_end_start_up(void)
{
    larm_boot_end_start_up();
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
    larm_topology = (struct larm_topology){0};
    larm_lobby_close();
}
