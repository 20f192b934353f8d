#include "sync/notification.h"

#include <stdlib.h>

#include "base/system.h"
#include "base/wait.h"
#include "node/word.h"
#include "remote/origin/origin.h"

/* By rank. Relaxed: they only hand out numbers. */
static struct {
    _Atomic uint32_t sent;
    _Atomic uint32_t awaited;
} * tallies;

struct expectation {
    const _Atomic uint32_t *counter;
    uint32_t number;
    uint32_t received;
};

void larm_notifications_start(void)
{
    tallies = larm_calloc((size_t)larm_topology.size, sizeof *tallies);
}

void larm_notifications_stop(void)
{
    free(tallies);
}

uint32_t larm_notification_send(int to)
{
    if (larm_is_near(to))
        larm_notification_add(to, larm_topology.rank);
    else
        larm_remote_notification(to);
    return atomic_fetch_add_explicit(&tallies[to].sent, 1, memory_order_relaxed) + 1;
}

static bool has_come(void *argument)
{
    struct expectation *expectation = argument;

    /* Acquire: we must see the puts that came before the notification. */
    expectation->received = atomic_load_explicit(expectation->counter, memory_order_acquire);
    return (int32_t)(expectation->received - expectation->number) >= 0;
}

uint32_t larm_notification_await(int from, uint32_t *awaited)
{
    struct larm_wait wait = larm_wait_for("a notification", from);
    struct expectation expectation = {
        .counter = larm_notifications(larm_topology.rank, from),
        .number = atomic_fetch_add_explicit(&tallies[from].awaited, 1, memory_order_relaxed) + 1};

    larm_wait_until(&wait, &larm_own_inbox()->event, has_come, &expectation);
    *awaited = expectation.number;
    return expectation.received;
}
