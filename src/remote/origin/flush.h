/* When an origin's messages and RDMA leave. Its other files say what happened, and never flush. */
#ifndef LARM_REMOTE_ORIGIN_FLUSH_H
#define LARM_REMOTE_ORIGIN_FLUSH_H

#include "remote/origin/connection.h"

/* The longest that a request is held back with no further call. */
static inline uint64_t larm_hold_time(const struct larm_origin *origin)
{
    return larm_max(25 * origin->endpoint.transport.traits.costs.send, 100 * LARM_MICROSECOND);
}

/* Before the request is queued. True if a fence's acknowledgement had better travel with it. */
bool larm_flush_before_submit(struct larm_connection *connection,
                              const struct larm_request *request);
/* The request, of that kind, could be issued at once. */
void larm_flush_after_submit(struct larm_connection *connection, enum larm_request_kind kind);

/* Whether a burst is under way, whose next write would join a message that is held. */
bool larm_flush_holds_writes(const struct larm_connection *connection);
/* Such writes have joined it. */
void larm_flush_note_appended(struct larm_connection *connection);

void larm_flush_note_record(struct larm_connection *connection, enum larm_record_fate fate);
void larm_flush_note_offer(struct larm_connection *connection);
void larm_flush_note_rdma(struct larm_connection *connection, size_t bytes);
/* All of the request has been issued. */
void larm_flush_note_launch(struct larm_connection *connection, const struct larm_request *request);
/* Nothing more can be issued for now. */
void larm_flush_note_pause(struct larm_connection *connection);
/* A put may stay in the open message until then. The flag must follow within the same call. */
void larm_flush_expect_flag(struct larm_connection *connection);
void larm_flush_note_new_link(struct larm_connection *connection);
/* A reply or a completion that the program may have been waiting for ends a burst. */
void larm_flush_note_reply(struct larm_connection *connection);

/* A thread waits or polls, or the hold time is over. */
void larm_flush_held(struct larm_origin *origin);

#endif
