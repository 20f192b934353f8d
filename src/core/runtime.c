#include "core/runtime.h"

#include "access/access.h"
#include "base/counters.h"
#include "base/settings.h"
#include "base/standard_fds.h"
#include "base/threads.h"
#include "base/wait.h"
#include "boot/boot.h"
#include "node/health.h"
#include "node/heap.h"
#include "node/join.h"
#include "node/roster.h"
#include "remote/network.h"
#include "report/partial.h"
#include "sync/allocation.h"
#include "sync/collective.h"
#include "sync/completion_queue.h"
#include "sync/message.h"
#include "sync/mutex_set.h"
#include "sync/notification.h"

struct larm_runtime larm_runtime;

static void announce_early_failure(int status)
{
    (void)status;
    larm_roster_announce_failure();
}

static void announce_failure(int status)
{
    larm_roster_announce_failure();
    larm_network_announce_abort(status);
    larm_health_announce_failure(status);
}

static void check(void *unused)
{
    (void)unused;
    larm_health_check();
}

static uint64_t idle(void *unused, bool collective)
{
    (void)unused;
    larm_messages_progress(larm_runtime.messenger);
    larm_remote_poll_in_passing(&larm_access.remote);
    return larm_boot_progress(collective);
}

static void dump_network(void *unused)
{
    (void)unused;
    larm_network_dump(LARM_LOG_DEBUG);
}

static const struct larm_fatal_hooks launcher_only = {NULL, announce_early_failure, larm_boot_abort,
                                                      NULL};
static const struct larm_fatal_hooks whole_job = {larm_health_claim_failure, announce_failure,
                                                  larm_boot_abort, larm_partial_report_error};

static const struct larm_wait_hooks while_waiting = {check, idle, dump_network};
/* Which threads are MPI's is a guess, so a user can have none made. */
static bool is_only_thread(void)
{
    return larm_settings.stall_time != 0 && larm_is_only_thread();
}

static const struct larm_witness witness = {is_only_thread, larm_mutex_set_holds};

void larm_runtime_prepare_to_abort(void)
{
    if (larm_topology.size == 0)
        larm_log_set_hooks(&launcher_only);
}

static void describe_job(void)
{
    const struct larm_topology *t = &larm_topology;

    larm_info("Longarm %s, launched through %s: %d ranks on %d nodes, domains of %d, %s between "
              "nodes, %d servers",
              PACKAGE_VERSION, larm_boot_name(), t->size, t->nodes, t->domain_size,
              t->nodes > 1 ? larm_network_transport()->name : "nothing", t->servers);
}

void larm_runtime_start(const void *comm, bool is_threaded)
{
    larm_standard_fds_hold();
    larm_runtime_prepare_to_abort();
    larm_counters_reset();
    larm_boot_start(comm);
    /* After the launcher, so that a complaint can name the rank. */
    larm_settings_load();
    if (larm_boot_rank() == 0)
        larm_settings_warn_unknown();
    larm_node_join(sizeof(struct larm_net_address));
    larm_log_set_hooks(&whole_job);
    larm_heap_start();
    larm_runtime.messenger = larm_messenger_create(&larm_access);
    larm_messenger_set_witness(larm_runtime.messenger, &witness);
    larm_runtime.notifier = larm_notifier_create(larm_runtime.messenger);
    larm_runtime.completions = larm_completions_create(larm_runtime.messenger);
    larm_teams_start(larm_runtime.messenger);
    larm_waiting.is_crowded = larm_host_is_crowded(&larm_topology);
    larm_waiting.hooks = &while_waiting;
    larm_waiting.stalls = (struct larm_stall_place){larm_segment.stalls, larm_topology.local_rank,
                                                    larm_topology.local_size, larm_topology.rank};
    larm_access_start(larm_topology.nodes > 1 ? larm_network_start(is_threaded)
                                              : (struct larm_remote){0});
    /* Links the nodes' leaders too, so that the loss of any node is noticed from now on. */
    larm_barrier(&(struct larm_collective){"ARMCI_Init", larm_world, LARM_FOR_BARRIER});
    larm_node_end_start_up();
    if (larm_topology.rank == 0)
        describe_job();
    larm_standard_fds_release();
}

void larm_runtime_quiesce(const char *call)
{
    larm_access_fence(&larm_access, LARM_ALL_TARGETS);
    larm_barrier(&(struct larm_collective){call, larm_world, LARM_FOR_FINALIZE});
    larm_check_frees_matched(call);
}

void larm_runtime_stop(void)
{
    larm_standard_fds_hold();
    larm_mutex_sets_stop();
    larm_allocations_stop();
    larm_access_stop();
    if (larm_topology.nodes > 1)
        larm_network_stop();
    larm_waiting.hooks = NULL;
    larm_waiting.stalls.board = NULL;
    larm_teams_stop();
    larm_completions_destroy(larm_runtime.completions);
    larm_notifier_destroy(larm_runtime.notifier);
    larm_messenger_destroy(larm_runtime.messenger);
    larm_runtime = (struct larm_runtime){0};
    larm_heap_stop();
    larm_log_set_hooks(&launcher_only);
    larm_node_leave();
    larm_boot_stop();
    larm_standard_fds_release();
}
