/* The TCP transport's operations table, and its event loop. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/assert.h"
#include "base/settings.h"
#include "base/system.h"
#include "net/common/texts.h"
#include "net/tcp/ops.h"
#include "net/tcp/survey.h"
#include "net/tcp/tcp.h"

/* All sockets are asked this often while the latest link is silent, */
#define SURVEY_PERIOD (2 * LARM_MICROSECOND)
/* and once it has brought this much, with each read counted as at least a page. */
#define SURVEY_BYTES (32 * LARM_KIB)
#define READ_WEIGHT (4 * LARM_KIB)
#define EVENTS_PER_PASS 32
#define SHORTEST_TICK (10 * LARM_MILLISECOND)
#define LONGEST_TICK (500 * LARM_MILLISECOND)
/* A longer gap between ticks means that this process was held up, which is not the peer's fault. */
#define LONGEST_GAP LARM_SECOND

static struct larm_tcp_endpoint *endpoint_of(struct larm_net_endpoint *handle)
{
    return (struct larm_tcp_endpoint *)handle;
}

static const struct larm_tcp_endpoint *const_endpoint_of(const struct larm_net_endpoint *handle)
{
    return (const struct larm_tcp_endpoint *)handle;
}

static int count_devices(char *why, size_t capacity)
{
    struct larm_tcp_host host;
    struct larm_tcp_places places;

    if (!larm_tcp_survey(&host, why, capacity))
        return 0;
    bool usable =
        larm_tcp_choose(&host, larm_settings.tcp_interface, false, &places, why, capacity) ||
        larm_tcp_choose(&host, larm_settings.tcp_interface, true, &places, why, capacity);
    free(host.interfaces);
    /* A link uses one address, so further interfaces are no reason for further servers. */
    return usable ? 1 : 0;
}

static int most_servers(void)
{
    const struct larm_port_range ports = larm_settings.tcp_ports;

    return ports.first == 0 ? INT32_MAX : ports.last - ports.first + 1;
}

static void close_device(struct larm_net_device *handle)
{
    struct larm_tcp_device *device = (struct larm_tcp_device *)handle;

    free(device->host.interfaces);
    free(device);
}

static struct larm_net_device *open_device(const struct larm_net_job *job, char *why,
                                           size_t capacity)
{
    struct larm_tcp_device *device = larm_calloc(1, sizeof *device);
    struct larm_net_device *handle = (struct larm_net_device *)device;

    device->job = *job;
    larm_tcp_raise_limit(job->size);
    if (larm_tcp_survey(&device->host, why, capacity) &&
        larm_tcp_choose(&device->host, larm_settings.tcp_interface, job->one_host, &device->places,
                        why, capacity))
        return handle;
    close_device(handle);
    return NULL;
}

static const char *device_path(const struct larm_net_device *handle)
{
    (void)handle;
    return NULL;
}

static void free_retired(struct larm_tcp_endpoint *endpoint)
{
    while (!larm_list_empty(&endpoint->retired))
        free(larm_list_pop(&endpoint->retired));
}

static void close_endpoint(struct larm_net_endpoint *handle)
{
    struct larm_tcp_endpoint *endpoint = endpoint_of(handle);

    if (endpoint->listener)
        larm_tcp_listen_stop(endpoint->listener);
    larm_tcp_dial_stop(endpoint);
    larm_tcp_watch_stop(endpoint);
    LARM_LIST_FOREACH(item, &endpoint->links)
        larm_tcp_link_drop(LARM_CONTAINER_OF(item, struct larm_tcp_link, entry));
    free_retired(endpoint);
    LARM_ASSERT(endpoint->unsettled == 0);
    larm_tcp_free_buffers(&endpoint->buffers);
    larm_close(&endpoint->epoll);
    free(endpoint);
}

static struct larm_net_endpoint *
open_endpoint(struct larm_net_device *device, enum larm_net_role role,
              const struct larm_net_events *events, void *owner, struct larm_net_traits *traits,
              struct larm_net_address *address, char *why, size_t capacity)
{
    int epoll = epoll_create1(EPOLL_CLOEXEC);

