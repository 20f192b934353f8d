/*
 * A program as if built on ComEx. With no argument it runs every case, and counts the results
 * through MPI. An argument names a mistake to make instead.
 */
#include "client.h"

int me;
int nproc;
static bool has_failed;

void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    REQUIRE(memory);
    return memory;
}

struct blocks allocate(size_t bytes)
{
    struct blocks blocks;

    REQUIRE(ARMCI_Malloc(blocks.of, (long)bytes) == 0);
    memset(blocks.of[me], 0, bytes);
    ARMCI_Barrier();
    return blocks;
}

void release(const struct blocks *blocks)
{
    CHECK_EQ(ARMCI_Free(blocks->of[me]), 0);
}

void run_case(const char *name, void (*function)(void))
{
    function();

    const struct tap_tally tally = tap_take_tally();
    long sums[] = {tally.checks, tally.failures};

    REQUIRE(MPI_Allreduce(MPI_IN_PLACE, sums, 2, MPI_LONG, MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS);
    has_failed = has_failed || sums[1] > 0;
    if (me == 0)
        tap_ok(sums[0] > 0 && sums[1] == 0, "%s", name);
}

static int relation(MPI_Comm first, MPI_Comm second)
{
    int result;

    REQUIRE(MPI_Comm_compare(first, second, &result) == MPI_SUCCESS);
    return result;
}

static void every_rank_computes_on_the_nodes_that_it_was_given(void)
{
    const char *layout = getenv("TEST_LAYOUT");

    REQUIRE(layout);
    CHECK_EQ(nproc, strlen(layout));
    CHECK_EQ(armci_domain_count(SMP), layout[nproc - 1] - 'A' + 1);
    CHECK_EQ(armci_domain_my_id(SMP), layout[me] - 'A');
    CHECK_EQ(relation(ARMCI_COMM_WORLD, MPI_COMM_WORLD), MPI_CONGRUENT);
}

static void inits_are_not_counted(void)
{
    int self;

    ARMCI_Group_create(1, &me, &self);
    ARMCI_Group_set_default(&self);
    CHECK_EQ(ARMCI_Init(), 0);
    CHECK_EQ(ARMCI_Default_Proc_Group, WORLD);
    CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_SELF), 1);
    CHECK_EQ(armci_msg_nproc(), nproc);
    ARMCI_Finalize();
    CHECK(!ARMCI_Initialized());
    ARMCI_Finalize();
    CHECK_EQ(ARMCI_Init(), 0);
    CHECK(ARMCI_Initialized());
}

/* As GA_Initialize_comm does it. */
static void it_starts_again_on_part_of_the_job(void)
{
    MPI_Comm part;
    int size;
    int world = -1;
    int sum = 1;

    ARMCI_Finalize();
    REQUIRE(MPI_Comm_split(MPI_COMM_WORLD, me % 2, -me, &part) == MPI_SUCCESS);
    REQUIRE(MPI_Comm_size(part, &size) == MPI_SUCCESS);
    CHECK_EQ(ARMCI_Init_mpi_comm(part), 1);
    CHECK_EQ(ARMCI_Init(), 0);
    CHECK_EQ(armci_msg_me(), size - 1 - me / 2);
    CHECK_EQ(relation(ARMCI_COMM_WORLD, part), MPI_CONGRUENT);
    ARMCI_Group_get_world(&world);
    CHECK_EQ(world, WORLD);
    armci_msg_igop(&sum, 1, "+");
    CHECK_EQ(sum, size);
    ARMCI_Finalize();
    REQUIRE(MPI_Comm_free(&part) == MPI_SUCCESS);
    CHECK_EQ(ARMCI_Init(), 0);
    CHECK_EQ(armci_msg_nproc(), nproc);
}

/* Most are what a program with the native ABI would pass. */
static void make_mistake(const char *name)
{
    const struct blocks blocks = allocate(sizeof(double));
    double value = 0;
    int group;

    ARMCI_Group_create(0, NULL, &group);
    if (strcmp(name, "addend") == 0) {
        ARMCI_Acc(3, &value, &value, blocks.of[me], sizeof value, me);
    } else if (strcmp(name, "update") == 0) {
        ARMCI_Rmw(0, &value, blocks.of[me], 1, me);
    } else if (strcmp(name, "operand") == 0) {
        armci_msg_gop_scope(ALL, &value, 1, "+", 4);
    } else if (strcmp(name, "scope") == 0) {
        armci_msg_gop_scope(0, &value, 1, "+", OF_DOUBLE);
    } else if (strcmp(name, "root") == 0) {
        armci_msg_bcast(&value, sizeof value, nproc);
    } else if (strcmp(name, "freed") == 0) {
        ARMCI_Group_free(&group);
        armci_msg_group_barrier(&group);
    } else if (strcmp(name, "outsider") == 0) {
        ARMCI_Group_set_default(&group);
        ARMCI_Barrier();
    }
}

int main(int argc, char **argv)
{
    /* This starts MPI too. */
    REQUIRE(ARMCI_Init_args(&argc, &argv) == 0);
    me = armci_msg_me();
    nproc = armci_msg_nproc();
    REQUIRE(nproc <= MOST_RANKS);
    tap_set_rank(me);
    if (argc > 1) {
        make_mistake(argv[1]);
    } else {
        RUN(every_rank_computes_on_the_nodes_that_it_was_given);
        run_transfers();
        run_handles();
        run_groups();
        RUN(inits_are_not_counted);
        RUN(it_starts_again_on_part_of_the_job);
    }
    ARMCI_Finalize();
    armci_msg_finalize();
    return (argc == 1 && me == 0 && tap_done() != EXIT_SUCCESS) || has_failed;
}
