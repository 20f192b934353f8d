#include "core/runtime.h"

#include "access/access.h"
#include "base/counters.h"
#include "base/settings.h"
#include "base/standard_fds.h"
#include "base/wait.h"
#include "boot/boot.h"
#include "node/health.h"
#include "node/heap.h"
#include "node/join.h"
#include "node/roster.h"
#include "remote/network.h"
#include "remote/server/server.h"
#include "sync/allocation.h"
#include "sync/collective.h"
#include "sync/completion_queue.h"
#include "sync/message.h"
#include "sync/mutex_set.h"
#include "sync/notification.h"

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

static void idle(bool collective)
{
    larm_messages_progress();
    if (larm_net.ops)
        larm_remote_progress();
    larm_boot_progress(collective);
}

static void dump_network(void)
{
    if (larm_net.ops)
        larm_network_dump(LARM_LOG_WARNING);
}

static const struct larm_fatal_hooks launcher_only = {NULL, announce_early_failure,
                                                      larm_boot_abort};
static const struct larm_fatal_hooks whole_job = {larm_health_claim_failure, announce_failure,
                                                  larm_boot_abort};

static const struct larm_wait_hooks plain_rank = {
    .check = larm_health_check, .idle = idle, .stalled = dump_network};
static const struct larm_wait_hooks server_rank = {.check = larm_health_check,
                                                   .idle = idle,
                                                   .stalled = dump_network,
                                                   .begin_assist = larm_server_begin_assist,
                                                   .assist = larm_server_assist,
                                                   .end_assist = larm_server_end_assist,
                                                   .is_busy = larm_server_is_busy,
                                                   .take_call = larm_server_take_call};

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
              larm_net.ops ? larm_net.ops->name : "nothing", t->servers);
}

void larm_runtime_start(const void *comm)
{
    larm_standard_fds_hold();
    larm_runtime_prepare_to_abort();
    larm_counters_reset();
    larm_boot_start(comm);
    /* After the launcher, so that a complaint can name the rank. */
    larm_settings_load();
    if (larm_boot_rank() == 0)
        larm_settings_warn_unknown();
    larm_node_join();
    larm_log_set_hooks(&whole_job);
    larm_heap_start();
    larm_teams_start();
    larm_messages_start();
    larm_notifications_start();
    larm_profile_start(larm_topology.size);
    if (larm_topology.nodes > 1)
        larm_network_open();
    larm_wait_configure(larm_net.serves ? &server_rank : &plain_rank, larm_host_is_crowded());
    if (larm_net.ops)
        larm_network_start();
    larm_access_start();
    /* Links the nodes' leaders too, so that the loss of any node is noticed from now on. */
    larm_barrier((struct larm_collective){"ARMCI_Init", larm_world, LARM_FOR_BARRIER});
    larm_node_end_start_up();
    if (larm_topology.rank == 0)
        describe_job();
    larm_standard_fds_release();
}

void larm_runtime_quiesce(const char *call)
{
    larm_access_fence(LARM_ALL_TARGETS);
    larm_barrier((struct larm_collective){call, larm_world, LARM_FOR_FINALIZE});
}

void larm_runtime_stop(void)
{
    larm_standard_fds_hold();
    larm_access_stop();
    if (larm_net.ops)
        larm_network_stop();
    larm_wait_configure(NULL, false);
    larm_completions_stop();
    larm_mutex_sets_stop();
    larm_allocations_stop();
    larm_notifications_stop();
    larm_messages_stop();
    larm_teams_stop();
    larm_profile_stop();
    larm_heap_stop();
    larm_log_set_hooks(&launcher_only);
    larm_node_leave();
    larm_boot_stop();
    larm_standard_fds_release();
}
