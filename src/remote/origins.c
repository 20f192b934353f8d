#include "remote/origins.h"

#include <stdlib.h>

#include "base/settings.h"

/* Threads that share a core cannot get in each other's way. */
size_t larm_origins_wanted(const struct larm_topology *t, int chosen, bool is_threaded)
{
    const int own_cores = is_threaded ? t->host_cores / t->host_size : 1;
    const size_t wanted = larm_max((size_t)(chosen == LARM_AUTO ? own_cores : chosen), 1);

    return larm_min(wanted, larm_min(larm_far_servers(t), LARM_MOST_ORIGINS));
}

bool larm_origins_open(struct larm_origins *origins, const struct larm_surroundings *around,
                       char *why, size_t capacity)
{
    struct larm_origin *origin = larm_origin_open(around, origins->count, why, capacity);

    if (!origin)
        return false;
    struct larm_progress *progress = larm_calloc(1, sizeof *progress);

    progress->origin = origin;
    origins->progress[origins->count++] = progress;
    origins->topology = origin->endpoint.topology;
    return true;
}

void larm_origins_start(struct larm_origins *origins, const struct larm_net_address *addresses,
                        size_t most_links)
{
    origins->handles.origins = origins->count;
    for (size_t i = 0; i < origins->count; i++)
        larm_origin_start(larm_origin_at(origins, i), &origins->handles, addresses, most_links);
}

void larm_origins_drive(struct larm_origins *origins, struct larm_server *server,
                        struct larm_waiting *waiting, struct larm_berth berth,
                        const struct larm_waker *waker, void *context)
{
    larm_serving_start(&origins->serving, server, waiting, berth.seat, waker, context);
    for (size_t i = 0; i < origins->count; i++)
        larm_progress_start(origins->progress[i], &origins->serving, berth, waker, context);
}

void larm_origins_close(struct larm_origins *origins)
{
    for (size_t i = 0; i < origins->count; i++) {
        larm_origin_close(larm_origin_at(origins, i));
        free(origins->progress[i]);
    }
    larm_handles_clear(&origins->handles);
    origins->count = 0;
}

struct larm_pin *larm_origins_pin(const struct larm_origins *origins, struct larm_span span)
{
    uint64_t unused_rkey;
    struct larm_net_region *region =
        larm_endpoint_register(&larm_origin_at(origins, 0)->endpoint, span, false, &unused_rkey);

    if (!region)
        return NULL;
    struct larm_pin *pin = larm_malloc(sizeof *pin);

    *pin = (struct larm_pin){.span = span, .regions = {region}};
    return pin;
}

struct larm_net_region *larm_pin_region(struct larm_pin *pin, const struct larm_origin *origin)
{
    const struct larm_transport *transport = &origin->endpoint.transport;
    const size_t i =
        transport->traits.registration == LARM_NET_PER_ENDPOINT ? origin->endpoint.index : 0;
    uint64_t unused_rkey;

    if (LARM_UNLIKELY(!pin->regions[i] && !pin->is_refused[i])) {
        pin->regions[i] = transport->ops->register_memory(
            transport->endpoint, (void *)pin->span.start, pin->span.bytes, false, &unused_rkey);
        pin->is_refused[i] = !pin->regions[i];
    }
    return pin->regions[i];
}

void larm_origins_unpin(const struct larm_origins *origins, struct larm_pin *pin)
{
    for (size_t i = 0; i < origins->count; i++)
        if (pin->regions[i])
            larm_endpoint_deregister(&larm_origin_at(origins, i)->endpoint, pin->regions[i]);
    free(pin);
}

unsigned larm_origins_attend(struct larm_origins *origins, unsigned duties)
{
    unsigned left = 0;

    if (duties & LARM_ATTEND_NEIGHBOURS)
        larm_serving_attend_neighbours(&origins->serving);
    if ((duties & (LARM_ATTEND_SERVER | LARM_ATTEND_NEIGHBOURS)) &&
        larm_serving_attend(&origins->serving))
        left |= LARM_ATTEND_SERVER;
    for (size_t i = 0; i < origins->count; i++)
        if (duties >> i & 1 && larm_progress_attend(origins->progress[i]))
            left |= 1U << i;
    return left;
}
