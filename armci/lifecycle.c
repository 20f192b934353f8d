#include "lifecycle.h"

#include "base/system.h"
#include "boot/boot.h"
#include "boot/mpi_bridge.h"
#include "core/runtime.h"
#include "group.h"
#include "mutex.h"
#include "report/report.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static size_t references;
static bool next_init_is_excused;
static bool has_default_comm;
static armci_comm_t default_comm;

/* So that even an error before Init ends the whole job. */
__attribute__((constructor)) static void prepare(void)
{
    larm_runtime_prepare_to_abort();
}

static void stop_locked(const char *call)
{
    larm_runtime_quiesce(call);
    larm_profiling = false;
    larm_report();
    larm_forget_world_mutexes();
    larm_groups_stop();
    larm_runtime_stop();
    references = 0;
    next_init_is_excused = false;
}

/* Programs end MPI with Inits unmatched, and the library cannot outlive it. */
static void stop_if_running(void)
{
    larm_lock(&lock);
    if (references > 0)
        stop_locked("ARMCI_Finalize");
    larm_unlock(&lock);
}

void larm_initialize(const armci_comm_t *comm)
{
    larm_lock(&lock);
    if (references == 0) {
        larm_runtime_start(!comm && has_default_comm ? &default_comm : comm);
        larm_groups_start();
        if (larm_mpi_running())
            larm_mpi_at_finalize(stop_if_running);
    }
    references += comm || !next_init_is_excused;
    next_init_is_excused = false;
    larm_unlock(&lock);
}

void larm_excuse_next_init(void)
{
    larm_lock(&lock);
    next_init_is_excused = true;
    larm_unlock(&lock);
}

void larm_set_default_comm(const armci_comm_t *comm)
{
    default_comm = *comm;
    has_default_comm = true;
}

int PARMCI_Init(void)
{
    larm_initialize(NULL);
    return 0;
}
LARM_PROFILED(ARMCI_Init);

int PARMCI_Init_args(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    larm_initialize(NULL);
    return 0;
}
LARM_PROFILED(ARMCI_Init_args);

void larm_check_thread_level(const char *call, int level)
{
    /* MPI_THREAD_SINGLE to MPI_THREAD_MULTIPLE, in Open MPI and MPICH alike. */
    larm_check_range(call, "level", level, 0, 3);
}

/* Every level is provided. */
int PARMCI_Init_thread(int level)
{
    larm_check_thread_level("ARMCI_Init_thread", level);
    larm_initialize(NULL);
    return 0;
}
LARM_PROFILED(ARMCI_Init_thread);

int PARMCI_Initialized(void)
{
    return larm_topology.size > 0;
}
LARM_PROFILED(ARMCI_Initialized);

int PARMCI_Finalize(void)
{
    larm_lock(&lock);
    if (references == 1)
        stop_locked("ARMCI_Finalize");
    else if (references > 1)
        references--;
    next_init_is_excused = false;
    larm_unlock(&lock);
    return 0;
}
LARM_PROFILED(ARMCI_Finalize);

/* Nothing of the library's outlives its process, so there is nothing to remove. */
void ARMCI_Cleanup(void)
{
}

void ARMCI_Error(const char *message, int code)
{
    larm_log(LARM_LOG_ERROR, "ARMCI_Error: the program ends the job with code %d: %s", code,
             message ? message : "");
    larm_terminate(code);
}

void armci_msg_abort(int code)
{
    larm_log(LARM_LOG_ERROR, "armci_msg_abort: the program ends the job with code %d", code);
    larm_terminate(code);
}

void armci_msg_init(int *argc, char ***argv)
{
    larm_mpi_init(argc, argv);
}

void armci_msg_finalize(void)
{
    stop_if_running();
    has_default_comm = false;
    larm_mpi_finalize();
}

static void find_place(int *rank, int *size)
{
    if (larm_topology.size > 0) {
        *rank = larm_topology.rank;
        *size = larm_topology.size;
    } else if (has_default_comm) {
        larm_mpi_comm_place(&default_comm, rank, size);
    } else {
        *rank = larm_boot_rank();
        *size = larm_boot_size();
    }
}

int armci_msg_me(void)
{
    int rank;
    int size;

    find_place(&rank, &size);
    return rank;
}

int armci_msg_nproc(void)
{
    int rank;
    int size;

    find_place(&rank, &size);
    return size;
}
