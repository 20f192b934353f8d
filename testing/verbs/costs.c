/*
 * What the protocol costs over verbs, by its counters. The job has nodes of two consecutive ranks
 * and one server each, so rank 1 serves nobody and its counters show its own operations alone.
 */
#include <stdio.h>

#include "api/support/common.h"

enum { ACTOR = 1, TARGET = 2, PER_NODE = 2, BLOCK = 2 * MIB };
enum {
    WORK,
    DOORBELLS,
    SENDS,
    REPLIES,
    READS,
    WRITES,
    WAITS,
    ZERO_COPY,
    REQUESTS,
    ACKS,
    APPENDED,
    MEASURES
};

static const char *names[MEASURES] = {
    "verbs.work_requests", "verbs.doorbells",     "origin.sends",   "origin.replies",
    "origin.rdma_reads",   "origin.rdma_writes",  "origin.waits",   "origin.zero_copy_bytes",
    "origin.requests",     "origin.ack_requests", "origin.appended"};

static char *remote;
static char *pinned; /* from ARMCI_Malloc_local */
static double plain[BLOCK / sizeof(double)];
static uint64_t cost[MEASURES];

static int nodes(void)
{
    return nproc / PER_NODE;
}

/* Collective. True on the rank that did the operation, once to warm up and once for cost. */
static bool measure(void (*operation)(void))
{
    void **blocks = allocate(BLOCK);

    if (strcmp(ARMCIX_Path(far_partner()), "ofi") == 0)
        names[WORK] = names[DOORBELLS] = "ofi.operations";
    remote = blocks[TARGET];
    pinned = ARMCI_Malloc_local(BLOCK);
    for (int round = 0; me == ACTOR && round < 2; round++) {
        ARMCI_AllFence();
        for (size_t i = 0; i < MEASURES; i++)
            cost[i] = counter(names[i]);
        operation();
        for (size_t i = 0; i < MEASURES; i++)
            cost[i] = counter(names[i]) - cost[i];
    }
    ARMCI_Barrier();
    ARMCI_Free_local(pinned);
    release(blocks);
    return me == ACTOR;
}

/* Small operations may be held briefly, but must leave with no further call. */
static void await_work_since(uint64_t before)
{
    for (int waited = 0; counter(names[WORK]) == before && waited < 30000; waited += 5)
        sleep_ms(5);
}

static void small_get(void)
{
    ARMCI_Get(remote, plain, 256, TARGET);
}

static void small_strided_get(void)
{
    ARMCI_GetS(remote, (int[]){1024}, plain, (int[]){48}, (int[]){48, 6}, 1, TARGET);
}

static void many_rows_get(void)
{
    ARMCI_GetS(remote, (int[]){1024}, plain, (int[]){64}, (int[]){64, 32}, 1, TARGET);
}

enum { BURST = 64 };

static void burst_of_gets(void)
{
    for (int i = 0; i < BURST; i++)
        ARMCI_NbGet(remote + i * KIB, &plain[i * 8], 64, TARGET, NULL);
    ARMCI_WaitAll();
}

static void get_beside_an_accumulate(void)
{
    ARMCI_Acc(ARMCI_ACC_DBL, &(double){1}, plain, remote, 256, TARGET);
    ARMCI_Get(remote + 256, plain, 256, TARGET);
}

static void small_accumulate(void)
{
    const uint64_t before = counter(names[WORK]);

    ARMCI_Acc(ARMCI_ACC_DBL, &(double){1}, plain, remote, 256, TARGET);
    await_work_since(before);
}

static void small_put(void)
{
    const uint64_t before = counter(names[WORK]);

    ARMCI_Put(plain, remote, 256, TARGET);
    await_work_since(before);
}

static void fenced_small_put(void)
{
    ARMCI_Put(plain, remote, 256, TARGET);
    ARMCI_Fence(TARGET);
}

static void fetch_and_add(void)
{
    ARMCIX_Fetch_add64((void *)remote, 1, TARGET);
}

static void idle_fences(void)
{
    ARMCI_Fence(TARGET);
    ARMCI_AllFence();
}

static void large_put(void)
{
    ARMCI_Put(pinned, remote, MIB, TARGET);
}

static void fenced_large_put(void)
{
    large_put();
    ARMCI_Fence(TARGET);
}

static void large_accumulate(void)
{
    ARMCI_Acc(ARMCI_ACC_DBL, &(double){1}, pinned, remote, MIB, TARGET);
}

static void large_plain_accumulate(void)
{
    ARMCI_Acc(ARMCI_ACC_DBL, &(double){1}, plain, remote, MIB, TARGET);
}

static void large_plain_get(void)
{
    ARMCI_Get(remote, plain, MIB, TARGET);
}

static void long_rows_get(void)
{
    ARMCI_GetS(remote, (int[]){256 * KIB}, pinned, (int[]){128 * KIB}, (int[]){128 * KIB, 8}, 1,
               TARGET);
}

