/*
 * A thread that ends the job may be in a signal's handler, or hold any lock. So it only raises a
 * flag in the node's segment, and waits for a limited time. The flag wakes the scribe, a sleeping
 * thread, in each rank of the node. The first scribe reports for all, from their shared profiles.
 *
 * Every atomic here is sequentially consistent.
 */
#include "report/partial.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"
#include "base/threads.h"
#include "node/node.h"

/* For neighbours to close their profiles. One that has died never does. */
#define NEIGHBOURS_TIME (400 * LARM_MILLISECOND)
/* For other nodes to write theirs: launchers kill all ranks soon after the first has ended. */
#define OTHER_NODES_TIME (2 * LARM_SECOND)
/* For the report, whose file system may hang. */
#define PATIENCE (10 * LARM_SECOND)
#define POLL_PERIOD (2 * LARM_MILLISECOND)

static const struct larm_partial_steps *steps;
static pthread_t scribe;
/* 0 outside start and stop. A child of fork has the flag and the handler, but is no rank. */
static _Atomic pid_t process;
/* Threads that may be using the segment. Stop sees them here, or they see that it has begun. */
static atomic_int enders;
static _Atomic uint64_t ending_began;

static bool are_all_closed(const struct larm_node_profile *node)
{
    for (int local_rank = 0; local_rank < larm_topology.local_size; local_rank++)
        if (!atomic_load(&node->ranks[local_rank].is_closed))
            return false;
    return true;
}

/* The signal may have come inside malloc. The report is then left to another rank's scribe. */
static void await_allocator(void)
{
    void *volatile beyond_any_cache = larm_malloc(64 * LARM_KIB);

    free(beyond_any_cache);
}

static void *run_scribe(void *unused)
{
    struct larm_node_profile *node = larm_segment.profile;

    larm_threads_excuse_own(LARM_SCRIBE_THREAD);
    for (;;) {
        const uint32_t token = larm_eventcount_prepare(&node->event);

        if (atomic_load(&node->ending) != LARM_ENDED_BY_FINALIZE)
            break;
        if (atomic_load(&process) == 0)
            return unused;
        larm_eventcount_sleep(&node->event, token, 3600 * LARM_SECOND);
    }
    steps->close_profile();
    await_allocator();
    if (atomic_exchange(&node->is_claimed, true))
        return unused;
    for (const uint64_t began = larm_now();
         !are_all_closed(node) && larm_now() - began < NEIGHBOURS_TIME;)
        larm_sleep(POLL_PERIOD);
    steps->report_node((enum larm_ending)atomic_load(&node->ending));
    atomic_store(&node->is_written, true);
    return unused;
}

static void await_scribe(enum larm_ending ending)
{
    struct larm_node_profile *node = larm_segment.profile;
    const uint64_t least = larm_topology.nodes > 1 ? OTHER_NODES_TIME : 0;
    int no_ending = LARM_ENDED_BY_FINALIZE;
    uint64_t never = 0;

    atomic_compare_exchange_strong(&ending_began, &never, larm_now());
    atomic_compare_exchange_strong(&node->ending, &no_ending, (int)ending);
    larm_eventcount_signal(&node->event);
    while (larm_now() - atomic_load(&ending_began) <
           (atomic_load(&node->is_written) ? least : PATIENCE))
        larm_sleep(POLL_PERIOD);
}

/* Safe in a signal's handler. */
static void report_ending(enum larm_ending ending)
{
    atomic_fetch_add(&enders, 1);
    if (atomic_load(&process) == getpid())
        await_scribe(ending);
    atomic_fetch_sub(&enders, 1);
}

void larm_partial_report_error(void)
{
    report_ending(LARM_ENDED_BY_ERROR);
}

static bool action_is(void (*handler)(int))
{
    struct sigaction action;

    if (sigaction(SIGTERM, NULL, &action) != 0)
        larm_fatal_errno("sigaction");
    return action.sa_handler == handler;
}

static void set_action(void (*handler)(int))
{
    if (sigaction(SIGTERM, &(struct sigaction){.sa_handler = handler}, NULL) != 0)
        larm_fatal_errno("sigaction");
}

static void handle_sigterm(int number)
{
    /* A later handler of the program's has passed the signal on, and is to decide what follows. */
    if (!action_is(handle_sigterm))
        return;
    report_ending(LARM_ENDED_BY_SIGTERM);
    set_action(SIG_DFL);
    /* It ends the process as we return. */
    if (raise(number) != 0)
        larm_fatal_errno("raise");
}

/* After the program's own destructors, which may yet call ARMCI_Finalize. */
__attribute__((destructor(101))) static void handle_exit(void)
{
    report_ending(LARM_ENDED_BY_EXIT);
    /*
     * A plug-in that is being unloaded must leave no thread or handler behind. An ender may be this
     * very thread, if a handler of the program's has called exit, and cannot be waited for.
     */
    if (atomic_load(&process) == getpid() && atomic_load(&larm_segment.profile->is_written) &&
        atomic_load(&enders) == 0)
        larm_partial_stop();
}

void larm_partial_start(const struct larm_partial_steps *new_steps)
{
    steps = new_steps;
    atomic_store(&ending_began, 0);
    atomic_store(&process, getpid());
    larm_check("pthread_create", larm_thread_create(&scribe, run_scribe, NULL));
    if (action_is(SIG_DFL))
        set_action(handle_sigterm);
}

void larm_partial_stop(void)
{
    if (atomic_exchange(&process, 0) == 0)
        return;
    if (action_is(handle_sigterm))
        set_action(SIG_DFL);
    while (atomic_load(&enders) > 0)
        larm_sleep(POLL_PERIOD);
    larm_eventcount_signal(&larm_segment.profile->event);
    larm_check("pthread_join", pthread_join(scribe, NULL));
}
