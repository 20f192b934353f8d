/* Ways to tell a target that data has come: flags, notifications and completion identifiers. */
#include "access/stopwatch.h"
#include "sync/completion_queue.h"
#include "sync/notification.h"
#include "transfer.h"

_Static_assert((int)ARMCIX_QUEUE_TARGET == (int)LARM_TARGET_QUEUE, "passed on as it is");

/* The flag is checked first, so that a bad one leaves the data unwritten too. */
static struct larm_call begin_flag_put(const char *name, const int *flag, int proc)
{
    larm_check_rank(name, "proc", proc);
    larm_access_check_word(name, "flag", proc, flag, sizeof *flag);
    return (struct larm_call){name, LARM_PUT, proc, true, NULL, 0, NULL};
}

int PARMCI_Put_flag(void *src, void *dst, int bytes, int *flag, int value, int proc)
{
    const struct larm_call call = begin_flag_put("ARMCI_Put_flag", flag, proc);

    larm_transfer_contiguous(&call, src, dst, larm_check_count(call.name, "bytes", bytes));
    larm_access_flag(proc, flag, value);
    return 0;
}
LARM_PROFILED(ARMCI_Put_flag);

static int put_strided_and_flag(const char *name, const void *src, void *dst,
                                struct larm_strides strides, int *flag, int value, int proc)
{
    const struct larm_call call = begin_flag_put(name, flag, proc);

    larm_transfer_strided(&call, src, dst, &strides);
    larm_access_flag(proc, flag, value);
    return 0;
}

int PARMCI_PutS_flag(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
                     int levels, int *flag, int value, int proc)
{
    return put_strided_and_flag("ARMCI_PutS_flag", src, dst,
                                (struct larm_strides){src_stride, dst_stride, count, levels}, flag,
                                value, proc);
}
LARM_PROFILED(ARMCI_PutS_flag);

int PARMCI_PutS_flag_dir(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
                         int levels, int *flag, int value, int proc)
{
    return put_strided_and_flag("ARMCI_PutS_flag_dir", src, dst,
                                (struct larm_strides){src_stride, dst_stride, count, levels}, flag,
                                value, proc);
}
LARM_PROFILED(ARMCI_PutS_flag_dir);

int parmci_notify(int proc)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_rank("armci_notify", "proc", proc);
    const uint32_t sent = larm_notification_send(proc);

    larm_stopwatch_stop(start, LARM_ACTIVITY_SEND, proc, 0);
    return (int)sent;
}
LARM_WEAK_NAME(armci_notify, parmci_notify);

int parmci_notify_wait(int proc, int *awaited)
{
    const uint64_t start = larm_stopwatch_start();
    uint32_t number;

    larm_check_rank("armci_notify_wait", "proc", proc);
    const uint32_t received = larm_notification_await(proc, &number);

    if (awaited)
        *awaited = (int)number;
    larm_stopwatch_stop(start, LARM_ACTIVITY_RECEIVE, proc, 0);
    return (int)received;
}
LARM_WEAK_NAME(armci_notify_wait, parmci_notify_wait);

static int transfer_with_ids(struct larm_call call, const void *src, void *dst, size_t bytes,
                             uint64_t origin_id, uint64_t target_id)
{
    armci_hdl_t handle = {{0, 0}};

    call.handle = &handle;
    larm_transfer_contiguous(&call, src, dst, bytes);
    if (origin_id != ARMCIX_NO_ID)
        larm_completion_watch((struct larm_completion){origin_id, call.proc},
                              larm_handle_in(&handle));
    if (target_id != ARMCIX_NO_ID)
        larm_completion_send(call.name, (struct larm_completion){target_id, call.proc});
    return 0;
}

int ARMCIX_Put_completion(const void *src, void *dst, size_t bytes, int proc, uint64_t origin_id,
                          uint64_t target_id)
{
    return transfer_with_ids(
        (struct larm_call){.name = __func__, .direction = LARM_PUT, .proc = proc}, src, dst, bytes,
        origin_id, target_id);
}

int ARMCIX_Get_completion(const void *src, void *dst, size_t bytes, int proc, uint64_t origin_id,
                          uint64_t target_id)
{
    return transfer_with_ids(
        (struct larm_call){.name = __func__, .direction = LARM_GET, .proc = proc}, src, dst, bytes,
        origin_id, target_id);
}

static enum larm_queue check_queue(const char *call, int queue,
                                   const armcix_completion_t *completion)
{
    larm_check_running(call);
    larm_check_range(call, "queue", queue, ARMCIX_QUEUE_ORIGIN, ARMCIX_QUEUE_TARGET);
    larm_check_pointer(call, "completion", completion);
    return (enum larm_queue)queue;
}

int ARMCIX_Probe_completion(int queue, armcix_completion_t *completion)
{
    struct larm_completion found;

    if (!larm_completion_probe(__func__, check_queue(__func__, queue, completion), &found))
        return 0;
    *completion = (armcix_completion_t){found.id, found.peer};
    return 1;
}

int ARMCIX_Wait_completion(int queue, armcix_completion_t *completion)
{
    const uint64_t start = larm_stopwatch_start();
    const struct larm_completion found =
        larm_completion_await(__func__, check_queue(__func__, queue, completion));

    *completion = (armcix_completion_t){found.id, found.peer};
    larm_stopwatch_stop(start, LARM_ACTIVITY_WAIT, found.peer, 0);
    return 0;
}
