#include "remote/server/backlog.h"

#include <stdlib.h>

struct packet {
    struct larm_list entry;
    struct larm_envelope envelope;
    char body[];
};

static int neighbours_of(const struct larm_server *server)
{
    return server->endpoint.topology->local_size;
}

void larm_backlogs_create(struct larm_server *server)
{
    server->backlogs = larm_calloc((size_t)neighbours_of(server), sizeof *server->backlogs);
    for (int local = 0; local < neighbours_of(server); local++)
        larm_list_init(&server->backlogs[local]);
}

static void drop_first(struct larm_list *backlog)
{
    free(LARM_CONTAINER_OF(larm_list_pop(backlog), struct packet, entry));
}

void larm_backlogs_destroy(struct larm_server *server)
{
    for (int local = 0; local < neighbours_of(server); local++)
        while (!larm_list_empty(&server->backlogs[local]))
            drop_first(&server->backlogs[local]);
    free(server->backlogs);
}

static void retry(struct larm_server *server, int local)
{
    struct larm_inbox *inbox = &server->endpoint.node->segment->neighbours[local].inbox;
    struct larm_list *backlog = &server->backlogs[local];

    while (!larm_list_empty(backlog)) {
        const struct packet *packet = LARM_CONTAINER_OF(backlog->next, struct packet, entry);

        if (larm_inbox_forward(inbox, &packet->envelope, packet->body)) {
            drop_first(backlog);
            larm_inbox_count_handed_over(inbox);
        } else if (atomic_exchange(&inbox->server_wants_room, true)) {
            /* Room made before the rank could see that wish was found by this second try. */
            return;
        }
    }
}

void larm_backlog_deliver(struct larm_server *server, int target,
                          const struct larm_envelope *envelope, const void *body)
{
    const int local = server->endpoint.topology->local_rank_of[target];
    struct larm_inbox *inbox = &larm_neighbour(server->endpoint.node, target)->inbox;

    if (larm_list_empty(&server->backlogs[local]) && larm_inbox_forward(inbox, envelope, body))
        return;
    struct packet *packet = larm_malloc(sizeof *packet + envelope->bytes);

    packet->envelope = *envelope;
    memcpy(packet->body, body, envelope->bytes);
    larm_list_append(&server->backlogs[local], &packet->entry);
    larm_inbox_count_set_aside(inbox);
    retry(server, local);
}

void larm_backlogs_retry(struct larm_server *server)
{
    for (int local = 0; local < neighbours_of(server); local++)
        retry(server, local);
}
