/*
 * An origin: a rank's side of the protocol. It never waits and has no thread, so someone must
 * poll it. Between start and close, its caller holds the endpoint's lock unless told otherwise.
 */
#ifndef LARM_REMOTE_ORIGIN_ORIGIN_H
#define LARM_REMOTE_ORIGIN_ORIGIN_H

#include "remote/origin/connection.h"

/* NULL, with why, if the transport cannot open an endpoint. */
struct larm_origin *larm_origin_open(const struct larm_surroundings *around, size_t index,
                                     char *why, size_t capacity);
/*
 * Call once all servers are open. addresses is by their number. It and handles must outlast the
 * origin. most_links is for all of the rank's origins.
 */
void larm_origin_start(struct larm_origin *origin, struct larm_handles *handles,
                       const struct larm_net_address *addresses, size_t most_links);
void larm_origin_close(struct larm_origin *origin);

struct larm_connection *larm_origin_connection(struct larm_origin *origin, int target);

/* Takes over the request and counts it on handle, which may be NULL. True if it is now issued. */
bool larm_origin_submit(struct larm_connection *connection, struct larm_request *request,
                        struct larm_handle *handle);
/* Has handle count what route, a marker or a fence, asks of the connection's requests so far. */
void larm_origin_mark(struct larm_connection *connection, enum larm_route route,
                      struct larm_handle *handle);

/* Issues what had to wait, and sends what is held back. True if it issued any. */
bool larm_origin_send(struct larm_origin *origin);
/* Whether something would stand still, or hold up a server, if nobody polled. */
bool larm_origin_needs_polling(const struct larm_origin *origin);

/* Tells every linked server that the job has failed, if it can. Safe under any lock, or none. */
void larm_origin_announce_abort(struct larm_origin *origin, int status);
void larm_origin_dump(const struct larm_origin *origin, enum larm_log_level level);

#endif