    if (epoll < 0) {
        snprintf(why, capacity, "epoll_create1: %s; check ulimit -n", larm_strerror(errno));
        return NULL;
    }
    struct larm_tcp_endpoint *endpoint = larm_calloc(1, sizeof *endpoint);
    struct larm_net_endpoint *handle = (struct larm_net_endpoint *)endpoint;

    endpoint->device = (const struct larm_tcp_device *)device;
    endpoint->events = *events;
    endpoint->owner = owner;
    endpoint->epoll = epoll;
    endpoint->dials_due = endpoint->admissions_due = LARM_NEVER;
    endpoint->last_tick = larm_now();
    endpoint->tick = larm_min(larm_max(larm_settings.timeout / 40, SHORTEST_TICK), LONGEST_TICK);
    larm_list_init(&endpoint->links);
    larm_list_init(&endpoint->retired);
    larm_list_init(&endpoint->dials);
    larm_list_init(&endpoint->watch.sockets);
    *traits = (struct larm_net_traits){.follows[LARM_NET_MESSAGE][LARM_NET_MESSAGE] = true,
                                       .can_sleep = true,
                                       .max_message = LARM_TCP_MAX_MESSAGE,
                                       .costs.send = 4 * LARM_MICROSECOND};
    traits->max_links = larm_tcp_share_descriptors(endpoint, role);
    if (role == LARM_NET_SERVER && !larm_tcp_listen(endpoint, address, why, capacity)) {
        close_endpoint(handle);
        return NULL;
    }
    return handle;
}

static struct larm_net_link *connect_link(struct larm_net_endpoint *handle,
                                          const struct larm_net_address *address, int rank,
                                          void *context)
{
    struct larm_tcp_link *link = larm_tcp_link_create(endpoint_of(handle), rank);

    link->context = context;
    larm_tcp_dial(link, address);
    return larm_tcp_handle(link);
}

static void serve_socket(struct larm_tcp_socket *socket, uint32_t events)
{
    if (socket->fd >= 0)
        socket->handlers->ready(socket, events);
}

/*
 * Of the links that are streaming, only the one that has waited longest is read in each pass. A
 * lone request then waits for one long read, however many streams there are.
 */
static bool serve_sockets(struct larm_tcp_endpoint *endpoint)
{
    struct epoll_event events[EVENTS_PER_PASS];
    /* Level-triggered sockets go to the back of epoll's list, so every one gets its turn. */
    int count = epoll_wait(endpoint->epoll, events, EVENTS_PER_PASS, 0);
    struct larm_tcp_socket *stream = NULL;

    if (count < 0 && errno != EINTR)
        larm_fatal_errno("epoll_wait");
    for (int i = 0; i < count; i++) {
        struct larm_tcp_socket *socket = events[i].data.ptr;

        if (socket->bulk_turn == 0 || events[i].events != EPOLLIN)
            serve_socket(socket, events[i].events);
        else if (!stream || socket->bulk_turn < stream->bulk_turn)
            stream = socket;
    }
    if (stream)
        serve_socket(stream, EPOLLIN);
    return count > 0;
}

/* The next message mostly comes where the last did, and reading there saves asking first. */
static bool receive(struct larm_tcp_endpoint *endpoint, uint64_t now)
{
    if (endpoint->latest && endpoint->unsurveyed_bytes < SURVEY_BYTES) {
        if (larm_tcp_link_receive(endpoint->latest)) {
            endpoint->unsurveyed_bytes += READ_WEIGHT;
            return true;
        }
        if (now - endpoint->last_survey < SURVEY_PERIOD)
            return false;
    }
    if (!endpoint->listener && larm_list_empty(&endpoint->links))
        return false;
    endpoint->last_survey = now;
    endpoint->unsurveyed_bytes = 0;
    return serve_sockets(endpoint);
}

