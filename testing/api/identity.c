/* That this is Longarm, with ARMCI-MPI's ABI, on the path that the runner meant. */
#include <stdio.h>

#include "support/common.h"

static void library_is_this_one(void)
{
    CHECK_TEXT(ARMCIX_Version(), LONGARM_VERSION);
    CHECK_EQ(ARMCI_Initialized(), 1);
}

static void abi_is_that_of_armci_mpi(void)
{
    static const int values[] = {
        ARMCI_ACC_INT,   ARMCI_ACC_LNG,   ARMCI_ACC_FLT,       ARMCI_ACC_DBL,
        ARMCI_ACC_CPL,   ARMCI_ACC_DCP,   ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG,
        ARMCI_SWAP,      ARMCI_SWAP_LONG, ARMCI_INT,           ARMCI_LONG,
        ARMCI_LONG_LONG, ARMCI_FLOAT,     ARMCI_DOUBLE,        SCOPE_ALL,
        SCOPE_NODE,      SCOPE_MASTERS,   ARMCI_DOMAIN_SMP};
    static const int expected[] = {0, 1, 2, 3, 4, 5, 0, 1, 2, 3, 0, 1, 2, 3, 4, 0, 1, 2, 0};

    CHECK_BYTES(values, expected, sizeof expected);
    CHECK_EQ(sizeof(armci_giov_t), 24);
    CHECK_EQ(offsetof(armci_giov_t, dst_ptr_array), 8);
    CHECK_EQ(offsetof(armci_giov_t, bytes), 16);
    CHECK_EQ(offsetof(armci_giov_t, ptr_array_len), 20);
    CHECK_EQ(sizeof(armci_hdl_t), 8);
    CHECK_EQ(offsetof(ARMCI_Group, comm), 0);
    CHECK_EQ(sizeof(ARMCI_Group), sizeof(armci_comm_t) == 8 ? 40 : 32);
}

/* The runner's letter for each rank's node, or NULL after marking the case as skipped. */
static const char *intended_layout(void)
{
    const char *layout = getenv("TEST_LAYOUT");

    if (!layout)
        skip_case("not started by run-on, so the intended layout is unknown");
    else
        REQUIRE(strlen(layout) == (size_t)nproc);
    return layout;
}

static void paths_follow_the_layout(void)
{
    const char *layout = intended_layout();
    const char *far_path = getenv("TEST_PATH");

    for (int proc = 0; layout && far_path && proc < nproc; proc++)
        CHECK_TEXT(ARMCIX_Path(proc), layout[proc] == layout[me] ? "shm" : far_path);
}

static bool blocks_fit_nodes(const char *layout, int size)
{
    for (int proc = 0; proc < nproc; proc++)
        if (layout[proc] != layout[proc - proc % size])
            return false;
    return nproc % size == 0;
}

static void domains_are_as_large_as_the_layout_allows(void)
{
    const char *layout = intended_layout();
    int size = nproc;

    if (!layout)
        return;
    while (!blocks_fit_nodes(layout, size))
        size--;
    CHECK_EQ(armci_domain_nprocs(ARMCI_DOMAIN_SMP, 0), size);
}

static void use_each_operation(void *remote, int proc)
{
    long words[5] = {0};
    long one = 1;

    ARMCI_Put(words, remote, 3 * sizeof(long), proc);
    ARMCI_Get(remote, words, 5 * sizeof(long), proc);
    ARMCI_Acc(ARMCI_ACC_LNG, &one, words, remote, 2 * sizeof(long), proc);
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, words, remote, 1, proc);
    ARMCI_Fence(proc);
}

static uint64_t network_traffic(void)
{
    return counter("origin.sends") + counter("origin.rdma_writes") + counter("origin.rdma_reads");
}

static void only_far_operations_use_the_network(void)
{
    void **blocks = allocate((size_t)nproc * 64);

    /* The barrier may have left a letter queued, which would be counted whenever it went. */
    ARMCI_AllFence();
    for (int proc = 0; proc < nproc; proc++) {
        const uint64_t requests = counter("origin.requests");
        const uint64_t traffic = network_traffic();
        const uint64_t posted = counter("verbs.work_requests");
        const uint64_t handed_over = counter("ofi.operations");
        const uint64_t reads = counter("origin.rdma_reads");

        use_each_operation(at(blocks[proc], (size_t)me * 64), proc);
        CHECK_EQ(counter("origin.requests") > requests, !is_near(proc));
        if (!is_near(proc))
            CHECK(network_traffic() > traffic);
        if (strcmp(ARMCIX_Path(proc), "verbs") == 0) {
            CHECK(counter("verbs.work_requests") > posted);
        } else if (strcmp(ARMCIX_Path(proc), "ofi") == 0) {
            CHECK(counter("ofi.operations") > handed_over);
        } else if (!is_near(proc)) {
            CHECK_EQ(counter("verbs.work_requests"), 0);
            CHECK_EQ(counter("origin.rdma_reads"), reads);
        }
    }
    release(blocks);
}

static uint64_t statistic(const char *path, const char *activity, const char *unit)
{
    char name[64];

    snprintf(name, sizeof name, "%s.%s.%s", path, activity, unit);
    return counter(name);
}

