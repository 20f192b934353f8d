/* The parts of a node that need no job: arenas, inboxes, topology, memory limits. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "node/arena.h"
#include "node/capacity.h"
#include "node/inbox.h"
#include "node/topology.h"
#include "sync/team.h"
#include "tap.h"

static uint64_t random_state;
static size_t bytes_obtained;
static size_t pins;

static size_t below(size_t limit)
{
    return tap_random(&random_state) % limit;
}

/* Hands out addresses with nothing behind them, since an arena never touches its memory. */
static bool obtain(struct larm_chunk *chunk, char why[LARM_WHY_BYTES])
{
    static uintptr_t next = LARM_GIB;

    if (chunk->bytes > LARM_GIB) {
        snprintf(why, LARM_WHY_BYTES, "too much");
        return false;
    }
    chunk->base = (char *)next;
    next += chunk->bytes;
    bytes_obtained += chunk->bytes;
    return true;
}

static void give_back(const struct larm_chunk *chunk)
{
    CHECK_THAT(!chunk->pin, "a chunk goes back only once it is deregistered");
    bytes_obtained -= chunk->bytes;
}

static void *pin(void *address, size_t bytes)
{
    (void)bytes;
    pins++;
    return address;
}

static void unpin(void *pinned)
{
    (void)pinned;
    pins--;
}

static void renew_block(struct larm_arena *arena, struct larm_span *blocks, size_t count)
{
    struct larm_span *block = &blocks[below(count)];
    char why[LARM_WHY_BYTES];
    void *pinned = NULL;

    if (block->bytes > 0)
        CHECK(larm_arena_free(arena, (void *)block->start) &&
              !larm_arena_free(arena, (void *)block->start));
    block->bytes = 1 + below((size_t)1 << below(25));
    block->start = (uintptr_t)larm_arena_allocate(arena, block->bytes, NULL, why);
    CHECK(block->start != 0 && block->start % arena->granule == 0);
    CHECK(larm_arena_pin(arena, *block, &pinned) && pinned);
    for (size_t i = 0; i < count; i++)
        CHECK(&blocks[i] == block || !larm_spans_overlap(blocks[i], *block));
}

static void arena_blocks_never_overlap_and_chunks_go_back(void)
{
    static const struct larm_pinner pinner = {pin, unpin};
    static struct larm_arena arena = {
        obtain, give_back, 64, 4 * LARM_MIB, PTHREAD_MUTEX_INITIALIZER, .pinner = &pinner};
    struct larm_span blocks[50] = {{0}};
    char why[LARM_WHY_BYTES];

    for (size_t step = 0; step < 5000; step++)
        renew_block(&arena, blocks, COUNT_OF(blocks));
    for (size_t i = 0; i < COUNT_OF(blocks); i++)
        CHECK(larm_arena_free(&arena, (void *)blocks[i].start));
    CHECK(bytes_obtained <= arena.idle_limit);
    CHECK(!larm_arena_allocate(&arena, 2 * LARM_GIB, NULL, why));
    CHECK_TEXT(why, "too much");
    CHECK(bytes_obtained == 0 && pins == 0);
    larm_arena_abandon(&arena);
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
    int wishes[16] = {0};
    struct larm_topology topology = {0};

    for (int rank = 0; rank < size; rank++) {
        leader_of[rank] = (int)(strchr(placement, placement[rank]) - placement);
        wishes[rank] = wanted;
    }
    larm_topology_build(&topology, 0, size, leader_of);
    larm_topology_place_servers(&topology, wishes);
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

/* A name with no text is a folder. */
struct entry {
    const char *name;
    const char *text;
};

static struct larm_capacity capacity_with(const struct entry *entries, size_t count)
{
    char root[] = "/tmp/longarm-unit.XXXXXX";
    char path[128];

    REQUIRE(mkdtemp(root));
    for (size_t i = 0; i < count; i++) {
        snprintf(path, sizeof path, "%s/%s", root, entries[i].name);
        FILE *file = entries[i].text ? fopen(path, "w") : NULL;

        REQUIRE(file ? fputs(entries[i].text, file) >= 0 && fclose(file) == 0
                     : mkdir(path, S_IRWXU) == 0);
    }
    const struct larm_capacity capacity = larm_capacity(root);

    while (count-- > 0) {
        snprintf(path, sizeof path, "%s/%s", root, entries[count].name);
        REQUIRE(remove(path) == 0);
    }
    REQUIRE(rmdir(root) == 0);
    return capacity;
}

static void capacity_is_the_tightest_limit_less_what_cannot_be_reclaimed(void)
{
    static const struct entry files[] = {
        {"proc", NULL},
        {"proc/meminfo", "MemTotal: 9000 kB\nMemFree: 10 kB\nMemAvailable:    8000 kB\n"},
        {"proc/self", NULL},
        {"proc/self/cgroup", "4:memory:/old\n0::/job/step\n"},
        {"sys", NULL},
        {"sys/fs", NULL},
        {"sys/fs/cgroup", NULL},
        {"sys/fs/cgroup/job", NULL},
        {"sys/fs/cgroup/job/step", NULL},
        {"sys/fs/cgroup/job/step/memory.max", "max\n"},
        {"sys/fs/cgroup/job/memory.max", "5000000\n"},
        {"sys/fs/cgroup/job/memory.current", "3000000\n"},
        {"sys/fs/cgroup/job/memory.stat", "anon 1\ninactive_file 700000\nactive_file 300000\n"},
        {"sys/fs/cgroup/memory", NULL},
        {"sys/fs/cgroup/memory/old", NULL},
        {"sys/fs/cgroup/memory/old/memory.limit_in_bytes", "900000\n"},
        {"sys/fs/cgroup/memory/old/memory.usage_in_bytes", "400000\n"}};
    const struct larm_capacity machine = capacity_with(files, 10);
    const struct larm_capacity version_2 = capacity_with(files, 13);
    const struct larm_capacity version_1 = capacity_with(files, COUNT_OF(files));

    CHECK(machine.available == 8000 * LARM_KIB && !machine.by_cgroup);
    CHECK(version_2.available == 3000000 && version_2.by_cgroup);
    CHECK(version_1.available == 500000 && version_1.by_cgroup);
}

int main(void)
{
    random_state = tap_seed();
    TAP_RUN(arena_blocks_never_overlap_and_chunks_go_back);
    TAP_RUN(inbox_keeps_order_across_the_wrap);
    TAP_RUN(domains_and_servers_follow_the_placement);
    TAP_RUN(a_longer_list_does_not_hash_to_a_groups_context);
    TAP_RUN(capacity_is_the_tightest_limit_less_what_cannot_be_reclaimed);
    return tap_done();
}
