#include "net/verbs/endpoint/dump.h"

#include "net/common/texts.h"
#include "net/verbs/link/link.h"

/* A server may have tens of thousands. */
#define MOST_LINKS_SHOWN 32

static void dump_pool(const char *name, const struct larm_verbs_pool *pool,
                      enum larm_log_level level)
{
    if (pool->cap > 0)
        larm_log(level, "  %s: %u in use of %u, at most %u; %s pinned", name, pool->taken,
                 pool->count, pool->cap, larm_size_text(pool->count * pool->buffer_bytes).text);
}

static void dump_link(const struct larm_verbs_link *link, enum larm_log_level level)
{
    const struct larm_verbs_outbound *const out = &link->out;
    const size_t ring_used =
        (size_t)(uint16_t)(out->ring_written - out->ring_freed) * LARM_VERBS_RING_UNIT;

    larm_log(level,
             "  rank %d on %s: %s, queue pair %#x; %u queued, %u posted, %u buffers; %u of %u "
             "credits left; %zu of %u bytes of its ring filled; %s ring here",
             link->rank, link->endpoint->device->job.host_of(link->rank),
             larm_handshake_state_name(link->handshake.state),
             link->queue_pair ? link->queue_pair->qp_num : 0, out->queued.count, out->posted.count,
             out->buffers, (uint16_t)(out->window - out->sequence + out->consumed), out->window,
             out->ring.bytes ? ring_used : 0, out->ring.bytes, link->in.ring ? "a" : "no");
}

static bool is_busy(const struct larm_verbs_link *link)
{
    return link->handshake.state != LARM_HANDSHAKE_ESTABLISHED || link->out.queued.count > 0 ||
           larm_verbs_awaits_completion(link);
}

/* Returns how many more may be shown. */
static int dump_links(const struct larm_verbs_endpoint *endpoint, bool busy, int allowance,
                      enum larm_log_level level)
{
    LARM_LIST_FOREACH(item, &endpoint->links) {
        const struct larm_verbs_link *const link = LARM_VERBS_LINK_OF(item, in_endpoint);

        if (is_busy(link) == busy && allowance-- > 0)
            dump_link(link, level);
    }
    return allowance;
}

void larm_verbs_dump(const struct larm_net_endpoint *handle, enum larm_log_level level)
{
    const struct larm_verbs_endpoint *const endpoint = (const struct larm_verbs_endpoint *)handle;

    if (!larm_log_enabled(level))
        return;
    larm_log(level, "verbs %s on %s: %zu links of at most %u; %u of %u sends posted; inline %u",
             larm_net_role_name(endpoint->role), endpoint->device->name, endpoint->by_name.count,
             endpoint->plan.max_links, endpoint->posted, endpoint->plan.max_posted,
             endpoint->max_inline);
    dump_pool("send buffers", &endpoint->send_pool, level);
    dump_pool("receive buffers", &endpoint->receive_pool, level);
    dump_pool("rings", &endpoint->ring_pool, level);

    const int left =
        dump_links(endpoint, false, dump_links(endpoint, true, MOST_LINKS_SHOWN, level), level);

    if (left < 0)
        larm_log(level, "  and %d more links", -left);
}
