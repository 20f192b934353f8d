/* The program's two-sided messages. */
#include "sync/message.h"

#include "access/stopwatch.h"
#include "api.h"

static struct larm_label label_for(const char *call, int tag)
{
    return (struct larm_label){
        .call = call, .message_class = LARM_CLASS_PROGRAM, .tag = tag, .purpose = LARM_FOR_MESSAGE};
}

void armci_msg_snd(int tag, void *buffer, int bytes, int to)
{
    const uint64_t start = larm_stopwatch_start();
    const struct larm_label label = label_for(__func__, tag);

    larm_check_rank(__func__, "to", to);
    larm_check_buffer(__func__, "buffer", buffer, larm_check_count(__func__, "bytes", bytes));
    larm_send(&label, to, buffer, (size_t)bytes);
    larm_stopwatch_stop(start, LARM_ACTIVITY_SEND, to, (size_t)bytes);
}

/* Returns the source. */
static int receive(const char *call, int tag, void *buffer, int capacity, int *received, int from)
{
    const uint64_t start = larm_stopwatch_start();
    const struct larm_label label = label_for(call, tag);

    larm_check_buffer(call, "buffer", buffer, larm_check_count(call, "capacity", capacity));

    const struct larm_receipt receipt = larm_receive(&label, from, buffer, (size_t)capacity);

    if (received)
        *received = (int)receipt.bytes;
    larm_stopwatch_stop(start, LARM_ACTIVITY_RECEIVE, receipt.source, receipt.bytes);
    return receipt.source;
}

void armci_msg_rcv(int tag, void *buffer, int capacity, int *received, int from)
{
    larm_check_rank(__func__, "from", from);
    receive(__func__, tag, buffer, capacity, received, from);
}

int armci_msg_rcvany(int tag, void *buffer, int capacity, int *received)
{
    larm_check_running(__func__);
    return receive(__func__, tag, buffer, capacity, received, LARM_ANY_SOURCE);
}