enum { PAIRS = 8 };

/* Each span lies between two of the other kind, and just too long to count as a signal. */
static void disjoint_puts_and_gets(void)
{
    const int bytes = 16;

    for (int i = 0; i < 2 * PAIRS; i += 2) {
        ARMCI_Put(plain, remote + i * bytes, bytes, TARGET);
        ARMCI_NbGet(remote + (i + 1) * bytes, pinned + i * bytes, bytes, TARGET, NULL);
    }
}

static void awaited_disjoint_puts_and_gets(void)
{
    disjoint_puts_and_gets();
    ARMCI_WaitAll();
}

enum { ANY = -1 };

/*
 * It runs over libfabric too, which has no chains. There the providers that TEST_OFI imitates
 * complete on delivery, and the others need an answer.
 */
static void operations_cost_what_they_should(void)
{
    const bool is_verbs = strcmp(ARMCIX_Path(far_partner()), "verbs") == 0;
    const long asks = !is_verbs && !getenv("TEST_OFI");
    const long rereads = is_verbs;
    const struct {
        const char *name;
        void (*operation)(void);
        long expected[MEASURES];
    } rows[] = {
        {"small get", small_get, {1, 1, 0, 0, 1, 0, ANY, 0}},
        {"get of a 6x6 patch", small_strided_get, {6, is_verbs ? 1 : ANY, 0, 0, 6, 0, ANY, 0}},
        {"get of 32 short rows", many_rows_get, {1, 1, 1, 1, 0, 0, ANY, 0, 1, 0}},
        {"64 non-blocking gets", burst_of_gets, {BURST, ANY, 0, 0, BURST, 0, ANY, 0}},
        {"get beside an accumulate",
         get_beside_an_accumulate,
         {2, ANY, 1, ANY, 1, 0, ANY, 0, 1, ANY}},
        {"small accumulate", small_accumulate, {1, 1, 1, ANY, 0, 0, 0, 0, 1, ANY}},
        {"small put", small_put, {1, 1, 0, 0, 0, 1, 0, 0}},
        {"fetch and add", fetch_and_add, {1, 1, 1, 1, 0, 0, ANY, 0, 1, 0}},
        {"idle fences", idle_fences, {0}},
        {"large put", large_put, {1, 1, 0, 0, 0, 1, ANY, MIB}},
        {"fenced small put",
         fenced_small_put,
         {1 + asks + rereads, ANY, asks, asks, rereads, 1, ANY, 0, 0, asks}},
        {"fenced large put",
         fenced_large_put,
         {1 + asks + rereads, ANY, asks, asks, rereads, 1, ANY, MIB, 0, asks}},
        {"large get into plain memory", large_plain_get, {ANY, ANY, 0, 0, ANY, 0, ANY, ANY}},
        /* Order costs nothing where no bytes are shared: none waits, or goes by the server. */
        {"disjoint puts and gets", disjoint_puts_and_gets, {ANY, ANY, 0, 0, PAIRS, PAIRS, 0, 0}},
        {"the same, awaited",
         awaited_disjoint_puts_and_gets,
         {2L * PAIRS, ANY, 0, 0, PAIRS, PAIRS, ANY, 0}},
        {"get of long rows", long_rows_get, {8, ANY, 0, 0, 8, 0, ANY, MIB}},
    };

    for (size_t row = 0; row < COUNT_OF(rows); row++) {
        if (!measure(rows[row].operation))
            continue;
        tap_note("%s: %d work requests, %d doorbells, %d replies, %d bytes with no copy",
                 rows[row].name, (int)cost[WORK], (int)cost[DOORBELLS], (int)cost[REPLIES],
                 (int)cost[ZERO_COPY]);
        for (size_t i = 0; i < MEASURES; i++)
            CHECK_THAT(rows[row].expected[i] == ANY || rows[row].expected[i] == (long)cost[i],
                       "%s: %s rose by %ld", rows[row].name, names[i], (long)cost[i]);
    }
}

/* The background thread's tick may fall within a burst, and rings for what is held by then. */
static void a_burst_of_gets_shares_doorbells(void)
{
    uint64_t fewest = UINT64_MAX;

    for (int attempt = 0; attempt < 3; attempt++)
        if (measure(burst_of_gets) && cost[DOORBELLS] < fewest)
            fewest = cost[DOORBELLS];
    CHECK(me != ACTOR || fewest <= 4);
}

enum { WORDS = 2000 };

static void burst_of_words(void)
{
    for (long i = 0; i < WORDS; i++)
        ARMCI_Put(&i, remote + i * 8, 8, TARGET);
    ARMCI_Fence(TARGET);
}

/* A message has room for 341, and the first few of a burst leave at once. */
static void a_burst_of_words_needs_no_requests(void)
{
    if (!measure(burst_of_words))
        return;
    tap_note("%d of %d were appended; %d work requests", (int)cost[APPENDED], WORDS,
             (int)cost[WORK]);
    CHECK(cost[APPENDED] >= WORDS - WORDS / 50 && cost[WORK] <= WORDS / 50);
}

