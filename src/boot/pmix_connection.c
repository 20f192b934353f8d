/*
 * The connection to PMIx. It is made once and kept until the process exits: PMIx cannot
 * reliably start again once its count of users, which MPI shares, has reached zero.
 */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pmix.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/standard_fds.h"
#include "base/system.h"
#include "base/threads.h"
#include "boot/await.h"
#include "boot/environment.h"
#include "boot/launcher.h"
#include "boot/pmix_calls.h"

#define ABORT_PATIENCE (5 * LARM_SECOND)
#define WITHDRAWAL_PATIENCE (250 * LARM_MILLISECOND)

#ifndef PMIX_ERR_LOST_CONNECTION
#define PMIX_ERR_LOST_CONNECTION PMIX_ERR_LOST_CONNECTION_TO_SERVER
#endif

static pmix_proc_t self;
static struct larm_place world;
static size_t loss_handler;
/* The process that connected, else 0. Release: threads that abort must see PMIx initialised. */
static _Atomic pid_t connected_process;
/* Relaxed: a thread that exits while another starts or stops may see either value of these. */
static atomic_bool joined;
static atomic_bool is_in_fence;

void larm_pmix_check(const char *call, pmix_status_t status)
{
    if (status != PMIX_SUCCESS)
        larm_fatal(call, "%s; the launcher has probably ended: see its messages",
                   PMIx_Error_string(status));
}

/* False in a forked child, which has the parent's socket but not its PMIx thread. */
static bool is_connected(void)
{
    return atomic_load_explicit(&connected_process, memory_order_acquire) == getpid();
}

/* The constructors of pmix_info_t differ between releases, but its members do not. */
static pmix_info_t flag_info(const char *key)
{
    pmix_info_t info = {.value = {.type = PMIX_BOOL, .data.flag = true}};

    snprintf(info.key, sizeof info.key, "%s", key);
    return info;
}

pmix_status_t larm_pmix_get(pmix_rank_t rank, const char *key, pmix_data_type_t type,
                            pmix_value_t **value)
{
    const pmix_info_t immediate = flag_info(PMIX_IMMEDIATE);
    pmix_proc_t owner = self;

    owner.rank = rank;
    const pmix_status_t status = PMIx_Get(&owner, key, &immediate, 1, value);
    return status != PMIX_SUCCESS || (*value && (*value)->type == type) ? status
                                                                        : PMIX_ERR_TYPE_MISMATCH;
}

/* The numbers that the process's next descriptors will get. */
struct free_descriptors {
    int numbers[32];
};

static struct free_descriptors find_free_descriptors(void)
{
    struct free_descriptors found;
    size_t count = 0;

    for (int fd = 0; count < LARM_COUNT_OF(found.numbers); fd++)
        if (fcntl(fd, F_GETFD) < 0)
            found.numbers[count++] = fd;
    return found;
}

/* PMIx lets its socket survive exec, so a child could hide the rank's death from the launcher. */
static void close_new_sockets_on_exec(const struct free_descriptors *were_free)
{
    for (size_t i = 0; i < LARM_COUNT_OF(were_free->numbers); i++) {
        const int fd = were_free->numbers[i];
        struct stat file;

        /* EBADF: it was another thread's, which has just closed it. */
        if (fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) &&
            fcntl(fd, F_SETFD, FD_CLOEXEC) != 0 && errno != EBADF)
            larm_fatal_errno("fcntl");
    }
}

/* PMIx's thread inherits the mask, and so takes none of the program's timers or other signals. */
static pmix_status_t initialise_undisturbed(void)
{
    static const int ending_signals[] = {SIGINT, SIGTERM, SIGSEGV, SIGBUS};
    sigset_t blocked;
    sigset_t previous;

    sigfillset(&blocked);
    for (size_t i = 0; i < LARM_COUNT_OF(ending_signals); i++)
        sigdelset(&blocked, ending_signals[i]);
    larm_check("pthread_sigmask", pthread_sigmask(SIG_BLOCK, &blocked, &previous));
    const pmix_status_t status = PMIx_Init(&self, NULL, 0);
    larm_check("pthread_sigmask", pthread_sigmask(SIG_SETMASK, &previous, NULL));
    return status;
}

/*
 * The connection and the count of exchanges must last as long as the process, and so must a
 * plug-in that holds them. The call fails for the main program, which stays anyway.
 */
