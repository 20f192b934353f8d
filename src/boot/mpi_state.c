/* MPI as a whole: whether it runs, which one it is, and who may enter it. */
#include <stdatomic.h>
#include <string.h>
#include <unistd.h>

#include "base/log.h"
#include "base/standard_fds.h"
#include "base/system.h"
#include "base/threads.h"
#include "boot/launcher.h"
#include "boot/mpi_bridge.h"
#include "boot/mpi_calls.h"

#ifdef OPEN_MPI
#define BUILT_FOR_OPEN_MPI true
#else
#define BUILT_FOR_OPEN_MPI false
#endif

/* MPICH's MPI_MAX_LIBRARY_VERSION_STRING, which is the longest. The MPI that answers may be it. */
#define VERSION_CAPACITY 8192

#define LEVEL_UNKNOWN (-1)

static struct larm_place world;
/* Release: whoever sees this set may read world. */
static atomic_bool world_known;
/* Relaxed: it changes only in start and stop, while no other thread is in the library. */
static atomic_bool in_session;
/* Written only in Init, and of no meaning unless in_session is set. */
static struct {
    pthread_t thread; /* which called Init, and so may call MPI at every level */
    int level;        /* or LEVEL_UNKNOWN */
} session;
static bool was_started_by_us;
static _Thread_local bool is_kept_out;

void larm_mpi_check(const char *call, int code)
{
    char text[MPI_MAX_ERROR_STRING];
    int length;

    if (code == MPI_SUCCESS)
        return;
    larm_fatal(call, "%s; look for messages from MPI or from a rank that has ended",
               MPI_Error_string(code, text, &length) == MPI_SUCCESS ? text : "unknown error");
}

/*
 * A prebuilt client can bring another MPI past the link-time guard. Handles from the wrong mpi.h
 * would crash it, so only calls that take none may come before this test.
 */
static bool is_our_mpi(char version[VERSION_CAPACITY])
{
    int length;

    LARM_MPI(MPI_Get_library_version, version, &length);
    version[strcspn(version, ",\n")] = '\0';
    return (strstr(version, "Open MPI") || strstr(version, "Spectrum")) == BUILT_FOR_OPEN_MPI;
}

static void check_mpi_is_ours(void)
{
    char version[VERSION_CAPACITY];

    if (!is_our_mpi(version))
        larm_fatal(
            "ARMCI_Init",
            "the program uses \"%.80s\", but Longarm was built for another MPI (" LARM_MPI_ORIGIN
            "); configure Longarm with --with-mpi naming the program's mpicc",
            version);
}

static void meet_mpi(void)
{
    check_mpi_is_ours();
    LARM_MPI(MPI_Comm_rank, MPI_COMM_WORLD, &world.rank);
    LARM_MPI(MPI_Comm_size, MPI_COMM_WORLD, &world.size);
    atomic_store_explicit(&world_known, true, memory_order_release);
}

static bool has_ended(void)
{
    int ended;

    LARM_MPI(MPI_Finalized, &ended);
    return ended;
}

static bool is_active(void)
{
    int started;

    LARM_MPI(MPI_Initialized, &started);
    return started && !has_ended();
}

static bool has_world(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    if (!is_active())
        return false;
    larm_check("pthread_once", pthread_once(&once, meet_mpi));
    return true;
}

bool larm_mpi_in_session(void)
{
    return atomic_load_explicit(&in_session, memory_order_relaxed);
}

bool larm_mpi_running(void)
{
    return has_world() || larm_mpi_in_session();
}

void larm_mpi_adopt_session(const void *comm)
{
    MPI_Comm given = *(const MPI_Comm *)comm;
    int level;

    if (given == MPI_COMM_NULL || given == MPI_COMM_WORLD || given == MPI_COMM_SELF ||
        !LARM_MPI_SESSIONS || has_world() || has_ended())
        return;
    check_mpi_is_ours();
    /* A communicator does not tell its session's level. MPICH answers for the whole process, but
     * Open MPI says MPI_THREAD_SINGLE whatever it has granted. */
    LARM_MPI(MPI_Query_thread, &level);
    session.level = level == MPI_THREAD_MULTIPLE ? level : LEVEL_UNKNOWN;
    session.thread = pthread_self();
    atomic_store_explicit(&in_session, true, memory_order_relaxed);
}

void larm_mpi_tell_session_level(int level)
{
    if (larm_mpi_in_session() && session.level == LEVEL_UNKNOWN)
        session.level = level;
}

void larm_mpi_leave_session(void)
{
    atomic_store_explicit(&in_session, false, memory_order_relaxed);
}

bool larm_mpi_world(struct larm_place *place)
{
    if (!has_world() && !atomic_load_explicit(&world_known, memory_order_acquire))
        return false;
    *place = world;
    return true;
}