static uint64_t on_any_path(const char *activity, const char *unit)
{
    return statistic("shm", activity, unit) + statistic("tcp", activity, unit) +
           statistic("verbs", activity, unit) + statistic("ofi", activity, unit);
}

static void check_statistics_of_extensions(void)
{
    const struct {
        const char *name;
        int calls, bytes;
    } wanted[] = {{"put", 1, 24},
                  {"acc", 1, 16},
                  {"rmw", 3, 4 + 16 + 8},
                  {"receive", 1, 0},
                  {"gather", 2, 2 * 8 * nproc}};
    void **blocks = allocate(64);
    const int to = far_partner();
    const ARMCI_Group world = world_group();
    int64_t *words = blocks[to];
    int64_t *local = zeroed(2 * (size_t)nproc + 3, sizeof *local);
    uint64_t calls[COUNT_OF(wanted)], bytes[COUNT_OF(wanted)];

    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        calls[i] = on_any_path(wanted[i].name, "calls");
        bytes[i] = on_any_path(wanted[i].name, "bytes");
    }
    ARMCIX_AccOp(ARMCIX_OP_MAX, ARMCI_ACC_LNG, local, words + 1, 16, local + 2, to);
    ARMCIX_NbAtomic(ARMCIX_OP_OR, ARMCI_ACC_INT, words + 1, 1, 0, NULL, to, NULL);
    ARMCIX_AtomicV(ARMCIX_OP_FETCH, ARMCI_ACC_LNG, (void *[]){words, words}, NULL, NULL, local, 2,
                   to);
    ARMCIX_Put_signal(local, words + 1, 24, words, ARMCIX_OP_SET, 1, to);
    ARMCIX_Wait_until(ARMCI_ACC_LNG, blocks[me], ARMCIX_CMP_EQ, 1);
    ARMCIX_Allgather(local, local + nproc, 8, &world);
    ARMCIX_Alltoall(local, local + nproc, 8, &world);
    for (size_t i = 0; i < COUNT_OF(wanted); i++) {
        CHECK_EQ(on_any_path(wanted[i].name, "calls") - calls[i], wanted[i].calls);
        CHECK_EQ(on_any_path(wanted[i].name, "bytes") - bytes[i], wanted[i].bytes);
    }
    free(local);
    release(blocks);
}

/* Needs ARMCI_STATS=1. */
static void statistics_name_the_path(void)
{
    static const char *const paths[] = {"shm", "tcp", "verbs", "ofi"};
    static const struct {
        const char *name;
        int bytes;
    } activities[] = {{"put", 24}, {"get", 40}, {"acc", 16}, {"rmw", 8}};
    void **blocks = allocate((size_t)nproc * 64);

    for (int proc = 0; proc < nproc; proc++) {
        for (size_t i = 0; i < COUNT_OF(paths) * COUNT_OF(activities); i++) {
            const char *path = paths[i % COUNT_OF(paths)];
            const char *activity = activities[i / COUNT_OF(paths)].name;
            const bool taken = strcmp(path, ARMCIX_Path(proc)) == 0;
            const uint64_t calls = statistic(path, activity, "calls");
            const uint64_t bytes = statistic(path, activity, "bytes");

            use_each_operation(at(blocks[proc], (size_t)me * 64), proc);
            CHECK_EQ(statistic(path, activity, "calls") - calls, taken);
            CHECK_EQ(statistic(path, activity, "bytes") - bytes,
                     taken ? activities[i / COUNT_OF(paths)].bytes : 0);
        }
    }
    release(blocks);
    check_statistics_of_extensions();
}

/* Needs ARMCI_SERVERS_PER_NODE=2 and nodes of two ranks. */
static void every_rank_serves(void)
{
    void **blocks = allocate(sizeof(long));

    for (int proc = 0; proc < nproc; proc++)
        ARMCIX_Fetch_add64(blocks[proc], 1, proc);
    ARMCI_Barrier();
    CHECK(counter("server.requests") > 0);
    release(blocks);
}

/* Needs ARMCI_MAX_CONNECTIONS=1 and three nodes. */
static void connections_are_evicted(void)
{
    void **blocks = allocate(sizeof(long));
    const uint64_t evictions = counter("origin.evictions");

    for (int i = 0; i < 3 * nproc; i++)
        ARMCIX_Fetch_add64(blocks[i % nproc], 1, i % nproc);
    CHECK(counter("origin.evictions") >= evictions + 3);
    CHECK(counter("origin.connections") <= 1);
    ARMCI_Barrier();
    CHECK_EQ(*(long *)blocks[me], 3 * nproc);
    release(blocks);
}

static void unknown_counters_are_refused(void)
{
    uint64_t value;

    CHECK(ARMCIX_Counter("origin.nothing", &value) != 0);
    CHECK(ARMCIX_Counter("", &value) != 0);
}

FAMILY(identity, CASE(library_is_this_one, ANY_JOB), CASE(abi_is_that_of_armci_mpi, ANY_JOB),
       CASE(paths_follow_the_layout, ANY_JOB),
       CASE(domains_are_as_large_as_the_layout_allows, ANY_JOB),
       CASE(only_far_operations_use_the_network, ANY_JOB), CASE(statistics_name_the_path, BY_NAME),
       CASE(every_rank_serves, BY_NAME), CASE(connections_are_evicted, BY_NAME),
       CASE(unknown_counters_are_refused, ANY_JOB));