static void stay_loaded(void)
{
    Dl_info module;

    if (!dladdr(&self, &module) ||
        !dlopen(module.dli_fname, RTLD_LAZY | RTLD_NOLOAD | RTLD_NODELETE))
        dlerror();
}

static void connect_to_server(void)
{
    larm_standard_fds_hold();
    const struct free_descriptors were_free = find_free_descriptors();
    const struct larm_thread_list programs_threads = larm_threads_list();
    pmix_value_t *size;

    larm_log_set_rank(larm_environment_count("PMIX_RANK", -1));
    const pmix_status_t status = initialise_undisturbed();

    /* Some failures leave PMIx running as a job of one, which is not what was launched. */
    if (status != PMIX_SUCCESS)
        larm_fatal("PMIx_Init",
                   "cannot reach the launcher that set PMIX_NAMESPACE or PMIX_RANK: %s; check that "
                   "it still runs, that a container shares its network and temporary directory, "
                   "and that it suits %.32s, or unset both variables to run alone",
                   PMIx_Error_string(status), PMIx_Get_version());
    atomic_store_explicit(&connected_process, getpid(), memory_order_release);
    close_new_sockets_on_exec(&were_free);
    larm_threads_excuse_all_but(&programs_threads);
    stay_loaded();

    larm_pmix_check("PMIx_Get",
                    larm_pmix_get(PMIX_RANK_WILDCARD, PMIX_JOB_SIZE, PMIX_UINT32, &size));
    if (size->data.uint32 > INT_MAX || self.rank >= size->data.uint32)
        larm_fatal("PMIx_Init", "the launcher calls this rank %u of %u; check its installation",
                   self.rank, size->data.uint32);
    world = (struct larm_place){.rank = (int)self.rank, .size = (int)size->data.uint32};
    free(size);
    larm_standard_fds_release();
}

struct larm_place larm_pmix_world(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    larm_check("pthread_once", pthread_once(&once, connect_to_server));
    return world;
}

/*
 * A destructor runs after the program's exit handlers, which may call ARMCI_Finalize. A rank that
 * never called it stays connected, so that the launcher takes its exit for a failure.
 */
__attribute__((destructor)) static void disconnect_at_exit(void)
{
    if (!is_connected() || atomic_load_explicit(&joined, memory_order_relaxed))
        return;
    const pmix_status_t status = PMIx_Finalize(NULL, 0);
    if (status != PMIX_SUCCESS)
        larm_warn("PMIx_Finalize: %s; the launcher may report this rank as failed",
                  PMIx_Error_string(status));
}

/* Runs on PMIx's thread. No launcher is left to end the job, or to be asked to. */
static void on_launcher_lost(size_t handler, pmix_status_t status, const pmix_proc_t *source,
                             pmix_info_t info[], size_t info_count, pmix_info_t results[],
                             size_t result_count, pmix_event_notification_cbfunc_fn_t done,
                             void *state)
{
    (void)handler, (void)status, (void)source, (void)info, (void)info_count;
    (void)results, (void)result_count, (void)done, (void)state;
    atomic_store_explicit(&connected_process, 0, memory_order_release);
    larm_mpi_keep_thread_out();
    larm_fatal("PMIx", "lost the launcher, so this rank ends too; see why mpirun, srun or their "
                       "daemon on this host ended");
}

struct larm_place larm_pmix_join(const void *comm)
{
    pmix_status_t loss = PMIX_ERR_LOST_CONNECTION;

    (void)comm;
    atomic_store_explicit(&joined, true, memory_order_relaxed);
    const struct larm_place place = larm_pmix_world();
    const pmix_status_t handler =
        PMIx_Register_event_handler(&loss, 1, NULL, 0, on_launcher_lost, NULL, NULL);

    if (handler < 0)
        larm_pmix_check("PMIx_Register_event_handler", handler);
    loss_handler = (size_t)handler;
    return place;
}

void larm_pmix_leave(void)
{
    const pmix_status_t status = PMIx_Deregister_event_handler(loss_handler, NULL, NULL);

    if (status != PMIX_OPERATION_SUCCEEDED)
        larm_pmix_check("PMIx_Deregister_event_handler", status);
    atomic_store_explicit(&joined, false, memory_order_relaxed);
}

/* The outcome of a request, passed from the thread that learns it to the one that waits. */
struct outcome {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    bool known;
    pmix_status_t status;
};

