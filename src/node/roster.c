#include "node/roster.h"

#include <stdio.h>
#include <stdlib.h>

#include "base/log.h"
#include "base/system.h"
#include "node/topology.h"

struct entry {
    int rank;
    struct larm_local_socket_name socket;
};

/* Only the thread that starts the library has a roster, so a failure in another finds it empty. */
static _Thread_local struct roster {
    char host[LARM_HOST_NAME_BYTES];
    uint64_t token;
    struct entry *entries;
    size_t count;
} * roster;

void larm_roster_open(const char *host, uint64_t token)
{
    roster = larm_calloc(1, sizeof *roster);
    snprintf(roster->host, sizeof roster->host, "%s", host);
    roster->token = token;
}

void larm_roster_add(int rank, const struct larm_local_socket_name *socket)
{
    roster->entries = larm_realloc(roster->entries, roster->count + 1, sizeof *roster->entries);
    roster->entries[roster->count++] = (struct entry){rank, *socket};
}

void larm_roster_close(void)
{
    free(roster->entries);
    free(roster);
    roster = NULL;
}

static const struct entry *find_ended(void)
{
    for (size_t i = 0; i < roster->count; i++)
        if (larm_local_socket_probe(&roster->entries[i].socket) == LARM_SOCKET_CLOSED)
            return &roster->entries[i];
    return NULL;
}

void larm_roster_check(void)
{
    const struct entry *ended = find_ended();

    /* Second, because a rank that has given the cause says so before it ends. */
    if (larm_local_socket_take_token(roster->token))
        larm_terminate(EXIT_FAILURE);
    if (ended)
        larm_fatal("ARMCI_Init",
                   "lost rank %d on %s: it was killed or ended during start-up; see its own output",
                   ended->rank, roster->host);
}

void larm_roster_announce_failure(void)
{
    for (size_t i = 0; roster && i < roster->count; i++)
        larm_local_socket_send_token(&roster->entries[i].socket, roster->token);
}