int larm_mpi_count_processes(void)
{
    int count = world.size;

#if LARM_MPI_SESSIONS
    if (larm_mpi_in_session()) {
        MPI_Session own;
        MPI_Group everyone;

        LARM_MPI(MPI_Session_init, MPI_INFO_NULL, MPI_ERRORS_RETURN, &own);
        LARM_MPI(MPI_Group_from_session_pset, own, "mpi://WORLD", &everyone);
        LARM_MPI(MPI_Group_size, everyone, &count);
        LARM_MPI(MPI_Group_free, &everyone);
        LARM_MPI(MPI_Session_finalize, &own);
    }
#endif
    return count;
}

static void start_mpi(int *argc, char ***argv)
{
    const struct larm_thread_list programs_threads = larm_threads_list();

    LARM_MPI(MPI_Init, argc, argv);
    larm_threads_excuse_all_but(&programs_threads);
    was_started_by_us = true;
}

/* A thread level says that the program has no threads only if the program chose it. */
void larm_mpi_excuse_threads(void)
{
    int level;

    if (was_started_by_us || larm_mpi_in_session())
        return;
    LARM_MPI(MPI_Query_thread, &level);
    if (level == MPI_THREAD_SINGLE)
        larm_threads_excuse_all_but(&(struct larm_thread_list){.is_complete = true});
}

void larm_mpi_init(int *argc, char ***argv)
{
    if (has_ended())
        larm_fatal("armci_msg_init", "MPI has ended, and cannot start twice; call "
                                     "armci_msg_finalize or MPI_Finalize only at the very end");
    larm_standard_fds_hold();
    if (!is_active())
        start_mpi(argc, argv);
    larm_standard_fds_release();
    /* Notes the world while it can be asked. */
    has_world();
}

void larm_mpi_finalize(void)
{
    if (has_world())
        larm_mpi_check("MPI_Finalize", MPI_Finalize());
}

/* Used only in start and stop, and as MPI or this code comes to its end. */
static struct {
    void (*callback)(void); /* NULL while the library is stopped */
    int key;                /* of our attribute of MPI_COMM_SELF */
    pid_t owner;            /* the process that has that attribute, or 0 */
} at_finalize;

static int on_self_deleted(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    at_finalize.owner = 0;
    if (at_finalize.callback)
        at_finalize.callback();
    return MPI_Comm_free_keyval(&at_finalize.key);
}

/* MPI_Finalize begins by deleting the attributes of MPI_COMM_SELF. */
void larm_mpi_at_finalize(void (*callback)(void))
{
    at_finalize.callback = callback;
    if (!callback || at_finalize.owner != 0 || !has_world())
        return;
    LARM_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_self_deleted, &at_finalize.key,
             NULL);
    LARM_MPI(MPI_Comm_set_attr, MPI_COMM_SELF, at_finalize.key, NULL);
    at_finalize.owner = getpid();
}

/*
 * MPI must not call a plug-in that has been unloaded. ARMCI_Finalize cannot delete the attribute
 * itself: the program may call it from another attribute's callback, and deleting one while
 * MPI_Finalize goes through them crashes MPICH and has Open MPI skip the rest.
 */
__attribute__((destructor)) static void withdraw_from_mpi(void)
{
    if (at_finalize.owner == getpid() && !at_finalize.callback && is_active())
        LARM_MPI(MPI_Comm_delete_attr, MPI_COMM_SELF, at_finalize.key);
}

static bool is_main_thread(void)
{
    int is_main;

    if (larm_mpi_in_session())
        return pthread_equal(session.thread, pthread_self());
    LARM_MPI(MPI_Is_thread_main, &is_main);
    return is_main;
}

static bool thread_level_allows(bool in_collective)
{
    int level = session.level;

    if (!larm_mpi_in_session())
        LARM_MPI(MPI_Query_thread, &level);
    switch (level) {
    case MPI_THREAD_MULTIPLE:
        return true;
    /* Only a collective call tells us that no other thread is inside MPI. */
    case MPI_THREAD_SERIALIZED:
        return in_collective;
    case LEVEL_UNKNOWN:
        return in_collective && is_main_thread();
    default:
        return is_main_thread();
    }
}

void larm_mpi_keep_thread_out(void)
{
    is_kept_out = true;
}

bool larm_mpi_may_enter(bool in_collective)
{
    return !is_kept_out && larm_mpi_running() && thread_level_allows(in_collective);
}

/* Avoids larm_mpi_running, whose own complaint may be why the job is ending. */
void larm_mpi_abort_world(int status)
{
    char version[VERSION_CAPACITY];
    int size;

    if (is_kept_out || !is_active() || !is_our_mpi(version) || !thread_level_allows(false))
        return;
    /* A lone rank has nobody to end, and MPI's notice would bury our message. */
    LARM_MPI(MPI_Comm_size, MPI_COMM_WORLD, &size);
    if (size > 1)
        LARM_MPI(MPI_Abort, MPI_COMM_WORLD, status);
}