static void outcome_init(struct outcome *outcome)
{
    pthread_condattr_t attributes;

    *outcome = (struct outcome){.lock = PTHREAD_MUTEX_INITIALIZER};
    larm_check("pthread_condattr_init", pthread_condattr_init(&attributes));
    larm_check("pthread_condattr_setclock",
               pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC));
    larm_check("pthread_cond_init", pthread_cond_init(&outcome->changed, &attributes));
    larm_check("pthread_condattr_destroy", pthread_condattr_destroy(&attributes));
}

static void outcome_set(pmix_status_t status, void *state)
{
    struct outcome *outcome = state;

    larm_lock(&outcome->lock);
    outcome->status = status;
    outcome->known = true;
    larm_check("pthread_cond_signal", pthread_cond_signal(&outcome->changed));
    larm_unlock(&outcome->lock);
}

static bool outcome_wait(struct outcome *outcome, uint64_t duration)
{
    const struct timespec deadline = larm_timespec(larm_now() + duration);
    int error = 0;

    larm_lock(&outcome->lock);
    while (!outcome->known && error == 0)
        error = pthread_cond_timedwait(&outcome->changed, &outcome->lock, &deadline);
    const bool known = outcome->known;
    larm_unlock(&outcome->lock);
    if (error != ETIMEDOUT)
        larm_check("pthread_cond_timedwait", error);
    return known;
}

/* The outcome wakes us, so naps can be long. MPI may have been started since we joined. */
static bool fence_has_ended(void *outcome, uint64_t nap)
{
    return outcome_wait(outcome,
                        larm_min(larm_max(nap, LARM_MILLISECOND), larm_mpi_progress(true)));
}

static pmix_status_t enter_fence(struct outcome *outcome)
{
    const pmix_info_t info = flag_info(PMIX_COLLECT_DATA);
    pmix_proc_t everyone = self;

    everyone.rank = PMIX_RANK_WILDCARD;
    outcome_init(outcome);
    return PMIx_Fence_nb(&everyone, 1, &info, 1, outcome_set, outcome);
}

void larm_pmix_fence(void)
{
    struct outcome outcome;

    atomic_store_explicit(&is_in_fence, true, memory_order_relaxed);
    pmix_status_t status = enter_fence(&outcome);
    if (status == PMIX_SUCCESS) {
        larm_boot_await("PMIx_Fence", fence_has_ended, &outcome);
        status = outcome.status;
    }
    atomic_store_explicit(&is_in_fence, false, memory_order_relaxed);
    larm_check("pthread_cond_destroy", pthread_cond_destroy(&outcome.changed));
    larm_check("pthread_mutex_destroy", pthread_mutex_destroy(&outcome.lock));
    if (status != PMIX_SUCCESS && status != PMIX_OPERATION_SUCCEEDED)
        larm_debug("PMIx_Fence: %s", PMIx_Error_string(status));
}

/*
 * A host takes part in a fence only if one of its ranks has entered it. So we enter the next with
 * nothing, and the others then miss our data instead of waiting for ever.
 */
void larm_pmix_withdraw(void)
{
    static struct outcome outcome;

    if (is_connected() && atomic_load_explicit(&joined, memory_order_relaxed) &&
        !atomic_exchange_explicit(&is_in_fence, true, memory_order_relaxed) &&
        enter_fence(&outcome) == PMIX_SUCCESS)
        outcome_wait(&outcome, WITHDRAWAL_PATIENCE);
}

struct abort_request {
    int status;
    struct outcome outcome;
};

static void *request_abort(void *state)
{
    struct abort_request *request = state;

    outcome_set(PMIx_Abort(request->status, "ended by Longarm", NULL, 0), &request->outcome);
    return NULL;
}

/* PMIx_Abort waits for the launcher, which may be what has failed, so another thread calls it. */
void larm_pmix_abort(int status)
{
    static atomic_flag requested = ATOMIC_FLAG_INIT;
    static struct abort_request request;
    pthread_t thread;

    /* Relaxed: later callers touch nothing. */
    if (!is_connected() || atomic_flag_test_and_set_explicit(&requested, memory_order_relaxed))
        return;
    request.status = status;
    outcome_init(&request.outcome);
    /* Whatever fails here, the caller's non-zero exit tells the launcher too. */
    if (larm_thread_create(&thread, request_abort, &request) == 0 && pthread_detach(thread) == 0)
        outcome_wait(&request.outcome, ABORT_PATIENCE);
}
