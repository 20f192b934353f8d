/* Ways to tell a target that data has come: flags, notifications and completion identifiers. */
#include "access/stopwatch.h"
#include "core/core.h"
#include "core/runtime.h"
#include "sync/completion_queue.h"
#include "sync/notification.h"

/* The flag is checked first, so that a bad one leaves the data unwritten too. */
static void announce_flag(const char *call, struct larm_flag flag)
{
    larm_check_rank(call, "proc", flag.proc);
    larm_access_check_word(&larm_access, call, "flag", flag.proc, flag.flag, sizeof *flag.flag);
    larm_access_expect_flag(&larm_access, flag.proc);
}

static void raise_flag(struct larm_flag flag)
{
    const struct larm_word_update update = {LARM_SWAP, sizeof flag.value, (uint32_t)flag.value, 0};

    larm_access_flag(&larm_access, flag.proc, flag.flag, update, true);
}

int larm_core_put_and_flag(const char *call, const void *src, void *dst, int bytes,
                           struct larm_flag flag)
{
    announce_flag(call, flag);
    larm_core_put(call, src, dst, larm_check_count(call, "bytes", bytes), flag.proc, true, NULL);
    raise_flag(flag);
    return 0;
}

int larm_core_strided_and_flag(const char *call, const void *src, void *dst,
                               const struct larm_strides *strides, struct larm_flag flag)
{
    announce_flag(call, flag);
    larm_core_strided((struct larm_call){call, LARM_PUT, flag.proc, true, NULL, 0, NULL}, src, dst,
                      *strides);
    raise_flag(flag);
    return 0;
}

int larm_core_put_and_signal(const struct larm_op_call *given, const void *src, void *dst,
                             size_t bytes, int64_t *flag, int64_t value)
{
    const struct larm_call *call = &given->call;

    larm_check_rank(call->name, "proc", call->proc);
    larm_check_range(call->name, "op", given->op, LARM_FETCH_ADD, LARM_SWAP);
    larm_access_check_word(&larm_access, call->name, "flag", call->proc, flag, sizeof *flag);
    larm_access_expect_flag(&larm_access, call->proc);
    larm_core_put(call->name, src, dst, bytes, call->proc, call->blocking, call->handle);

    const uint64_t start = larm_stopwatch_start();

    larm_access_flag(
        &larm_access, call->proc, flag,
        (struct larm_word_update){(enum larm_op)given->op, sizeof value, (uint64_t)value, 0},
        call->blocking);
    larm_stopwatch_stop(start, LARM_ACTIVITY_RMW, call->proc, sizeof *flag);
    return 0;
}

int larm_core_notify(const char *call, int proc)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_rank(call, "proc", proc);
    const uint32_t sent = larm_notification_send(larm_runtime.notifier, proc);

    larm_stopwatch_stop(start, LARM_ACTIVITY_SEND, proc, 0);
    return (int)sent;
}

int larm_core_await_notification(const char *call, int proc, int *awaited)
{
    const uint64_t start = larm_stopwatch_start();
    uint32_t number;

    larm_check_rank(call, "proc", proc);
    const uint32_t received = larm_notification_await(larm_runtime.notifier, proc, &number);

    if (awaited)
        *awaited = (int)number;
    larm_stopwatch_stop(start, LARM_ACTIVITY_RECEIVE, proc, 0);
    return (int)received;
}

int larm_core_transfer_with_ids(struct larm_call call, const void *src, void *dst, size_t bytes,
                                struct larm_ids ids)
{
    struct larm_handle handle = {0};

    call.handle = &handle;
    larm_general_contiguous(&call, src, dst, bytes);
    if (ids.origin != LARM_NO_ID)
        larm_completion_watch(larm_runtime.completions,
                              (struct larm_completion){ids.origin, call.proc}, handle);
    if (ids.target != LARM_NO_ID)
        larm_completion_send(larm_runtime.completions, call.name,
                             (struct larm_completion){ids.target, call.proc});
    return 0;
}

bool larm_core_take_id(const char *call, bool from_target_queue, bool may_wait,
                       struct larm_queued_id *taken)
{
    const enum larm_queue queue = from_target_queue ? LARM_TARGET_QUEUE : LARM_ORIGIN_QUEUE;
    struct larm_completion found;

    larm_check_running(call);
    if (may_wait) {
        const uint64_t start = larm_stopwatch_start();

        found = larm_completion_await(larm_runtime.completions, call, queue);
        larm_stopwatch_stop(start, LARM_ACTIVITY_WAIT, found.peer, 0);
    } else if (!larm_completion_probe(larm_runtime.completions, call, queue, &found)) {
        return false;
    }
    *taken = (struct larm_queued_id){found.id, found.peer};
    return true;
}
