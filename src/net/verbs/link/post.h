/* Posts a link's work to the device, as credits and its send queue allow. */
#ifndef LARM_NET_VERBS_LINK_POST_H
#define LARM_NET_VERBS_LINK_POST_H

#include "net/verbs/link/link.h"

/* Posts what it can: anything owed to the peer, then the queue in order. Raises no event. */
void larm_verbs_post(struct larm_verbs_link *link);
void larm_verbs_set_backlogged(struct larm_verbs_link *link, bool backlogged);

#endif
