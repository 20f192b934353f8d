#include "sync/completion_queue.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/system.h"

/* Transfers mostly end in the order begun, so a probe need not look further than this. */
#define PROBE_DEPTH 64

struct watched {
    struct larm_list entry;
    struct larm_completion completion;
    struct larm_handle handle;
};

struct larm_completions {
    struct larm_messenger *messenger;
    const struct larm_access *access;
    pthread_mutex_t lock;
    struct larm_list watched;
};

struct larm_completions *larm_completions_create(struct larm_messenger *messenger)
{
    struct larm_completions *queues = larm_malloc(sizeof *queues);

    *queues = (struct larm_completions){.messenger = messenger,
                                        .access = larm_messenger_access(messenger),
                                        .lock = PTHREAD_MUTEX_INITIALIZER};
    larm_list_init(&queues->watched);
    return queues;
}

void larm_completions_destroy(struct larm_completions *queues)
{
    while (!larm_list_empty(&queues->watched))
        free(LARM_CONTAINER_OF(larm_list_pop(&queues->watched), struct watched, entry));
    free(queues);
}

static struct larm_label label_for(const char *call)
{
    return (struct larm_label){
        .call = call, .message_class = LARM_CLASS_COMPLETION, .purpose = LARM_FOR_COMPLETION};
}

void larm_completion_watch(struct larm_completions *queues, struct larm_completion completion,
                           struct larm_handle handle)
{
    struct watched *watched = larm_malloc(sizeof *watched);

    *watched = (struct watched){.completion = completion, .handle = handle};
    larm_lock(&queues->lock);
    larm_list_append(&queues->watched, &watched->entry);
    larm_unlock(&queues->lock);
}

void larm_completion_send(struct larm_completions *queues, const char *call,
                          struct larm_completion completion)
{
    const struct larm_label label = label_for(call);

    larm_send_signal(queues->messenger, &label, completion.peer, completion.id);
}

/* If it finds none among the first, it turns the queue, so that later probes see the others. */
static bool take_finished_locked(struct larm_completions *queues,
                                 struct larm_completion *completion)
{
    size_t depth = 0;

    LARM_LIST_FOREACH(item, &queues->watched) {
        struct watched *watched = LARM_CONTAINER_OF(item, struct watched, entry);

        if (depth++ == PROBE_DEPTH) {
            larm_list_remove(&queues->watched);
            larm_list_append(item, &queues->watched);
            break;
        }
        if (watched->handle.slot == 0 ||
            larm_remote_is_complete(&queues->access->remote, watched->handle)) {
            *completion = watched->completion;
            larm_list_remove(item);
            free(watched);
            return true;
        }
    }
    return false;
}

static bool take_finished(struct larm_completions *queues, struct larm_completion *completion)
{
    larm_lock(&queues->lock);
    const bool found = take_finished_locked(queues, completion);

    larm_unlock(&queues->lock);
    return found;
}

bool larm_completion_probe(struct larm_completions *queues, const char *call, enum larm_queue queue,
                           struct larm_completion *completion)
{
    const struct larm_label label = label_for(call);

    if (queue == LARM_TARGET_QUEUE)
        return larm_try_receive_signal(queues->messenger, &label, &completion->id,
                                       &completion->peer);
    if (take_finished(queues, completion))
        return true;
    if (!larm_remote_is_idle(&queues->access->remote))
        larm_remote_poll(&queues->access->remote);
    return take_finished(queues, completion);
}

static bool is_watching(struct larm_completions *queues)
{
    larm_lock(&queues->lock);
    const bool any = !larm_list_empty(&queues->watched);

    larm_unlock(&queues->lock);
    return any;
}

struct larm_completion larm_completion_await(struct larm_completions *queues, const char *call,
                                             enum larm_queue queue)
{
    const struct larm_label label = label_for(call);
    struct larm_wait wait = larm_wait_for(queues->access->node->waiting,
                                          larm_purpose_name(label.purpose), LARM_NO_PEER);
    struct larm_completion completion = {0};

    if (queue == LARM_TARGET_QUEUE) {
        completion.peer = larm_receive(queues->messenger, &label, LARM_ANY_SOURCE, &completion.id,
                                       sizeof completion.id)
                              .source;
        return completion;
    }
    struct larm_vigil vigil;

    larm_vigil_begin(&vigil, queues->messenger, &label, LARM_UNKNOWN_PEER);
    wait.watch = &vigil.watch;
    while (!larm_completion_probe(queues, call, queue, &completion)) {
        /* With no transfer under way, only this rank's own call can bring one. */
        if (wait.waited >= LARM_LONG_WAIT)
            vigil.peer =
                is_watching(queues) ? LARM_UNKNOWN_PEER : queues->access->node->topology->rank;
        larm_wait_poll(&wait);
    }
    larm_wait_end(&wait);
    larm_vigil_end(&vigil);
    return completion;
}
