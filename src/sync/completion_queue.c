#include "sync/completion_queue.h"

#include <stdlib.h>

#include "base/list.h"
#include "base/system.h"
#include "base/wait.h"
#include "remote/origin/origin.h"
#include "sync/message.h"

/* Transfers mostly end in the order begun, so a probe need not look further than this. */
#define PROBE_DEPTH 64

struct watched {
    struct larm_list link;
    struct larm_completion completion;
    struct larm_handle handle;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct larm_list origin_queue = LARM_LIST_INITIALIZER(origin_queue);

static struct larm_label label_for(const char *call)
{
    return (struct larm_label){
        .call = call, .message_class = LARM_CLASS_COMPLETION, .purpose = LARM_FOR_COMPLETION};
}

void larm_completion_watch(struct larm_completion completion, struct larm_handle handle)
{
    struct watched *watched = larm_malloc(sizeof *watched);

    *watched = (struct watched){.completion = completion, .handle = handle};
    larm_lock(&lock);
    larm_list_append(&origin_queue, &watched->link);
    larm_unlock(&lock);
}

void larm_completion_send(const char *call, struct larm_completion completion)
{
    const struct larm_label label = label_for(call);

    larm_send_word_behind(&label, completion.peer, completion.id);
}

/* If it finds none among the first, it turns the queue, so that later probes see the others. */
static bool take_finished_locked(struct larm_completion *completion)
{
    size_t depth = 0;

    LARM_LIST_FOREACH(item, &origin_queue) {
        struct watched *watched = LARM_CONTAINER_OF(item, struct watched, link);

        if (depth++ == PROBE_DEPTH) {
            larm_list_remove(&origin_queue);
            larm_list_append(item, &origin_queue);
            break;
        }
        if (watched->handle.slot == 0 || larm_remote_is_complete(watched->handle)) {
            *completion = watched->completion;
            larm_list_remove(item);
            free(watched);
            return true;
        }
    }
    return false;
}

static bool take_finished(struct larm_completion *completion)
{
    larm_lock(&lock);
    const bool found = take_finished_locked(completion);

    larm_unlock(&lock);
    return found;
}

bool larm_completion_probe(const char *call, enum larm_queue queue,
                           struct larm_completion *completion)
{
    const struct larm_label label = label_for(call);

    if (queue == LARM_TARGET_QUEUE)
        return larm_try_receive_word(&label, &completion->id, &completion->peer);
    if (take_finished(completion))
        return true;
    if (!larm_remote_is_idle())
        larm_remote_progress();
    return take_finished(completion);
}

struct larm_completion larm_completion_await(const char *call, enum larm_queue queue)
{
    const struct larm_label label = label_for(call);
    struct larm_wait wait = larm_wait_for(larm_purpose_name(label.purpose), LARM_NO_PEER);
    struct larm_completion completion = {0};

    if (queue == LARM_TARGET_QUEUE) {
        completion.peer =
            larm_receive(&label, LARM_ANY_SOURCE, &completion.id, sizeof completion.id).source;
        return completion;
    }
    while (!larm_completion_probe(call, queue, &completion))
        larm_wait_poll(&wait);
    larm_wait_end(&wait);
    return completion;
}

void larm_completions_stop(void)
{
    while (!larm_list_empty(&origin_queue))
        free(LARM_CONTAINER_OF(larm_list_pop(&origin_queue), struct watched, link));
}
