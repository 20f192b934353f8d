/* Counted notifications between two ranks, each behind the sender's earlier writes to the other. */
#ifndef LARM_SYNC_NOTIFICATION_H
#define LARM_SYNC_NOTIFICATION_H

#include "base/util.h"

void larm_notifications_start(void);
void larm_notifications_stop(void);

/* Returns the number sent to that rank so far. Counts wrap. */
uint32_t larm_notification_send(int to);
/* Awaits the next notification, whose number it stores, and returns the number received so far. */
uint32_t larm_notification_await(int from, uint32_t *awaited);

#endif
