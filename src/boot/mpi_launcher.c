/* Joining through MPI, and the communicators that derive from the job's. */
#include <stdlib.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/system.h"
#include "boot/environment.h"
#include "boot/launcher.h"
#include "boot/mpi_bridge.h"
#include "boot/mpi_calls.h"

/* What every MPI allows. */
#define LEAST_TAG_BOUND 32767

/* Written only by join and leave, while no other thread is in the library. */
static struct {
    bool joined;
    MPI_Comm comm;                  /* private, so that our traffic never meets the program's */
    MPI_Comm host;                  /* MPI_COMM_NULL in a job of one rank */
    MPI_Errhandler program_handler; /* for the communicators that we hand out */
    struct larm_place place;
} job;

/* Where to probe so that MPI advances, or MPI_COMM_NULL. */
static MPI_Comm idle_comm(void)
{
    if (job.joined)
        return job.comm;
    return larm_mpi_in_session() ? MPI_COMM_NULL : MPI_COMM_SELF;
}

static void duplicate(MPI_Comm comm, MPI_Comm *copy)
{
    MPI_Request request;

    LARM_MPI(MPI_Comm_idup, comm, copy, &request);
    larm_mpi_await("MPI_Comm_idup", &request, idle_comm());
}

void larm_mpi_comm_place(const void *comm, int *rank, int *size)
{
    int is_inter;

    if (!larm_mpi_running())
        larm_fatal("MPI_Comm_rank", "comm was given, but MPI is not running; call MPI_Init first");
    MPI_Comm given = *(const MPI_Comm *)comm;
    if (given == MPI_COMM_NULL)
        larm_fatal("MPI_Comm_rank",
                   "comm is MPI_COMM_NULL; only a communicator's members may pass it to ARMCI");
    LARM_MPI(MPI_Comm_test_inter, given, &is_inter);
    if (is_inter)
        larm_fatal("MPI_Comm_rank",
                   "comm is an intercommunicator; pass the result of MPI_Intercomm_merge");
    LARM_MPI(MPI_Comm_rank, given, rank);
    LARM_MPI(MPI_Comm_size, given, size);
}

/* Under a launcher that it cannot talk to, MPI silently makes each process a job of its own. */
static void check_launcher_suits_mpi(void)
{
    const struct larm_launch_trace trace = larm_launch_trace();
    /* PMIx's variables give no size, but one rank that knows is enough to end the job. */
    const int pmix_rank = larm_environment_count("PMIX_RANK", 0);

    if (job.place.size > 1 || (trace.size <= 1 && pmix_rank == 0) || larm_mpi_count_processes() > 1)
        return;
    larm_log_set_rank(trace.size > 1 ? trace.rank : pmix_rank);
    larm_fatal("ARMCI_Init",
               "the launcher started several processes, but MPI sees only one; use the launcher of "
               "the program's MPI (" LARM_MPI_ORIGIN ") or srun with the --mpi that suits it, or "
               "unset %s if separate jobs are meant",
               trace.size > 1 ? trace.variable : "PMIX_RANK");
}

static struct larm_place join(const void *comm)
{
    MPI_Comm given = comm ? *(const MPI_Comm *)comm : MPI_COMM_WORLD;

    larm_mpi_comm_place(&given, &job.place.rank, &job.place.size);
    check_launcher_suits_mpi();
    larm_log_set_rank(job.place.rank);
    duplicate(given, &job.comm);
    LARM_MPI(MPI_Comm_get_errhandler, job.comm, &job.program_handler);
    LARM_MPI(MPI_Comm_set_errhandler, job.comm, MPI_ERRORS_RETURN);
    larm_mpi_excuse_threads();
    job.host = MPI_COMM_NULL;
    job.joined = true;
    return job.place;
}

static void leave(void)
{
    job.joined = false;
    if (!larm_mpi_running())
        return;
    LARM_MPI(MPI_Errhandler_free, &job.program_handler);
    larm_mpi_comm_free(&job.host);
    LARM_MPI(MPI_Comm_free, &job.comm);
    larm_mpi_leave_session();
}

/* MPI has no way to ask this without blocking, but every rank has just been seen to arrive. */
static struct larm_rank_list find_host(void)
{
    struct larm_rank_list host;
    MPI_Group everyone;
    MPI_Group here;

    LARM_MPI(MPI_Comm_split_type, job.comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &job.host);
    LARM_MPI(MPI_Comm_size, job.host, &host.count);
    LARM_MPI(MPI_Comm_rank, job.host, &host.place);
    int *places = larm_calloc((size_t)host.count, sizeof *places);