static void keep_house(struct larm_tcp_endpoint *endpoint, uint64_t now)
{
    uint64_t elapsed = larm_min(now - endpoint->last_tick, LONGEST_GAP);

    endpoint->last_tick = now;
    larm_tcp_trim_buffers(&endpoint->buffers);
    larm_tcp_watch_tick(endpoint, now, elapsed);
    if (endpoint->listener)
        larm_tcp_listen_tick(endpoint->listener, now, elapsed);
}

static bool progress(struct larm_net_endpoint *handle)
{
    struct larm_tcp_endpoint *endpoint = endpoint_of(handle);
    /* Timers come first, to keep the clock off the path from a message to its waiter. */
    uint64_t now = larm_now();
    bool worked = now >= endpoint->dials_due;

    if (LARM_UNLIKELY(worked))
        larm_tcp_dial_timers(endpoint, now);
    if (LARM_UNLIKELY(now >= endpoint->admissions_due))
        larm_tcp_listen_admit(endpoint->listener, now);
    if (LARM_UNLIKELY(now - endpoint->last_tick >= endpoint->tick))
        keep_house(endpoint, now);
    worked |= receive(endpoint, now);
    worked |= !larm_list_empty(&endpoint->retired);
    free_retired(endpoint);
    return worked;
}

static bool needs_progress(const struct larm_net_endpoint *handle)
{
    return const_endpoint_of(handle)->unsettled > 0;
}

static int descriptor(const struct larm_net_endpoint *handle)
{
    return const_endpoint_of(handle)->epoll;
}

static uint64_t arm(struct larm_net_endpoint *handle)
{
    return larm_min(endpoint_of(handle)->dials_due, endpoint_of(handle)->admissions_due);
}

static void dump(const struct larm_net_endpoint *handle, enum larm_log_level level)
{
    static const char *const flows[] = {[LARM_TCP_OPENING] = "connecting",
                                        [LARM_TCP_FLOWING] = "open",
                                        [LARM_TCP_BLOCKED] = "waiting for the peer to read",
                                        [LARM_TCP_BROKEN] = "broken"};
    const struct larm_tcp_endpoint *endpoint = const_endpoint_of(handle);
    const char *role = larm_net_role_name(endpoint->listener ? LARM_NET_SERVER : LARM_NET_ORIGIN);
    int links = 0;

    LARM_LIST_FOREACH(item, &endpoint->links) {
        const struct larm_tcp_link *link = LARM_CONTAINER_OF(item, struct larm_tcp_link, entry);
        size_t unsent = link->out.sealed - link->out.sent + link->out.open;
        size_t partial = link->in.end - link->in.start;

        links++;
        if (link->flow != LARM_TCP_FLOWING || unsent || partial || link->socket.unanswered)
            larm_log(level,
                     "tcp %s: rank %d on %s: %s, %zu bytes to send, %zu of a message received, "
                     "silent for %.1f s",
                     role, link->rank, endpoint->device->job.host_of(link->rank), flows[link->flow],
                     unsent, partial, (double)link->socket.unanswered / (double)LARM_SECOND);
    }
    larm_log(level, "tcp %s: %d links, idle unless listed; %zu spare buffers", role, links,
             endpoint->buffers.count);
}

const struct larm_net_ops larm_tcp_ops = {
    .name = "tcp",
    .title = "TCP",
    .path = LARM_PATH_TCP,
    .count_devices = count_devices,
    .most_servers = most_servers,
    .open_device = open_device,
    .close_device = close_device,
    .device_path = device_path,
    .open_endpoint = open_endpoint,
    .close_endpoint = close_endpoint,
    .connect = connect_link,
    .disconnect = larm_tcp_disconnect,
    .reserve = larm_tcp_reserve,
    .commit = larm_tcp_commit,
    .commit_with = larm_tcp_commit_with,
    .flush = larm_tcp_flush,
    .progress = progress,
    .needs_progress = needs_progress,
    .fd = descriptor,
    .arm = arm,
    .dump = dump,
};
