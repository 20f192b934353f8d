/* Waits and fences, which may span a rank's origins. */
#include "remote/origins.h"
#include "remote/remote.h"

void larm_remote_wait_own(const struct larm_remote *remote, struct larm_handle handle,
                          const char *call, int target)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, target);

    larm_progress_await(progress, handle, call, target);
    larm_progress_leave(progress);
}

/* The profile shares the time among the targets. A blocking call's is its own target's anyway. */
static void await_part(struct larm_progress *progress, struct larm_handle handle, const char *what,
                       int peer)
{
    const struct larm_origin *origin = progress->origin;

    if (LARM_UNLIKELY(larm_profiling))
        larm_handle_time_wait(origin->handles, origin->endpoint.index, handle, larm_now());
    larm_progress_await(progress, handle, what, peer);
}

static void poll_origins(const struct larm_origins *origins, uint32_t set)
{
    for (; set != 0; set &= set - 1) {
        struct larm_progress *progress = origins->progress[__builtin_ctz(set)];

        larm_progress_enter(progress);
        larm_progress_poll(progress);
        larm_progress_leave(progress);
    }
}

/* One origin after another. What the later ones hold back travels meanwhile. */
static void await_parts(const struct larm_origins *origins, struct larm_handle handle,
                        const char *what, int peer)
{
    uint32_t set = larm_handle_origins(&origins->handles, handle);

    poll_origins(origins, set & (set - 1));
    for (; set != 0; set &= larm_handle_origins(&origins->handles, handle)) {
        struct larm_progress *progress = origins->progress[__builtin_ctz(set)];

        larm_progress_enter(progress);
        await_part(progress, handle, what, peer);
        larm_progress_leave(progress);
    }
}

void larm_remote_wait(const struct larm_remote *remote, struct larm_handle handle)
{
    await_parts(remote->origins, handle, "a non-blocking operation", LARM_NO_PEER);
}

bool larm_remote_is_complete(const struct larm_remote *remote, struct larm_handle handle)
{
    return larm_handle_origins(&remote->origins->handles, handle) == 0;
}

bool larm_remote_test(const struct larm_remote *remote, struct larm_handle handle)
{
    poll_origins(remote->origins, larm_handle_origins(&remote->origins->handles, handle));
    return larm_remote_is_complete(remote, handle);
}

static bool is_dirty(const struct larm_origin *origin)
{
    /* Acquire: we must see the data of gets that another thread completed. */
    return atomic_load_explicit(&origin->is_dirty, memory_order_acquire);
}

/* A fence, or a wait for local completion, on all servers. */
struct settlement {
    enum larm_route route;
    int lenient_server; /* whose connection need only be complete locally, or LARM_NO_PEER */
    struct larm_handle handle;
    size_t servers; /* that it has marked */
    int last_server;
};

static void mark_all(struct larm_progress *progress, struct settlement *settlement)
{
    LARM_LIST_FOREACH(item, &progress->origin->dirty) {
        struct larm_connection *connection = LARM_CONNECTION_OF(item, in_dirty);
        const int server = connection->channel.peer;

        settlement->servers++;
        settlement->last_server = server;
        larm_origin_mark(connection,
                         server == settlement->lenient_server ? LARM_MARKER : settlement->route,
                         &settlement->handle);
    }
}

/* The last origin goes from marking to waiting under its lock, which saves calling for help. */
static void settle_all(const struct larm_origins *origins, struct settlement settlement,
                       const char *what)
{
    struct larm_progress *entered = NULL;

    for (size_t i = 0; i < origins->count; i++) {
        if (!is_dirty(larm_origin_at(origins, i)))
            continue;
        if (entered)
            larm_progress_leave(entered);
        entered = origins->progress[i];
        larm_progress_enter(entered);
        mark_all(entered, &settlement);
    }
    if (!entered)
        return;
    const int peer = settlement.servers == 1 ? settlement.last_server : LARM_NO_PEER;

    await_part(entered, settlement.handle, what, peer);
    larm_progress_leave(entered);
    await_parts(origins, settlement.handle, what, peer);
}

static void settle(const struct larm_remote *remote, int target, enum larm_route route,
                   const char *what)
{
    struct larm_handle handle = {0};

    if (target == LARM_ALL_TARGETS) {
        settle_all(remote->origins,
                   (struct settlement){.route = route, .lenient_server = LARM_NO_PEER}, what);
        return;
    }
    struct larm_progress *progress = larm_enter_for(remote->origins, target);

    larm_origin_mark(larm_origin_connection(progress->origin, target), route, &handle);
    await_part(progress, handle, what, target);
    larm_progress_leave(progress);
}

void larm_remote_wait_target(const struct larm_remote *remote, int target)
{
    settle(remote, target, LARM_MARKER, "non-blocking operations");
}

void larm_remote_fence(const struct larm_remote *remote, int target)
{
    settle(remote, target, LARM_FENCE, "a fence");
}

void larm_remote_fence_for_unlock(const struct larm_remote *remote, int owner)
{
    const int server = larm_server_rank(remote->origins->topology, owner);

    settle_all(remote->origins, (struct settlement){.route = LARM_FENCE, .lenient_server = server},
               "a fence");
}

void larm_remote_poll(const struct larm_remote *remote)
{
    for (size_t i = 0; i < remote->origins->count; i++) {
        struct larm_progress *progress = remote->origins->progress[i];

        if (!larm_endpoint_trylock(&progress->origin->endpoint))
            continue;
        larm_progress_poll(progress);
        larm_progress_leave(progress);
    }
}

void larm_remote_poll_in_passing(const struct larm_remote *remote)
{
    if (remote->origins && remote->origins->count == 1)
        larm_remote_poll(remote);
}

void larm_remote_begin_series(const struct larm_remote *remote)
{
    if (remote->origins)
        larm_serving_begin_series(&remote->origins->serving);
}

void larm_remote_end_series(const struct larm_remote *remote)
{
    if (remote->origins)
        larm_serving_end_series(&remote->origins->serving);
}

bool larm_remote_is_dirty(const struct larm_remote *remote)
{
    for (size_t i = 0; i < remote->origins->count; i++)
        if (is_dirty(larm_origin_at(remote->origins, i)))
            return true;
    return false;
}
