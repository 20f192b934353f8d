/* Counted start and end. */
#include "access/stopwatch.h"
#include "base/system.h"
#include "boot/boot.h"
#include "boot/mpi_bridge.h"
#include "core/abi.h"
#include "core/runtime.h"
#include "core/state.h"
#include "report/report.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t references;
static bool next_init_is_excused;
static const void *default_comm;

/* So that even an error before Init ends the whole job. */
__attribute__((constructor)) static void prepare(void)
{
    larm_runtime_prepare_to_abort();
}

static void stop_locked(const char *call)
{
    const uint64_t start = larm_stopwatch_start();

    larm_runtime_quiesce(call);
    larm_stopwatch_stop(start, LARM_ACTIVITY_BARRIER, LARM_NO_PEER, 0);
    larm_report_stop();
    larm_forget_world_mutexes();
    larm_groups_stop();
    larm_runtime_stop();
    larm_mpi_at_finalize(NULL);
    references = 0;
    next_init_is_excused = false;
}

/* Programs end MPI with Inits unmatched, and the library cannot outlive it. */
void larm_core_stop(void)
{
    larm_lock(&lock);
    if (references > 0)
        stop_locked("ARMCI_Finalize");
    larm_unlock(&lock);
}

static void check_comm(const char *call, const void *comm)
{
    if (!larm_mpi_running())
        larm_fatal(call, "comm cannot be used, since MPI is not running; call MPI_Init first");
    if (larm_mpi_comm_is_null(comm))
        larm_fatal(call, "comm is MPI_COMM_NULL; only members of a communicator may call");
}

static void check_same_job(const char *call, const void *comm)
{
    int rank;
    int size;

    if (larm_topology.size == 0)
        larm_mpi_adopt_session(comm);
    check_comm(call, comm);
    larm_mpi_comm_place(comm, &rank, &size);
    if (larm_topology.size > 0 && (rank != larm_topology.rank || size != larm_topology.size))
        larm_fatal(call,
                   "comm makes this rank %d of %d, but the library is running with it as %d of %d; "
                   "call ARMCI_Finalize first",
                   rank, size, larm_topology.rank, larm_topology.size);
}

void larm_core_init(const char *call, const struct larm_abi *abi, const void *comm,
                    bool is_threaded)
{
    larm_core_refuse_rival(call, abi);
    if (comm)
        check_same_job(call, comm);
    larm_lock(&lock);
    if (references == 0) {
        larm_served_abi = *abi;
        larm_runtime_start(comm ? comm : default_comm, is_threaded);
        larm_groups_start();
        larm_report_start(call);
        if (larm_mpi_running())
            larm_mpi_at_finalize(larm_core_stop);
    }
    references += comm || !next_init_is_excused;
    next_init_is_excused = false;
    larm_unlock(&lock);
}

void larm_core_tell_thread_level(int level)
{
    larm_mpi_tell_session_level(level);
}

void larm_core_excuse_next_init(void)
{
    larm_lock(&lock);
    next_init_is_excused = true;
    larm_unlock(&lock);
}

void larm_core_finalize(void)
{
    larm_lock(&lock);
    if (references == 1)
        stop_locked("ARMCI_Finalize");
    else if (references > 1)
        references--;
    next_init_is_excused = false;
    larm_unlock(&lock);
}

void larm_core_start_mpi(int *argc, char ***argv)
{
    larm_mpi_init(argc, argv);
}

void larm_core_start_mpi_on(const char *call, const void *comm)
{
    larm_mpi_init(NULL, NULL);
    check_comm(call, comm);
    default_comm = comm;
}

void larm_core_stop_mpi(void)
{
    larm_core_stop();
    default_comm = NULL;
    larm_mpi_finalize();
}

void larm_core_abort(const char *call, const char *message, int code)
{
    larm_log(LARM_LOG_ERROR, "%s: the program ends the job with code %d%s%s", call, code,
             message ? ": " : "", message ? message : "");
    larm_terminate(code);
}

struct larm_place larm_place_before_init(void)
{
    struct larm_place place;

    if (!default_comm)
        return (struct larm_place){larm_boot_rank(), larm_boot_size()};
    larm_mpi_comm_place(default_comm, &place.rank, &place.size);
    return place;
}
