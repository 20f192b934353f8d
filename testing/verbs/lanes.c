/* Jobs over verbs in which there are too few links to go round. */
#include "api/support/common.h"
#include "api/support/process.h"

enum { BULK = 64 * KIB, BURST = 6, MOST_PHASES = 40 };

static void draw_from_every_rank(void)
{
    enum { ROUNDS = 20 };
    void **blocks = allocate(sizeof(long));

    for (int i = 0; i < ROUNDS * nproc; i++)
        ARMCIX_Fetch_add64(blocks[i % nproc], 1, i % nproc);
    ARMCI_Barrier();
    CHECK_EQ(*(long *)blocks[me], ROUNDS * nproc);
    CHECK(counter("net.datagrams") >= ROUNDS);
    CHECK_EQ(counter("origin.evictions"), 0);
    release(blocks);
}

/* Needs a cap of one link, and three nodes. */
static void only_the_watch_has_a_link(void)
{
    draw_from_every_rank();
    CHECK_EQ(counter("origin.connects"), 1);
    CHECK_EQ(counter("server.connections"), 1);
    CHECK_EQ(counter("verbs.queue_pairs"), 2 + 2);
}

/* Needs a device that refuses every connected queue pair. */
static void a_job_runs_with_no_link_at_all(void)
{
    draw_from_every_rank();
    CHECK_EQ(counter("origin.connects"), 0);
    CHECK(counter("origin.refusals") > 0);
}

/* Needs such a device, nodes of two ranks that both serve, and ARMCI_TIMEOUT in milliseconds. */
static void a_stopped_server_is_waited_for(void)
{
    enum { STOPPED = 2 };
    const char *timeout = getenv("ARMCI_TIMEOUT");
    void **blocks = allocate(sizeof(long));

    REQUIRE(timeout && counter("origin.connects") == 0);
    if (me == STOPPED)
        freeze_ms(2 * strtol(timeout, NULL, 10));
    else
        sleep_ms(500);
    ARMCIX_Fetch_add64(blocks[STOPPED], 1, STOPPED);
    ARMCI_Barrier();
    CHECK_EQ(*(long *)blocks[me], me == STOPPED ? nproc : 0);
    release(blocks);
}

static void increment_under_mutex(long *guarded, int owner)
{
    long value;

    ARMCI_Lock(0, owner);
    ARMCI_Get(guarded, &value, sizeof value, owner);
    value++;
    ARMCI_Put(&value, guarded, sizeof value, owner);
    ARMCI_Unlock(0, owner);
}

/* Each transfer overlaps the last, and none is waited for, so a move falls between two of them. */
static void write_and_read_back(void *remote, int target, int phase)
{
    static char sent[BURST][BULK];
    static char seen[BURST][BULK];

    for (int i = 0; i < BURST; i++) {
        fill(sent[i], BULK, phase * BURST + i);
        ARMCI_NbPut(sent[i], remote, BULK, target, NULL);
        ARMCI_NbGet(remote, seen[i], BULK, target, NULL);
    }
    ARMCI_WaitAll();
    CHECK_BYTES(seen, sent, sizeof sent);
}

/* Needs a cap of two links, and four nodes: rank 0 has one slot for ranks 2 and 3 to share. */
static void order_and_mutexes_hold_across_moves(void)
{
    void **blocks = allocate(BULK + sizeof(long));
    long phases = 0;

    REQUIRE(nproc == 4 && ARMCI_Create_mutexes(1) == 0);
    for (long is_over = 0; !is_over; phases++) {
        const int target = 2 + (int)phases / 4 % 2;

        if (me == 0)
            write_and_read_back(blocks[target], target, (int)phases);
        increment_under_mutex(at(blocks[target], BULK), target);
        is_over = counter("origin.evictions") >= 2 || phases == MOST_PHASES;
        armci_msg_bcast(&is_over, sizeof is_over, 0);
    }
    ARMCI_Barrier();

    long increments = *(long *)at(blocks[me], BULK);

    armci_msg_lgop(&increments, 1, "+");
    CHECK_EQ(increments, phases * nproc);
    CHECK(me != 0 || (counter("origin.evictions") >= 2 && counter("origin.rdma_writes") > 0));
    CHECK(counter("origin.connections") <= 2 && counter("server.connections") <= 2);
    CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
    release(blocks);
}

FAMILY(lanes, CASE(only_the_watch_has_a_link, BY_NAME),
       CASE(a_job_runs_with_no_link_at_all, BY_NAME), CASE(a_stopped_server_is_waited_for, BY_NAME),
       CASE(order_and_mutexes_hold_across_moves, BY_NAME));

int main(int argc, char **argv)
{
    return ranks_main(argc, argv, (const struct test_family *[]){&lanes_family}, 1);
}