    for (int place = 0; place < host.count; place++)
        places[place] = place;
    host.ranks = larm_calloc((size_t)host.count, sizeof *host.ranks);
    LARM_MPI(MPI_Comm_group, job.comm, &everyone);
    LARM_MPI(MPI_Comm_group, job.host, &here);
    LARM_MPI(MPI_Group_translate_ranks, here, host.count, places, everyone, host.ranks);
    LARM_MPI(MPI_Group_free, &here);
    LARM_MPI(MPI_Group_free, &everyone);
    free(places);
    return host;
}

static void exchange_on_host(const struct larm_rank_list *host, const void *mine, void *all,
                             size_t bytes)
{
    MPI_Request request;

    (void)host;
    LARM_MPI(MPI_Iallgather, mine, (int)bytes, MPI_BYTE, all, (int)bytes, MPI_BYTE, job.host,
             &request);
    larm_mpi_await("MPI_Iallgather", &request, job.comm);
}

static void find_leaders(const struct larm_rank_list *node, int *leader_of)
{
    larm_mpi_find_leaders(job.comm, job.place.size, node, leader_of);
}

static void exchange_among_leaders(const struct larm_rank_list *leaders, const void *mine,
                                   void *all, size_t bytes)
{
    if (!larm_mpi_running())
        larm_fatal("MPI_Isend", "MPI has ended; call ARMCI_Finalize before MPI_Finalize");
    if (leaders->count > 0)
        larm_mpi_gather(job.comm, leaders, mine, all, bytes);
}

const struct larm_launcher *larm_mpi_launcher(void)
{
    static const struct larm_launcher launcher = {.name = "MPI",
                                                  .join = join,
                                                  .leave = leave,
                                                  .find_host = find_host,
                                                  .exchange_on_host = exchange_on_host,
                                                  .find_leaders = find_leaders,
                                                  .exchange_among_leaders = exchange_among_leaders};

    return larm_mpi_running() ? &launcher : NULL;
}

uint64_t larm_mpi_progress(bool in_collective)
{
    if (!larm_mpi_may_enter(in_collective) || idle_comm() == MPI_COMM_NULL)
        return LARM_NEVER;
    return larm_mpi_probe_while_busy(idle_comm());
}

void larm_mpi_abort(int status)
{
    if (!larm_mpi_in_session())
        larm_mpi_abort_world(status);
    else if (job.joined && job.place.size > 1 && larm_mpi_may_enter(false))
        LARM_MPI(MPI_Abort, job.comm, status);
}

void larm_mpi_comm_null(void *comm)
{
    *(MPI_Comm *)comm = MPI_COMM_NULL;
}

bool larm_mpi_comm_is_null(const void *comm)
{
    return *(const MPI_Comm *)comm == MPI_COMM_NULL;
}

static bool is_whole_job(const int *ranks, int count)
{
    for (int i = 0; i < count; i++)
        if (ranks[i] != i)
            return false;
    return count == job.place.size;
}

/* MPI tells concurrent creations apart by their tags. */
static int tag_for(uint64_t context)
{
    int *highest;
    int found;

    if (larm_mpi_in_session())
        return (int)(context % LEAST_TAG_BOUND);
    LARM_MPI(MPI_Comm_get_attr, MPI_COMM_WORLD, MPI_TAG_UB, &highest, &found);
    return (int)(context % (uint64_t)*highest);
}

static void create_for_subset(const int *ranks, int count, uint64_t context, MPI_Comm *comm)
{
    MPI_Group everyone;
    MPI_Group members;

    LARM_MPI(MPI_Comm_group, job.comm, &everyone);
    LARM_MPI(MPI_Group_incl, everyone, count, ranks, &members);
    LARM_MPI(MPI_Comm_create_group, job.comm, members, tag_for(context), comm);
    LARM_MPI(MPI_Group_free, &members);
    LARM_MPI(MPI_Group_free, &everyone);
}

void larm_mpi_comm_create(const int *ranks, int count, bool is_child_of_world, uint64_t context,
                          void *comm)
{
    MPI_Comm *created = comm;

    *created = MPI_COMM_NULL;
    if (!job.joined || !larm_mpi_running())
        return;
    if (is_child_of_world && is_whole_job(ranks, count))
        duplicate(job.comm, created);
    else
        create_for_subset(ranks, count, context, created);
    if (*created != MPI_COMM_NULL)
        LARM_MPI(MPI_Comm_set_errhandler, *created, job.program_handler);
}

void larm_mpi_comm_free(void *comm)
{
    MPI_Comm *owned = comm;

    if (*owned != MPI_COMM_NULL && larm_mpi_running())
        LARM_MPI(MPI_Comm_free, owned);
    *owned = MPI_COMM_NULL;
}
