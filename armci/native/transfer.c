/* The extensions that move data: long transfers, more atomics, and completion identifiers. */
#include "api.h"

int ARMCIX_Put(const void *src, void *dst, size_t bytes, int proc)
{
    return larm_core_put(__func__, src, dst, bytes, proc, true, NULL);
}

int ARMCIX_Get(const void *src, void *dst, size_t bytes, int proc)
{
    return larm_core_get(__func__, src, dst, bytes, proc, true, NULL);
}

int ARMCIX_Acc(int type, const void *scale, const void *src, void *dst, size_t bytes, int proc)
{
    return larm_core_accumulate(
        (struct larm_call){__func__, LARM_ACC, proc, true, NULL, type, scale}, src, dst, bytes);
}

int ARMCIX_NbPut(const void *src, void *dst, size_t bytes, int proc, armci_hdl_t *handle)
{
    return larm_core_put(__func__, src, dst, bytes, proc, false, handle);
}

int ARMCIX_NbGet(const void *src, void *dst, size_t bytes, int proc, armci_hdl_t *handle)
{
    return larm_core_get(__func__, src, dst, bytes, proc, false, handle);
}

int ARMCIX_NbAcc(int type, const void *scale, const void *src, void *dst, size_t bytes, int proc,
                 armci_hdl_t *handle)
{
    return larm_core_accumulate(
        (struct larm_call){__func__, LARM_ACC, proc, false, handle, type, scale}, src, dst, bytes);
}

int32_t ARMCIX_Compare_swap32(int32_t *remote, int32_t expected, int32_t desired, int proc)
{
    const struct larm_word_update change = {LARM_COMPARE_SWAP, sizeof *remote, (uint32_t)desired,
                                            (uint32_t)expected};

    return (int32_t)larm_core_update(__func__, remote, proc, change);
}

int64_t ARMCIX_Compare_swap64(int64_t *remote, int64_t expected, int64_t desired, int proc)
{
    const struct larm_word_update change = {LARM_COMPARE_SWAP, sizeof *remote, (uint64_t)desired,
                                            (uint64_t)expected};

    return (int64_t)larm_core_update(__func__, remote, proc, change);
}

int64_t ARMCIX_Fetch_add64(int64_t *remote, int64_t increment, int proc)
{
    const struct larm_word_update change = {LARM_FETCH_ADD, sizeof *remote, (uint64_t)increment, 0};

    return (int64_t)larm_core_update(__func__, remote, proc, change);
}

int ARMCIX_Put_completion(const void *src, void *dst, size_t bytes, int proc, uint64_t origin_id,
                          uint64_t target_id)
{
    return larm_core_transfer_with_ids(
        (struct larm_call){.name = __func__, .direction = LARM_PUT, .proc = proc}, src, dst, bytes,
        (struct larm_ids){origin_id, target_id});
}

int ARMCIX_Get_completion(const void *src, void *dst, size_t bytes, int proc, uint64_t origin_id,
                          uint64_t target_id)
{
    return larm_core_transfer_with_ids(
        (struct larm_call){.name = __func__, .direction = LARM_GET, .proc = proc}, src, dst, bytes,
        (struct larm_ids){origin_id, target_id});
}

static bool take_id(const char *call, int queue, bool may_wait, armcix_completion_t *completion)
{
    struct larm_queued_id taken;

    larm_check_running(call);
    larm_check_range(call, "queue", queue, ARMCIX_QUEUE_ORIGIN, ARMCIX_QUEUE_TARGET);
    larm_check_pointer(call, "completion", completion);
    if (!larm_core_take_id(call, queue == ARMCIX_QUEUE_TARGET, may_wait, &taken))
        return false;
    *completion = (armcix_completion_t){taken.id, taken.proc};
    return true;
}

int ARMCIX_Probe_completion(int queue, armcix_completion_t *completion)
{
    return take_id(__func__, queue, false, completion);
}

int ARMCIX_Wait_completion(int queue, armcix_completion_t *completion)
{
    take_id(__func__, queue, true, completion);
    return 0;
}
