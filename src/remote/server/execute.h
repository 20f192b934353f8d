/* Checks and carries out a client's requests. Nothing here blocks on a rank or on the network. */
#ifndef LARM_REMOTE_SERVER_EXECUTE_H
#define LARM_REMOTE_SERVER_EXECUTE_H

#include "remote/server/client.h"

struct larm_executed {
    size_t bytes;
    uint32_t records;
};

/*
 * Stops at an accumulate whose lock stays held, or at data that is being pulled. That must be the
 * first record of the client's next call. Replies are queued, not sent.
 */
struct larm_executed larm_execute(struct larm_client *client, const void *records, size_t bytes);

/* Returns the first record's length. Ends the job if it is wrong, or says that the job has failed.
 */
size_t larm_execute_decode(const struct larm_client *client, const void *records, size_t bytes,
                           struct larm_decoded_request *request);

#endif
