#include "remote/server/backlog.h"

#include <stdlib.h>
#include <string.h>

#include "base/list.h"
#include "base/system.h"
#include "node/segment.h"

struct packet {
    struct larm_list link;
    struct larm_envelope envelope;
    char body[];
};

static struct larm_list *queues; /* by local rank */

void larm_backlog_start(void)
{
    queues = larm_calloc((size_t)larm_topology.local_size, sizeof *queues);
    for (int local = 0; local < larm_topology.local_size; local++)
        larm_list_init(&queues[local]);
}

static void drop_first(struct larm_list *queue)
{
    free(LARM_CONTAINER_OF(larm_list_pop(queue), struct packet, link));
}

void larm_backlog_stop(void)
{
    for (int local = 0; local < larm_topology.local_size; local++)
        while (!larm_list_empty(&queues[local]))
            drop_first(&queues[local]);
    free(queues);
}

static void deliver_queue(int local)
{
    struct larm_inbox *inbox = &larm_segment.neighbours[local].inbox;
    struct larm_list *queue = &queues[local];

    while (!larm_list_empty(queue)) {
        const struct packet *packet = LARM_CONTAINER_OF(queue->next, struct packet, link);

        if (larm_inbox_forward(inbox, &packet->envelope, packet->body))
            drop_first(queue);
        /* Room made before the rank could see this wish is found by trying once more. */
        else if (atomic_exchange(&inbox->server_wants_room, true))
            return;
    }
}

void larm_deliver_or_hold(int target, const struct larm_envelope *envelope, const void *body)
{
    const int local = larm_topology.local_rank_of[target];

    if (larm_list_empty(&queues[local]) &&
        larm_inbox_forward(&larm_neighbour(target)->inbox, envelope, body))
        return;
    struct packet *packet = larm_malloc(sizeof *packet + envelope->bytes);

    packet->envelope = *envelope;
    memcpy(packet->body, body, envelope->bytes);
    larm_list_append(&queues[local], &packet->link);
    deliver_queue(local);
}

void larm_backlog_retry(void)
{
    for (int local = 0; local < larm_topology.local_size; local++)
        deliver_queue(local);
}
