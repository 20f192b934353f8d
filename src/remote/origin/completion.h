/* Answers, completions and the ends of requests. */
#ifndef LARM_REMOTE_ORIGIN_COMPLETION_H
#define LARM_REMOTE_ORIGIN_COMPLETION_H

#include "remote/origin/connection.h"

/* Counts the request as its connection's and its origin's, until it is finished. */
void larm_request_begin(struct larm_connection *connection, struct larm_request *request);
/* Its caller may go on. Also finishes any markers that were waiting for it. */
void larm_request_finish(struct larm_connection *connection, struct larm_request *request);

/* The request has been issued, and the server's answers come in this order. */
void larm_answer_await(struct larm_connection *connection, struct larm_request *request);
void larm_answer_take_data(struct larm_connection *connection,
                           const struct larm_decoded_reply *reply);
void larm_answer_take_verdict(struct larm_connection *connection,
                              const struct larm_reply_head *head);
void larm_request_take_completion(struct larm_connection *connection, struct larm_request *request);

/* Whether a fence would have nothing to wait for. */
bool larm_connection_is_clean(const struct larm_connection *connection);
void larm_connection_note_dirty(struct larm_connection *connection);
/* Call when something has finished on it. */
void larm_connection_review(struct larm_connection *connection);

#endif
