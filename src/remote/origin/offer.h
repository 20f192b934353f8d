/*
 * Long data for the server is offered to it, and it pulls that by RDMA as it has room. So the data
 * takes none of the server's receives.
 */
#ifndef LARM_REMOTE_ORIGIN_OFFER_H
#define LARM_REMOTE_ORIGIN_OFFER_H

#include "remote/origin/connection.h"

enum larm_offer_fate {
    LARM_OFFER_MADE,
    LARM_OFFER_MUST_WAIT, /* for room on the link, or for an answer */
    LARM_OFFER_DECLINED   /* the data has to go in messages */
};

/* Offers the next part of the request's data, which lies in its region if it has one. */
enum larm_offer_fate larm_offer_next(struct larm_connection *connection,
                                     struct larm_request *request);

#endif
