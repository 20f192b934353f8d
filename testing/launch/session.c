/* Plays one scene on a communicator from an MPI session. No scene calls MPI_Init. */
#include <armcix.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>

#include "tap.h"

/* For clang-tidy, which reads every file with the default MPI. */
#if LARM_MPI_SESSIONS

#define MAX_RANKS 8
#define MPI_OK(call) REQUIRE((call) == MPI_SUCCESS)

static MPI_Session session;
static MPI_Comm everyone;
static int rank;
static int size;

static void open_session(void)
{
    MPI_Group all;

    MPI_OK(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session));
    MPI_OK(MPI_Group_from_session_pset(session, "mpi://WORLD", &all));
    MPI_OK(MPI_Comm_create_from_group(all, "everyone", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL,
                                      &everyone));
    MPI_OK(MPI_Group_free(&all));
    MPI_OK(MPI_Comm_rank(everyone, &rank));
    MPI_OK(MPI_Comm_size(everyone, &size));
    REQUIRE(size <= MAX_RANKS);
}

static void close_session(void)
{
    int started;

    MPI_OK(MPI_Barrier(everyone));
    MPI_OK(MPI_Comm_free(&everyone));
    MPI_OK(MPI_Session_finalize(&session));
    MPI_OK(MPI_Initialized(&started));
    REQUIRE(!started);
}

/* Every member adds to a word of the last one's, and MPI counts them on the group's communicator.
 */
static void use_group(ARMCI_Group *group)
{
    const int last = ARMCI_Absolute_id(group, group->size - 1);
    void *table[MAX_RANKS];
    int one = 1;
    int members;
    int place;

    REQUIRE(ARMCI_Malloc_group(table, sizeof(int), group) == 0);
    *(int *)table[group->rank] = 0;
    armci_msg_group_barrier(group);
    ARMCI_Acc(ARMCI_ACC_INT, &one, &one, table[group->size - 1], sizeof one, last);
    armci_msg_group_barrier(group);
    REQUIRE(ARMCI_GetValueInt(table[group->size - 1], last) == group->size);
    REQUIRE(ARMCI_Free_group(table[group->rank], group) == 0);

    MPI_OK(MPI_Comm_rank(armci_group_comm(group), &place));
    MPI_OK(MPI_Allreduce(&one, &members, 1, MPI_INT, MPI_SUM, armci_group_comm(group)));
    REQUIRE(place == group->rank && members == group->size);
}

/* Leaves two groups for ARMCI_Finalize to free. */
static void use_groups(void)
{
    ARMCI_Group world;
    ARMCI_Group copy;
    ARMCI_Group half;
    ARMCI_Group single;
    int first = 0;

    ARMCI_Group_get_world(&world);
    use_group(&world);
    ARMCIX_Group_dup(&world, &copy);
    use_group(&copy);
    ARMCIX_Group_split(&copy, world.rank % 2, -world.rank, &half);
    use_group(&half);
    ARMCI_Group_create_child(1, &first, &single, &half);
    if (half.rank == 0)
        use_group(&single);
    else
        REQUIRE(armci_group_comm(&single) == MPI_COMM_NULL);
    ARMCI_Group_free(&half);
}

static void works(void)
{
    const char *path = getenv("TEST_PATH");
    MPI_Comm part;

    REQUIRE(ARMCI_Init_mpi_comm(everyone) == 1 && ARMCI_Init() == 0);
    REQUIRE(armci_msg_me() == rank && armci_msg_nproc() == size);
    REQUIRE(path && strcmp(ARMCIX_Path((rank + size / 2) % size), path) == 0);
    use_groups();
    REQUIRE(ARMCI_Finalize() == 0 && !ARMCI_Initialized());

    /* Two jobs at once, numbered backwards, whose communicators do not outlive Init. */
    MPI_OK(MPI_Comm_split(everyone, rank % 2, -rank, &part));
    REQUIRE(ARMCI_Init_thread_comm(MPI_THREAD_SINGLE, part) == 0);
    MPI_OK(MPI_Comm_free(&part));
    REQUIRE(armci_msg_me() == (size - 1 - rank) / 2);
    use_groups();
    armci_msg_finalize();
    REQUIRE(!ARMCI_Initialized());
}

/* Rank 1 comes only once rank 0, which is waiting for it in ARMCI, has let MPI take its message. */
static void send_during(void (*meet)(void))
{
    static char message[1 << 20];
    const bool receives = rank == 0;
    MPI_Request request;

    memset(message, rank, sizeof message);
    if (receives)
        MPI_OK(MPI_Irecv(message, sizeof message, MPI_CHAR, 1, 0, everyone, &request));
    if (rank == 1)
        MPI_OK(MPI_Ssend(message, sizeof message, MPI_CHAR, 0, 0, everyone));
    meet();
    if (receives) {
        MPI_OK(MPI_Wait(&request, MPI_STATUS_IGNORE));
        REQUIRE(message[sizeof message - 1] == 1);
    }
}

static void notify(void)
{
    if (rank == 1)
        armci_notify(0);
    if (rank == 0)
        armci_notify_wait(1, NULL);
}

static void finalize(void)
{
    REQUIRE(ARMCI_Finalize() == 0);
}

static void lets_mpi_advance(void)
{
    REQUIRE(ARMCI_Init_mpi_comm(everyone) == 1);
    send_during(ARMCI_Barrier);
#ifdef MPICH_VERSION /* which tells its thread level */
    send_during(notify);
#endif
    send_during(finalize);
    REQUIRE(ARMCI_Init_thread_comm(MPI_THREAD_SINGLE, everyone) == 0);
    send_during(notify);
    finalize();
}

/* Makes the file TEST_ABORTED, since a launcher may also end the job for a rank's exit status. */
int MPI_Abort(MPI_Comm comm, int code)
{
    const char *witness = getenv("TEST_ABORTED");

    REQUIRE(!witness || creat(witness, 0600) >= 0);
    return PMPI_Abort(comm, code);
}

/* The others never enter ARMCI again. */
static void fails(void)
{
    REQUIRE(ARMCI_Init_thread_comm(MPI_THREAD_SINGLE, everyone) == 0);
    if (rank == size - 1)
        ARMCI_Fence(size);
    MPI_OK(MPI_Barrier(everyone));
}

static void is_alone(void)
{
    MPI_Comm own;

    MPI_OK(MPI_Comm_split(everyone, rank, 0, &own));
    REQUIRE(ARMCI_Init_mpi_comm(own) == 1 && armci_msg_nproc() == 1);
    use_groups();
    finalize();
    MPI_OK(MPI_Comm_free(&own));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        {"works", works}, {"progress", lets_mpi_advance}, {"fails", fails}, {"alone", is_alone}};

    REQUIRE(argc == 2);
    for (size_t i = 0; i < COUNT_OF(scenes); i++) {
        if (strcmp(argv[1], scenes[i].name) == 0) {
            open_session();
            scenes[i].play();
            close_session();
            return EXIT_SUCCESS;
        }
    }
    return EXIT_FAILURE;
}

#endif