static void long_accumulates_are_pulled(void)
{
    const uint64_t before = counter("server.pulled_bytes");

    if (measure(large_accumulate)) {
        CHECK_EQ(cost[WORK], 1);
        CHECK_EQ(cost[ZERO_COPY], MIB);
    }
    if (measure(large_plain_accumulate))
        CHECK_EQ(cost[WORK], 4);
    CHECK_EQ(counter("server.pulled_bytes") - before, me == TARGET ? 4 * MIB : 0);
}

/* Soft-RoCE counts the messages that it turns away for want of a receive. -1 for another device. */
static long turned_away(void)
{
    FILE *file = fopen("/sys/class/infiniband/rxe0/ports/1/hw_counters/send_rnr_err", "r");
    char line[32];

    if (!file)
        return -1;
    REQUIRE(fgets(line, sizeof line, file) && fclose(file) == 0);
    return strtol(line, NULL, 10);
}

/* For a job with a slow server. With ARMCI_PULL_MIN out of reach, it shows what pulling spares. */
static void bulk_senders_find_a_receive(void)
{
    if (turned_away() < 0) {
        skip_case("needs Soft-RoCE's counters");
        return;
    }
    void **blocks = allocate(MIB);
    const double *sums = blocks[me];

    for (size_t i = 0; !is_near(0) && i < MIB / sizeof(double); i++)
        ((double *)blocks[me])[i] = 1;
    ARMCIX_Fetch_add64(blocks[0], 0, 0);
    ARMCI_Barrier();

    const long before = turned_away();

    ARMCI_Barrier();
    if (!is_near(0))
        ARMCI_Acc(ARMCI_ACC_DBL, &(double){1}, blocks[me], blocks[0], MIB, 0);
    ARMCI_Barrier();
    if (me == 0) {
        tap_note("%ld messages were turned away", turned_away() - before);
        CHECK_EQ(turned_away() > before, getenv("ARMCI_PULL_MIN") != NULL);
        CHECK(sums[0] == nproc - PER_NODE && sums[MIB / sizeof(double) - 1] == sums[0]);
    }
    release(blocks);
}

/* First, before anything touches another node's memory. */
static void collectives_alone_need_few_connections(void)
{
    long sum = 1;
    uint64_t steps = 0;

    release(allocate(KIB));
    armci_msg_lgop(&sum, 1, "+");
    while (1 << steps < nodes())
        steps++;
    REQUIRE(steps < (uint64_t)nodes() - 1);
    CHECK(counter("origin.connections") <= (me % PER_NODE == 0 ? steps : 0));
}

/* In a job this small, every rank has a slot for every server. */
static void all_to_all_needs_a_queue_pair_for_each_server(void)
{
    void **blocks = allocate(KIB);
    const uint64_t tables = counter("heap.table_bytes");
    const int servers = nodes() - 1;
    const int clients = me % PER_NODE == 0 ? nproc - PER_NODE : 0;

    for (int proc = 0; proc < nproc; proc++)
        ARMCIX_Fetch_add64(blocks[proc], 1, proc);
    ARMCI_Barrier();
    CHECK_EQ(counter("origin.connections"), servers);
    CHECK_EQ(counter("server.connections"), clients);
    CHECK_EQ(counter("verbs.queue_pairs"), 1 + servers + (clients ? 1 + clients : 0));
    CHECK(counter("verbs.pinned_bytes") < (uint64_t)(clients ? 8 + 64 : 8) * MIB);
    /* A table's memory may await its last reader for one allocation more. */
    CHECK(me % PER_NODE == 0
              ? tables >= 32 * (uint64_t)nproc && tables <= 2 * (32 * (uint64_t)nproc + 128)
              : tables == 0);
    if (me < PER_NODE)
        tap_note("%d queue pairs, %ld bytes pinned, %ld bytes of tables for one allocation",
                 (int)counter("verbs.queue_pairs"), (long)counter("verbs.pinned_bytes"),
                 (long)tables);
    release(blocks);
}

FAMILY(costs, CASE(collectives_alone_need_few_connections, TWO_NODES),
       CASE(operations_cost_what_they_should, TWO_NODES),
       CASE(a_burst_of_gets_shares_doorbells, TWO_NODES),
       CASE(a_burst_of_words_needs_no_requests, TWO_NODES),
       CASE(long_accumulates_are_pulled, TWO_NODES), CASE(bulk_senders_find_a_receive, BY_NAME),
       CASE(all_to_all_needs_a_queue_pair_for_each_server, TWO_NODES));

int main(int argc, char **argv)
{
    static const struct test_family *const families[] = {&costs_family};

    return ranks_main(argc, argv, families, COUNT_OF(families));
}
