#include "sync/notification.h"

#include <stdlib.h>

#include "base/system.h"
#include "node/view.h"

struct larm_notifier {
    const struct larm_access *access;
    /* By rank. Relaxed: they only hand out numbers. */
    struct {
        _Atomic uint32_t sent;
        _Atomic uint32_t awaited;
    } tallies[];
};

struct expectation {
    const _Atomic uint32_t *counter;
    uint32_t number;
    uint32_t received;
};

struct larm_notifier *larm_notifier_create(const struct larm_access *access)
{
    const size_t ranks = (size_t)access->node->topology->size;
    struct larm_notifier *notifier =
        larm_calloc(1, sizeof *notifier + ranks * sizeof *notifier->tallies);

    notifier->access = access;
    return notifier;
}

void larm_notifier_destroy(struct larm_notifier *notifier)
{
    free(notifier);
}

uint32_t larm_notification_send(struct larm_notifier *notifier, int to)
{
    const struct larm_node *node = notifier->access->node;

    if (larm_is_near(node->topology, to))
        larm_notification_add(node, to, node->topology->rank);
    else
        larm_remote_notify(&notifier->access->remote, to);
    return atomic_fetch_add_explicit(&notifier->tallies[to].sent, 1, memory_order_relaxed) + 1;
}

static bool has_come(void *argument)
{
    struct expectation *expectation = argument;

    /* Acquire: we must see the puts that came before the notification. */
    expectation->received = atomic_load_explicit(expectation->counter, memory_order_acquire);
    return (int32_t)(expectation->received - expectation->number) >= 0;
}

uint32_t larm_notification_await(struct larm_notifier *notifier, int from, uint32_t *awaited)
{
    const struct larm_node *node = notifier->access->node;
    struct larm_wait wait = larm_wait_for(node->waiting, "a notification", from);
    struct expectation expectation = {
        .counter = larm_notifications(node, node->topology->rank, from),
        .number =
            atomic_fetch_add_explicit(&notifier->tallies[from].awaited, 1, memory_order_relaxed) +
            1};

    larm_wait_until(&wait, &larm_own_inbox(node)->event, has_come, &expectation);
    /* The puts that it follows may hold the address of a new block. */
    larm_view_refresh(node->segment);
    *awaited = expectation.number;
    return expectation.received;
}
