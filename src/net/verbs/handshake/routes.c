/*
 * On RoCE, making a handle is a system call that waits for ARP, and for a second if the port does
 * not answer. Our caller holds its endpoint's lock, so a thread makes that call.
 */
#include "net/verbs/handshake/routes.h"

#include <errno.h>
#include <stdlib.h>

#include "base/clock.h"
#include "base/standard_fds.h"
#include "base/system.h"
#include "base/threads.h"

/* A port that is there answers well within this. */
#define PATIENCE (20 * LARM_MILLISECOND)

struct route {
    struct ibv_pd *domain;
    struct ibv_ah_attr attributes;
    bool is_sought; /* until seeker is joined, the members below are its own */
    pthread_t seeker;
    struct ibv_ah *handle;
    int error;
};

/* A collision among a million ports has a chance of one in 2^24. */
static uint64_t name_of(const struct larm_verbs_location *to)
{
    return larm_mix(larm_mix(larm_mix(0, to->lid), to->gid.global.subnet_prefix),
                    to->gid.global.interface_id) |
           1;
}

static void *seek(void *argument)
{
    struct route *const route = argument;

    /* Some providers ask the kernel for the route, through a socket. */
    larm_standard_fds_hold();
    route->handle = ibv_create_ah(route->domain, &route->attributes);
    route->error = errno ? errno : EIO;
    larm_standard_fds_release();
    return NULL;
}

static void await_seeker(struct route *route, uint64_t patience)
{
    struct timespec now;

    if (clock_gettime(CLOCK_REALTIME, &now) != 0)
        larm_fatal_errno("clock_gettime");

    const struct timespec deadline =
        larm_timespec((uint64_t)now.tv_sec * LARM_SECOND + (uint64_t)now.tv_nsec + patience);
    const int error = pthread_timedjoin_np(route->seeker, NULL, &deadline);

    route->is_sought = error == ETIMEDOUT;
    if (!route->is_sought)
        larm_check("pthread_timedjoin_np", error);
}

static struct route *begin_route(const struct larm_verbs_routes *routes,
                                 const struct larm_verbs_location *to)
{
    struct route *const route = larm_malloc(sizeof *route);

    *route =
        (struct route){.domain = routes->domain,
                       .attributes = larm_verbs_route(&routes->device->choice, to, &larm_settings)};
    if (to->network != LARM_VERBS_INFINIBAND &&
        larm_thread_create(&route->seeker, seek, route) == 0)
        await_seeker(route, PATIENCE);
    else
        seek(route);
    return route;
}

bool larm_verbs_routes_include(const struct larm_verbs_routes *routes,
                               const struct larm_verbs_location *to)
{
    return larm_map_find(&routes->by_port, name_of(to)) != NULL;
}

int larm_verbs_routes_find(struct larm_verbs_routes *routes, const struct larm_verbs_location *to,
                           struct ibv_ah **handle)
{
    struct larm_map_entry *entry = larm_map_find(&routes->by_port, name_of(to));

    if (LARM_UNLIKELY(!entry)) {
        entry = larm_map_insert(&routes->by_port, name_of(to));
        entry->pointer = begin_route(routes, to);
    }

    struct route *const route = entry->pointer;

    if (LARM_UNLIKELY(route->is_sought))
        await_seeker(route, 0);
    if (route->is_sought)
        return EINPROGRESS;
    *handle = route->handle;
    if (LARM_LIKELY(route->handle))
        return 0;

    const int error = route->error;

    larm_map_remove(&routes->by_port, entry);
    free(route);
    return error;
}

void larm_verbs_routes_forget(struct larm_verbs_routes *routes)
{
    for (size_t i = 0; i < routes->by_port.capacity; i++) {
        if (routes->by_port.entries[i].key == 0)
            continue;

        struct route *const route = routes->by_port.entries[i].pointer;

        if (route->is_sought)
            larm_check("pthread_join", pthread_join(route->seeker, NULL));
        if (route->handle)
            larm_verbs_check(routes->device, "ibv_destroy_ah", ibv_destroy_ah(route->handle));
        free(route);
    }
    larm_map_clear(&routes->by_port);
}
