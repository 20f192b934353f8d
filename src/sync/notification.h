/* Counted notifications between two ranks, each behind the sender's operations on the other. */
#ifndef LARM_SYNC_NOTIFICATION_H
#define LARM_SYNC_NOTIFICATION_H

#include "sync/message.h"

/* One rank's counts. */
struct larm_notifier;

struct larm_notifier *larm_notifier_create(struct larm_messenger *messenger);
void larm_notifier_destroy(struct larm_notifier *notifier);

/* Returns the number sent to that rank so far. Counts wrap. */
uint32_t larm_notification_send(struct larm_notifier *notifier, int to);
/* Awaits the next notification, whose number it stores, and returns the number received so far. */
uint32_t larm_notification_await(struct larm_notifier *notifier, int from, uint32_t *awaited);

#endif
