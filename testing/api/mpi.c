/* Living beside MPI: communicators of groups, and jobs on parts of MPI_COMM_WORLD. */
#include "support/round.h"

static void groups_have_communicators(void)
{
    ARMCI_Group groups[] = {world_group(), ring_group(-1, -2, (nproc + 1) / 2)};

    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        int rank = -1;
        int size = 0;

        CHECK(armci_group_comm(&groups[i]) == groups[i].comm);
        if (rank_in(&groups[i]) < 0) {
            CHECK(groups[i].comm == MPI_COMM_NULL);
            continue;
        }
        MPI_Comm_rank(groups[i].comm, &rank);
        CHECK_EQ(rank, rank_in(&groups[i]));
        MPI_Allreduce(&(int){1}, &size, 1, MPI_INT, MPI_SUM, groups[i].comm);
        CHECK_EQ(size, size_of(&groups[i]));
    }
    ARMCI_Group_free(&groups[1]);
}

static void the_library_sends_nothing_on_them(void)
{
    ARMCI_Group world = world_group();
    MPI_Request request;
    int token = -1;
    int done = 1;

    MPI_Irecv(&token, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world.comm, &request);

    ARMCI_Group group = ring_group(-1, -1, nproc > 1 ? nproc - 1 : 1);

    release(allocate(8));
    ARMCI_Group_free(&group);
    MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    CHECK(!done);
    ARMCI_Barrier();
    MPI_Send(&me, 1, MPI_INT, rank_after(1), 0, world.comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK_EQ(token, rank_after(-1));
}

/* The receiver's MPI must run for the send to end, and the receiver is in our barrier. */
static void a_waiting_rank_lets_mpi_progress(void)
{
    void *buffer = zeroed(MIB, 1);
    MPI_Request request = MPI_REQUEST_NULL;

    if (me == 0)
        MPI_Irecv(buffer, MIB, MPI_BYTE, nproc - 1, 0, MPI_COMM_WORLD, &request);
    ARMCI_Barrier();
    if (me == nproc - 1) {
        fill(buffer, MIB, 1);
        sleep_ms(10);
        MPI_Ssend(buffer, MIB, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
    }
    ARMCI_Barrier();
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    if (me == 0)
        CHECK(is_filled(buffer, MIB, 1));
    free(buffer);
}

static void run_a_job_on(MPI_Comm comm, int cycle)
{
    const int world_rank = me;
    const int world_size = nproc;

    if (cycle % 2) {
        /* As GA_Initialize_comm does, with two inits and one Finalize. */
        CHECK_EQ(ARMCI_Init_mpi_comm(comm), 1);
        CHECK_EQ(ARMCI_Init(), 0);
    } else {
        CHECK_EQ(ARMCI_Init_thread_comm(MPI_THREAD_SINGLE, comm), 0);
    }
    MPI_Comm_rank(comm, &me);
    MPI_Comm_size(comm, &nproc);
    CHECK_EQ(armci_msg_me(), me);
    CHECK_EQ(armci_msg_nproc(), nproc);

    ARMCI_Group world = world_group();

    run_round(&world, (struct round){(uint64_t)cycle, (size_t)4 * KIB, 4, 30, 1});
    CHECK_EQ(ARMCI_Finalize(), 0);
    CHECK_EQ(ARMCI_Initialized(), 0);
    me = world_rank;
    nproc = world_size;
}

/* In each cycle some ranks stay out, and the rest form up to two jobs at once, in a new order. */
static void jobs_on_changing_subsets(void)
{
    uint64_t state = tap_seed() + (uint64_t)me * 1000;

    REQUIRE(ARMCI_Finalize() == 0);
    for (int cycle = 0; cycle < 2 + scaled(18); cycle++) {
        const bool stays_out = nproc > 1 && cycle % nproc == me;
        const int color = stays_out ? MPI_UNDEFINED : cycle % 3 == 2 && one_in(&state, 2);
        MPI_Comm comm;

        MPI_Comm_split(MPI_COMM_WORLD, color, (int)random_below(&state, 100), &comm);
        if (!stays_out) {
            run_a_job_on(comm, cycle);
            MPI_Comm_free(&comm);
        }
    }
    REQUIRE(ARMCI_Init() == 0);
    CHECK_EQ(armci_msg_nproc(), nproc);
}

/* The suite's own Init is outstanding throughout, so no Finalize here may stop the library. */
static void only_a_plain_init_right_after_goes_uncounted(void)
{
    /* A program that has started ARMCI on a communicator, and then Global Arrays on it. */
    CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_WORLD), 1);
    CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_WORLD), 1);
    CHECK_EQ(ARMCI_Init(), 0);
    CHECK(ARMCI_Finalize() == 0 && ARMCI_Finalize() == 0);
    REQUIRE(ARMCI_Initialized());

    CHECK(ARMCI_Init_mpi_comm(MPI_COMM_WORLD) == 1 && ARMCI_Finalize() == 0);
    CHECK(ARMCI_Init() == 0 && ARMCI_Finalize() == 0);
    REQUIRE(ARMCI_Initialized());

    CHECK(ARMCI_Finalize() == 0 && !ARMCI_Initialized());
    REQUIRE(ARMCI_Init() == 0);
}

FAMILY(mpi, CASE(groups_have_communicators, WITH_MPI),
       CASE(the_library_sends_nothing_on_them, WITH_MPI),
       CASE(a_waiting_rank_lets_mpi_progress, WITH_MPI | TWO_RANKS),
       CASE(jobs_on_changing_subsets, WITH_MPI),
       CASE(only_a_plain_init_right_after_goes_uncounted, WITH_MPI));
