/* The program's two-sided messages. */
#include "sync/message.h"

#include "access/stopwatch.h"
#include "core/core.h"
#include "core/runtime.h"

static struct larm_label label_for(const char *call, int tag)
{
    return (struct larm_label){
        .call = call, .message_class = LARM_CLASS_PROGRAM, .tag = tag, .purpose = LARM_FOR_MESSAGE};
}

void larm_core_send(const char *call, int tag, const void *buffer, int bytes, int to)
{
    const uint64_t start = larm_stopwatch_start();
    const struct larm_label label = label_for(call, tag);

    larm_check_rank(call, "to", to);
    larm_check_buffer(call, "buffer", buffer, larm_check_count(call, "bytes", bytes));
    larm_send(larm_runtime.messenger, &label, to, buffer, (size_t)bytes);
    larm_stopwatch_stop(start, LARM_ACTIVITY_SEND, to, (size_t)bytes);
}

int larm_core_receive(const char *call, int tag, void *buffer, int capacity, int *received,
                      const int *from)
{
    const uint64_t start = larm_stopwatch_start();
    const struct larm_label label = label_for(call, tag);

    larm_check_running(call);
    if (from)
        larm_check_rank(call, "from", *from);
    larm_check_buffer(call, "buffer", buffer, larm_check_count(call, "capacity", capacity));

    const struct larm_receipt receipt = larm_receive(
        larm_runtime.messenger, &label, from ? *from : LARM_ANY_SOURCE, buffer, (size_t)capacity);

    if (received)
        *received = (int)receipt.bytes;
    larm_stopwatch_stop(start, LARM_ACTIVITY_RECEIVE, receipt.source, receipt.bytes);
    return receipt.source;
}
