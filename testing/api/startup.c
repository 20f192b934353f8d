/* startup NAME: the ways in which programs start and end the library, each in a fresh job. */
#include <stdio.h>

#include "support/common.h"
#include "support/process.h"

static void check_job_works(void)
{
    me = armci_msg_me();
    nproc = armci_msg_nproc();

    void **blocks = allocate(sizeof(int));

    ARMCI_PutValueInt(me + 1, blocks[rank_after(1)], rank_after(1));
    ARMCI_Barrier();
    CHECK_EQ(*(int *)blocks[me], rank_after(-1) + 1);
    release(blocks);
}

/* As NWChem does it, with its memory arena taken first and a counter that is never freed. */
static void as_nwchem(void)
{
    char *arena = ARMCI_Malloc_local(MIB);
    char *arguments[] = {"program", NULL};

    REQUIRE(arena);
    fill(arena, MIB, 1);
    ARMCI_Set_shm_limit(1);
    CHECK_EQ(ARMCI_Initialized(), 0);
    CHECK_EQ(ARMCI_Finalize(), 0);
    CHECK_EQ(ARMCI_Init_args(&(int){1}, &(char **){arguments}), 0);
    check_job_works();

    void **blocks = allocate(MIB);

    CHECK_EQ(ARMCI_Init_args(NULL, NULL), 0);
    ARMCI_Put(arena, blocks[rank_after(1)], MIB, rank_after(1));
    CHECK_EQ(ARMCI_Finalize(), 0);
    memset(arena, 0, MIB);
    ARMCI_Get(blocks[rank_after(1)], arena, MIB, rank_after(1));
    CHECK_EQ(ARMCI_Finalize(), 0);
    CHECK_EQ(ARMCI_Initialized(), 0);
    CHECK(is_filled(arena, MIB, 1));
    CHECK_EQ(ARMCI_Free_local(arena), 0);
    free(blocks);
}

static void through_the_message_layer(void)
{
    const char *layout = getenv("TEST_LAYOUT");

    armci_msg_init(NULL, NULL);
    me = armci_msg_me();
    CHECK_EQ(armci_msg_nproc(), layout ? strlen(layout) : 1);
#if LONGARM_HAVE_MPI
    int answer = -1;

    CHECK(MPI_Comm_rank(MPI_COMM_WORLD, &answer) == MPI_SUCCESS && answer == me);
#endif
    REQUIRE(ARMCI_Init() == 0);
    CHECK_EQ(armci_msg_me(), me);
    check_job_works();
    CHECK_EQ(ARMCI_Finalize(), 0);
#if LONGARM_HAVE_MPI
    CHECK(MPI_Finalized(&answer) == MPI_SUCCESS && !answer);
#endif
    armci_msg_finalize();
#if LONGARM_HAVE_MPI
    CHECK(MPI_Finalized(&answer) == MPI_SUCCESS && answer);
#endif
}

#if LONGARM_HAVE_MPI
static void mpi_after_armci(void)
{
    int started = 1;

    REQUIRE(ARMCI_Init() == 0);
    CHECK(MPI_Initialized(&started) == MPI_SUCCESS && !started);
    check_job_works();
    CHECK_EQ(ARMCI_Finalize(), 0);
    REQUIRE(MPI_Init(NULL, NULL) == MPI_SUCCESS && ARMCI_Init() == 0);
    check_job_works();
    CHECK_EQ(ARMCI_Finalize(), 0);
    CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
}

static void ended_by_mpi_finalize(void)
{
    REQUIRE(MPI_Init(NULL, NULL) == MPI_SUCCESS);
    CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_WORLD), 1);
    check_job_works();
    free(allocate(64));
    CHECK_EQ(MPI_Finalize(), MPI_SUCCESS);
    CHECK_EQ(ARMCI_Initialized(), 0);
    CHECK_EQ(ARMCI_Finalize(), 0);
}

static void messages_on_a_communicator(void)
{
    MPI_Comm reversed;
    int rank;

    REQUIRE(MPI_Init(NULL, NULL) == MPI_SUCCESS);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &reversed);
    armci_msg_init_comm(reversed);
    CHECK_EQ(armci_msg_me(), armci_msg_nproc() - 1 - rank);
    CHECK_EQ(ARMCI_Init_mpi_comm(reversed), 1);
    check_job_works();
    CHECK_EQ(me, nproc - 1 - rank);
    CHECK_EQ(ARMCI_Finalize(), 0);
    MPI_Comm_free(&reversed);
    armci_msg_finalize();
    CHECK(MPI_Finalized(&rank) == MPI_SUCCESS && rank);
}
#endif

/* Run with no launcher, whose client library has a thread and a socket of its own. */
static void with_no_thread_of_its_own(void)
{
    const long threads = running_threads();

    REQUIRE(ARMCI_Init() == 0);
    check_job_works();
    CHECK_EQ(running_threads(), threads);
    CHECK_EQ(ARMCI_Finalize(), 0);
}

/* Run with a short ARMCI_STALL_TIME. */
static void with_a_long_stall(void)
{
    REQUIRE(ARMCI_Init() == 0);
    if (armci_msg_me() == armci_msg_nproc() - 1)
        sleep_ms(1500);
    ARMCI_Barrier();
    check_job_works();
    CHECK_EQ(ARMCI_Finalize(), 0);
}

static void with_a_long_wait_for_a_word(void)
{
    REQUIRE(ARMCI_Init() == 0);
    me = armci_msg_me();
    nproc = armci_msg_nproc();

    void **blocks = allocate(sizeof(long));

    if (me == nproc - 1) {
        sleep_ms(800);
        ARMCIX_Atomic(ARMCIX_OP_SET, ARMCI_ACC_LNG, blocks[0], 9, 0, 0);
    }
    if (me == 0)
        CHECK_EQ(ARMCIX_Wait_until(ARMCI_ACC_LNG, blocks[0], ARMCIX_CMP_GE, 7), 9);
    release(blocks);
    CHECK_EQ(ARMCI_Finalize(), 0);
}

static const struct test_case ways[] = {
#if LONGARM_HAVE_MPI
    CASE(mpi_after_armci, 0),
    CASE(ended_by_mpi_finalize, 0),
    CASE(messages_on_a_communicator, 0),
#endif
    CASE(as_nwchem, 0),
    CASE(through_the_message_layer, 0),
    CASE(with_no_thread_of_its_own, 0),
    CASE(with_a_long_wait_for_a_word, 0),
    CASE(with_a_long_stall, 0)};

int main(int argc, char **argv)
{
    for (size_t i = 0; argc == 2 && i < COUNT_OF(ways); i++) {
        if (strcmp(argv[1], ways[i].name) == 0) {
            ways[i].run();
            return tap_take_tally().failures == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
        }
    }
    fprintf(stderr, "usage: startup NAME\n");
    return EXIT_FAILURE;
}
