/* The program's two-sided messages. */
#include "api.h"

void armci_msg_snd(int tag, const void *buffer, int bytes, int to)
{
    larm_core_send(__func__, tag, buffer, bytes, to);
}

void armci_msg_rcv(int tag, void *buffer, int capacity, int *received, int from)
{
    larm_core_receive(__func__, tag, buffer, capacity, received, &from);
}

int armci_msg_rcvany(int tag, void *buffer, int capacity, int *received)
{
    return larm_core_receive(__func__, tag, buffer, capacity, received, NULL);
}
