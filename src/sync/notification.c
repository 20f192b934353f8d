#include "sync/notification.h"

#include "base/system.h"
#include "node/view.h"

struct larm_notifier {
    struct larm_messenger *messenger;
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

static size_t notifier_bytes(const struct larm_access *access)
{
    const struct larm_notifier *notifier;

    return sizeof *notifier + (size_t)access->node->topology->size * sizeof *notifier->tallies;
}

struct larm_notifier *larm_notifier_create(struct larm_messenger *messenger)
{
    const struct larm_access *access = larm_messenger_access(messenger);
    struct larm_notifier *notifier = larm_sparse_allocate(notifier_bytes(access));

    notifier->messenger = messenger;
    notifier->access = access;
    return notifier;
}

void larm_notifier_destroy(struct larm_notifier *notifier)
{
    larm_sparse_free(notifier, notifier_bytes(notifier->access));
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

static LARM_NOINLINE void await(struct larm_notifier *notifier, int from,
                                struct expectation *expectation)
{
    static const struct larm_label label = {.call = "armci_notify_wait",
                                            .purpose = LARM_FOR_NOTIFICATION};
    const struct larm_node *node = notifier->access->node;
    struct larm_wait wait = larm_wait_for(node->waiting, larm_purpose_name(label.purpose), from);
    struct larm_vigil vigil;

    larm_vigil_begin(&vigil, notifier->messenger, &label, from);
    wait.watch = &vigil.watch;
    larm_wait_until(&wait, &larm_own_inbox(node)->event, has_come, expectation);
    larm_vigil_end(&vigil);
}

uint32_t larm_notification_await(struct larm_notifier *notifier, int from, uint32_t *awaited)
{
    const struct larm_node *node = notifier->access->node;
    struct expectation expectation = {
        .counter = larm_notifications(node, node->topology->rank, from),
        .number =
            atomic_fetch_add_explicit(&notifier->tallies[from].awaited, 1, memory_order_relaxed) +
            1};

    if (!has_come(&expectation))
        await(notifier, from, &expectation);
    /* The puts that it follows may hold the address of a new block. */
    larm_view_refresh(node->segment);
    *awaited = expectation.number;
    return expectation.received;
}
