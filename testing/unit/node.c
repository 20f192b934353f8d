/* The parts of a node that need no job: inboxes, topology. */
#include <string.h>

#include "node/inbox.h"
#include "node/servers.h"
#include "node/topology.h"
#include "sync/team.h"
#include "tap.h"

static uint64_t random_state;

static size_t below(size_t limit)
{
    return tap_random(&random_state) % limit;
}

/* Starts just short of where both counts wrap, and is full most of the time. */
static void inbox_keeps_order_across_the_wrap(void)
{
    static struct larm_inbox inbox;
    static char body[LARM_LONGEST_PACKET + 256];
    const uint64_t start = UINT64_C(0xfff00000) << 32 | 0xffffff00;
    int32_t sent = 0;
    size_t refusals = 0;

    for (size_t i = 0; i < sizeof body; i++)
        body[i] = (char)below(256);
    inbox.reserved = inbox.taken = inbox.taken_hint = start;
    for (size_t i = 0; i < LARM_INBOX_SLOTS; i++)
        inbox.slots[i].stamp = (uint32_t)start;
    for (int32_t taken = 0; taken < 5000; taken++) {
        for (size_t i = 0; i < 2; i++) {
            const struct larm_envelope envelope = {
                .tag = sent, .bytes = (uint32_t)below(((size_t)1 << below(16)) + 1)};
            const bool delivered = larm_inbox_deliver(&inbox, &envelope, body + sent % 256);

            sent += delivered;
            refusals += !delivered;
        }
        const struct larm_inbox_slot *slot = larm_inbox_peek(&inbox);

        REQUIRE(slot);
        CHECK_EQ(slot->envelope.tag, taken);
        CHECK_BYTES(larm_inbox_body(&inbox, slot), body + taken % 256, slot->envelope.bytes);
        larm_inbox_pop(&inbox, slot);
    }
    CHECK(refusals > 0);
}

/* Each letter of placement is a rank's node; each digit of servers is that rank's server. */
static void check_placement(const char *placement, int wanted, int domain_size, const char *servers)
{
    const int size = (int)strlen(placement);
    int leader_of[16] = {0};
    int served_by[16];
    const struct larm_locality alike[16] = {0};
    struct larm_topology topology = {0};

    for (int rank = 0; rank < size; rank++)
        leader_of[rank] = (int)(strchr(placement, placement[rank]) - placement);
    larm_topology_build(&topology, 0, size, leader_of);
    for (int node = 0; node < topology.nodes; node++) {
        larm_servers_choose(alike, topology.node_entries[node].size, wanted, served_by);
        larm_topology_write_servers(&topology, node, served_by);
    }
    larm_topology_read(&topology);
    CHECK_EQ(topology.domain_size, domain_size);
    for (int rank = 0; rank < size; rank++) {
        CHECK_EQ(larm_server_rank(&topology, rank), servers[rank] - '0');
        CHECK_EQ(larm_server_number(&topology, rank),
                 larm_server_number(&topology, servers[rank] - '0'));
        CHECK(larm_server_number(&topology, rank) < topology.servers);
    }
    larm_topology_destroy(&topology);
}

static void domains_and_servers_follow_the_placement(void)
{
    check_placement("AAAABBBB", 1, 4, "00004444");
    check_placement("AAAABBBB", 2, 4, "00224466");
    check_placement("ABAB", 1, 1, "0101");
    check_placement("AAAB", 2, 1, "0023");
    check_placement("AAAABB", 8, 2, "012345");
    check_placement("AABBAABB", 1, 2, "00220022");
    check_placement("AAAAABBBBB", 3, 5, "0022455779");
}

/* A group's context mixes its number into its hash, and a new group first talks under its own. */
static void a_longer_list_does_not_hash_to_a_groups_context(void)
{
    struct larm_members *shorter = larm_members_create((const int[]){1, 2}, 2);
    struct larm_members *longer = larm_members_create((const int[]){1, 2, 3}, 3);

    CHECK(larm_mix(larm_members_hash(shorter), 3) != larm_members_hash(longer));
    larm_members_release(longer);
    larm_members_release(shorter);
}

int main(void)
{
    random_state = tap_seed();
    TAP_RUN(inbox_keeps_order_across_the_wrap);
    TAP_RUN(domains_and_servers_follow_the_placement);
    TAP_RUN(a_longer_list_does_not_hash_to_a_groups_context);
    return tap_done();
}
