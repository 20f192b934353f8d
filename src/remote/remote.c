#include "remote/remote.h"

#include "node/bounds.h"
#include "remote/origin/flush.h"
#include "remote/origin/route.h"
#include "remote/progress.h"

/* Takes the origin's lock. */
static struct larm_origin *enter(const struct larm_remote *remote)
{
    larm_progress_enter(remote->progress);
    return remote->progress->origin;
}

static void leave(const struct larm_remote *remote)
{
    larm_progress_leave(remote->progress);
}

static void perform(const struct larm_remote *remote, struct larm_request *request,
                    const char *what)
{
    const int target = request->head.target;
    struct larm_handle handle = {0};

    larm_progress_submit(remote->progress, request, &handle);
    larm_progress_await(remote->progress, handle, what, target);
}

void larm_remote_add_listing(const struct larm_remote *remote, struct larm_listing *listing)
{
    larm_directory_add(&enter(remote)->directory, listing);
    leave(remote);
}

void larm_remote_remove_listing(const struct larm_remote *remote, struct larm_listing *listing)
{
    larm_directory_remove(&enter(remote)->directory, listing);
    leave(remote);
}

/* The address may be from ARMCI_Memget, or from a group that we are not in. */
static LARM_NOINLINE const struct larm_block *ask_server(const struct larm_remote *remote,
                                                         const struct larm_argument *argument,
                                                         int target, struct larm_span span)
{
    struct larm_origin *origin = remote->progress->origin;
    struct larm_request *request = larm_request_create(&origin->endpoint.pool, LARM_REQUEST_LOOKUP,
                                                       target, (uintptr_t)argument->value);
    struct larm_found_block block = {0};

    larm_request_set_answer(request, &block, sizeof block);
    perform(remote, request, "the check of an address");
    /* Its owner has yet to leave a free that we have left. */
    if (larm_bounds_was_freed(block.closing))
        block.span = (struct larm_span){0};
    if (!larm_span_contains(block.span, span))
        larm_reject_address(argument, target, span, block.span);
    return larm_directory_remember(&origin->directory, target, block.span);
}

/* The result lasts until the lock is next released. */
static const struct larm_block *locate(const struct larm_remote *remote,
                                       const struct larm_argument *argument, int target,
                                       struct larm_span span)
{
    const struct larm_block *block =
        larm_directory_find(&remote->progress->origin->directory, target, span);

    return LARM_LIKELY(block) ? block : ask_server(remote, argument, target, span);
}

struct larm_standing larm_remote_check(const struct larm_remote *remote,
                                       const struct larm_argument *argument, int target,
                                       struct larm_span span)
{
    struct larm_origin *origin = enter(remote);

    locate(remote, argument, target, span);

    const struct larm_connection *connection = larm_origin_connection(origin, target);
    const struct larm_standing standing = {larm_list_empty(&connection->in_dirty),
                                           larm_connection_is_open_on_link(connection)};

    leave(remote);
    return standing;
}

/* Gives up the lock meanwhile, since registering is slow. True if the bytes are the library's. */
static LARM_NOINLINE bool find_local_region(const struct larm_remote *remote,
                                            struct larm_request *request, struct larm_span span,
                                            enum larm_local_plan plan)
{
    uint64_t unused_rkey;

    leave(remote);
    const bool is_ours = remote->find_region(remote, span, &request->region);

    if (!is_ours && plan == LARM_REGISTER) {
        request->region =
            larm_endpoint_register(&remote->progress->origin->endpoint, span, true, &unused_rkey);
        request->is_transient = request->region != NULL;
    }
    enter(remote);
    return is_ours;
}

/* The next rows of a patch, or part of a row, of at most that many bytes. It refers to axes. */
static struct larm_patches cut_piece(const struct larm_patches *patches, size_t done, size_t most,
                                     struct larm_axis axes[2])
{
    const size_t limit = larm_min(most, patches->bytes - done);
    const struct larm_run here = larm_layout_run(&patches->local, done, limit);
    const struct larm_run there = larm_layout_run(&patches->remote, done, limit);

    axes[0] = (struct larm_axis){here.rows, here.stride};
    axes[1] = (struct larm_axis){there.rows, there.stride};
    return (struct larm_patches){
        .local = {here.at, here.row, here.rows > 1, &axes[0]},
        .remote = {there.at, there.row, there.rows > 1, &axes[1]},
        .local_span = larm_rows_span(here.at, here.stride, here.row, here.rows),
        .remote_span = larm_rows_span(there.at, there.stride, there.row, there.rows),
        .bytes = there.row * there.rows};
}

/*
 * Registers each piece while the one before it travels. False, with nothing started, if the patch
 * had better go whole; then the request has its region.
 */
static LARM_NOINLINE bool start_in_pieces(const struct larm_remote *remote,
                                          const struct larm_transfer *transfer,
                                          const struct larm_patches *patches,
                                          struct larm_request *whole, struct larm_rkey rkey)
{
    struct larm_origin *origin = remote->progress->origin;
    const struct larm_net_traits *traits = &origin->endpoint.transport.traits;
    const size_t least = traits->costs.registration_piece;
    const size_t count = least > 0 && patches->local.levels <= 1 ? patches->bytes / least : 0;
    struct larm_handle own = {0};

    if (find_local_region(remote, whole, patches->local_span,
                          count > 1 ? LARM_USE_OWN_REGION : LARM_REGISTER) ||
        count <= 1)
        return false;
    larm_request_free(&origin->endpoint.pool, whole);

    const size_t most = larm_round_up((patches->bytes - 1) / count + 1, LARM_CACHE_LINE);

    for (size_t done = 0; done < patches->bytes;) {
        struct larm_axis axes[2];
        const struct larm_patches piece = cut_piece(patches, done, most, axes);
        struct larm_request *request =
            larm_request_for_patch(&origin->endpoint.pool, transfer, &piece);

        if (larm_route_plan(traits, &origin->rules, request, rkey, piece.local_span) != LARM_STAGE)
            find_local_region(remote, request, piece.local_span, LARM_REGISTER);
        larm_progress_submit(remote->progress, request,
                             transfer->blocking ? &own : transfer->handle);
        /* Those that have arrived are deregistered meanwhile too. */
        larm_progress_poll(remote->progress);
        done += piece.bytes;
    }
    larm_progress_await(remote->progress, own, transfer->call, transfer->target);
    return true;
}

LARM_INLINE void start_patch(const struct larm_remote *remote, const struct larm_transfer *transfer,
                             const struct larm_patches *patches,
                             const struct larm_argument *argument, bool is_segment)
{
    struct larm_origin *origin = remote->progress->origin;
    const struct larm_rkey rkey =
        locate(remote, argument, transfer->target, patches->remote_span)->rkey;
    struct larm_request *request =
        larm_request_for_patch(&origin->endpoint.pool, transfer, patches);

    request->is_segment = is_segment;

    const enum larm_local_plan plan = larm_route_plan(
        &origin->endpoint.transport.traits, &origin->rules, request, rkey, patches->local_span);

    if (plan == LARM_USE_OWN_REGION)
        find_local_region(remote, request, patches->local_span, plan);
    else if (plan == LARM_REGISTER && start_in_pieces(remote, transfer, patches, request, rkey))
        return;
    if (transfer->blocking)
        perform(remote, request, transfer->call);
    else
        larm_progress_submit(remote->progress, request, transfer->handle);
}

static bool fetches(const struct larm_transfer *transfer)
{
    const struct larm_operation *operation = larm_operation_of(transfer->scale);

    return transfer->direction == LARM_ACC && operation && operation->old;
}

/* What a record has room for after its head and scale. */
static size_t room_in_record(const struct larm_remote *remote)
{
    return remote->progress->origin->endpoint.transport.traits.max_message -
           sizeof(struct larm_request_head) - LARM_LARGEST_ELEMENT;
}

/* Each piece is a request of one record, so that the server keeps few old values at a time. */
static LARM_NOINLINE void start_fetching_patch(const struct larm_remote *remote,
                                               const struct larm_transfer *transfer,
                                               const struct larm_patches *patches,
                                               const struct larm_argument *argument)
{
    const size_t most = larm_round_down(
        larm_min(room_in_record(remote) - sizeof(struct larm_axis), LARM_MOST_FETCHED),
        LARM_LARGEST_ELEMENT);
    struct larm_handle own = {0};

    locate(remote, argument, transfer->target, patches->remote_span);
    for (size_t done = 0; done < patches->bytes;) {
        struct larm_axis axes[2];
        const struct larm_patches piece = cut_piece(patches, done, most, axes);

        larm_progress_submit(
            remote->progress,
            larm_request_for_patch(&remote->progress->origin->endpoint.pool, transfer, &piece),
            transfer->blocking ? &own : transfer->handle);
        done += piece.bytes;
    }
    larm_progress_await(remote->progress, own, transfer->call, transfer->target);
}

void larm_remote_patch(const struct larm_remote *remote, const struct larm_transfer *transfer,
                       const struct larm_patches *patches, const struct larm_argument *argument)
{
    enter(remote);
    if (LARM_UNLIKELY(fetches(transfer)))
        start_fetching_patch(remote, transfer, patches, argument);
    else
        start_patch(remote, transfer, patches, argument, false);
    leave(remote);
}

static void check_segments(const struct larm_remote *remote, int target, void *const *far,
                           size_t bytes, size_t count, struct larm_argument argument)
{
    struct larm_span known = {0};

    for (size_t i = 0; i < count; i++) {
        const struct larm_span span = {(uintptr_t)far[i], bytes};

        if (larm_span_contains(known, span))
            continue;
        argument.index = argument.index == SIZE_MAX ? SIZE_MAX : i;
        argument.value = far[i];
        known = locate(remote, &argument, target, span)->span;
    }
}

static void start_lists(const struct larm_remote *remote, const struct larm_transfer *transfer,
                        void *const *local, void *const *far, size_t bytes, size_t count)
{
    struct larm_endpoint *endpoint = &remote->progress->origin->endpoint;
    const size_t room =
        larm_min(room_in_record(remote), fetches(transfer) ? LARM_MOST_FETCHED : SIZE_MAX);
    const size_t each = sizeof(void *) + (transfer->direction == LARM_GET ? 0 : bytes);
    const size_t most = larm_min(room / each, LARM_MAX_SEGMENTS);

    for (size_t first = 0; first < count; first += most)
        larm_progress_submit(remote->progress,
                             larm_request_for_segments(&endpoint->pool, transfer, local + first,
                                                       far + first, bytes,
                                                       larm_min(most, count - first)),
                             transfer->handle);
}

static void start_long_segments(const struct larm_remote *remote,
                                const struct larm_transfer *transfer, void *const *local,
                                void *const *far, size_t bytes, size_t count,
                                struct larm_argument argument)
{
    for (size_t i = 0; i < count; i++) {
        const struct larm_patches patches = {.local = {.base = local[i], .row = bytes},
                                             .remote = {.base = far[i], .row = bytes},
                                             .local_span = {(uintptr_t)local[i], bytes},
                                             .remote_span = {(uintptr_t)far[i], bytes},
                                             .bytes = bytes};

        argument.index = i;
        argument.value = far[i];
        if (fetches(transfer))
            start_fetching_patch(remote, transfer, &patches, &argument);
        else
            start_patch(remote, transfer, &patches, &argument, true);
    }
}

void larm_remote_segments(const struct larm_remote *remote, const struct larm_transfer *transfer,
                          void *const *local, void *const *far, size_t bytes, size_t count,
                          struct larm_argument argument)
{
    LARM_ASSERT(!transfer->blocking);
    enter(remote);
    check_segments(remote, transfer->target, far, bytes, count, argument);
    if (larm_route_lists_segments(bytes))
        start_lists(remote, transfer, local, far, bytes, count);
    else
        start_long_segments(remote, transfer, local, far, bytes, count, argument);
    leave(remote);
}

uint64_t larm_remote_word(const struct larm_remote *remote, const struct larm_argument *argument,
                          int target, struct larm_word_update update)
{
    struct larm_origin *origin = enter(remote);
    void *word = (void *)argument->value;
    uint64_t old = 0;

    locate(remote, argument, target, (struct larm_span){(uintptr_t)word, update.width});

    struct larm_request *request =
        larm_request_for_word(&origin->endpoint.pool, LARM_REQUEST_WORD, target, word, update);

    request->blocking = true;
    larm_request_set_answer(request, &old, sizeof old);
    perform(remote, request, "an atomic operation");
    leave(remote);
    return old;
}

void larm_remote_words(const struct larm_remote *remote, struct larm_argument argument, int target,
                       const struct larm_word_list *list, struct larm_handle *handle)
{
    struct larm_pool *pool = &enter(remote)->endpoint.pool;
    const size_t most =
        larm_min(room_in_record(remote) / (3 * sizeof(uint64_t)), LARM_MAX_SEGMENTS);

    check_segments(remote, target, list->words, list->width, list->count, argument);
    for (size_t first = 0; first < list->count; first += most)
        larm_progress_submit(
            remote->progress,
            larm_request_for_words(pool, target, list, first, larm_min(most, list->count - first)),
            handle);
    leave(remote);
}

void larm_remote_expect_flag(const struct larm_remote *remote, int target)
{
    larm_flush_expect_flag(larm_origin_connection(enter(remote), target));
    leave(remote);
}

void larm_remote_flag(const struct larm_remote *remote, int target, void *flag,
                      struct larm_word_update update, bool blocking)
{
    struct larm_request *request = larm_request_for_word(&enter(remote)->endpoint.pool,
                                                         LARM_REQUEST_FLAG, target, flag, update);

    if (blocking)
        perform(remote, request, "its turn to send a flag");
    else
        larm_progress_submit(remote->progress, request, NULL);
    leave(remote);
}

/* It counts as a write, so that a fence waits for its effect, which within a node is at once. */
static void send_signal(const struct larm_remote *remote, enum larm_request_kind kind, int target,
                        void *address, const char *what)
{
    struct larm_request *request =
        larm_request_create(&enter(remote)->endpoint.pool, kind, target, (uintptr_t)address);

    request->writes = true;
    perform(remote, request, what);
    leave(remote);
}

void larm_remote_notify(const struct larm_remote *remote, int target)
{
    send_signal(remote, LARM_REQUEST_NOTIFICATION, target, NULL, "its turn to send a notification");
}

void larm_remote_unlock(const struct larm_remote *remote, int target, void *mutex)
{
    send_signal(remote, LARM_REQUEST_UNLOCK, target, mutex, "its turn to release a mutex");
}

bool larm_remote_lock(const struct larm_remote *remote, int target, void *mutex, bool may_wait,
                      struct larm_wait_watch *watch)
{
    struct larm_origin *origin = enter(remote);
    uint8_t verdict = LARM_LOCK_ASK_AGAIN;

    while (verdict == LARM_LOCK_ASK_AGAIN) {
        struct larm_request *request = larm_request_create(
            &origin->endpoint.pool, LARM_REQUEST_LOCK, target, (uintptr_t)mutex);
        struct larm_handle handle = {0};

        request->head.variant = may_wait;
        request->head.cookie = ++origin->last_cookie;
        request->local.base = (char *)&verdict;
        larm_progress_submit(remote->progress, request, &handle);
        larm_progress_await_watched(remote->progress, handle, "a mutex", target, watch);
    }
    leave(remote);
    return verdict == LARM_LOCK_GRANTED;
}

void larm_remote_packet(const struct larm_remote *remote, int target,
                        const struct larm_envelope *envelope, const void *body,
                        enum larm_packet_manner manner)
{
    struct larm_request *request =
        larm_request_for_packet(&enter(remote)->endpoint.pool, target, envelope, body);

    LARM_ASSERT(manner == LARM_PACKET_BLOCKING || envelope->bytes <= sizeof request->small_source);
    request->writes = manner == LARM_PACKET_SIGNAL;
    if (manner == LARM_PACKET_BLOCKING)
        perform(remote, request, "room to send a message");
    else
        larm_progress_submit(remote->progress, request, NULL);
    leave(remote);
}

size_t larm_remote_longest_packet(const struct larm_remote *remote)
{
    const size_t max_message = remote->progress->origin->endpoint.transport.traits.max_message;

    return larm_min(LARM_LONGEST_PACKET,
                    max_message - sizeof(struct larm_request_head) - sizeof(struct larm_envelope));
}

void larm_remote_wait_own(const struct larm_remote *remote, struct larm_handle handle,
                          const char *call, int target)
{
    enter(remote);
    larm_progress_await(remote->progress, handle, call, target);
    leave(remote);
}

/* The profile shares the time among the targets. A blocking call's is its own target's anyway. */
static void await_targets(const struct larm_remote *remote, struct larm_handle handle,
                          const char *what, int peer)
{
    if (LARM_UNLIKELY(larm_profiling))
        larm_handle_time_wait(&remote->progress->origin->handles, handle, larm_now());
    larm_progress_await(remote->progress, handle, what, peer);
}

void larm_remote_wait(const struct larm_remote *remote, struct larm_handle handle)
{
    enter(remote);
    await_targets(remote, handle, "a non-blocking operation", LARM_NO_PEER);
    leave(remote);
}

static bool check_handle(const struct larm_remote *remote, struct larm_handle handle, bool drive)
{
    const struct larm_handles *handles = &enter(remote)->handles;

    if (drive && larm_handle_is_pending(handles, handle))
        larm_progress_poll(remote->progress);
    const bool complete = !larm_handle_is_pending(handles, handle);

    leave(remote);
    return complete;
}

bool larm_remote_test(const struct larm_remote *remote, struct larm_handle handle)
{
    return check_handle(remote, handle, true);
}

bool larm_remote_is_complete(const struct larm_remote *remote, struct larm_handle handle)
{
    return check_handle(remote, handle, false);
}

/* The connection to lenient, if that is a rank, need only be complete locally. */
static void settle(const struct larm_remote *remote, int target, enum larm_route route, int lenient,
                   const char *what)
{
    struct larm_origin *origin = enter(remote);
    struct larm_handle handle = {0};
    int peer = target;

    if (target != LARM_ALL_TARGETS) {
        larm_origin_mark(larm_origin_connection(origin, target), route, &handle);
    } else {
        const int lenient_server = lenient == LARM_NO_PEER
                                       ? lenient
                                       : larm_server_rank(origin->endpoint.topology, lenient);

        LARM_LIST_FOREACH(item, &origin->dirty) {
            struct larm_connection *connection = LARM_CONNECTION_OF(item, in_dirty);
            const int server = connection->channel.peer;

            peer = item == origin->dirty.next ? server : LARM_NO_PEER;
            larm_origin_mark(connection, server == lenient_server ? LARM_MARKER : route, &handle);
        }
    }
    await_targets(remote, handle, what, peer);
    leave(remote);
}

void larm_remote_wait_target(const struct larm_remote *remote, int target)
{
    settle(remote, target, LARM_MARKER, LARM_NO_PEER, "non-blocking operations");
}

void larm_remote_fence(const struct larm_remote *remote, int target)
{
    settle(remote, target, LARM_FENCE, LARM_NO_PEER, "a fence");
}

void larm_remote_fence_for_unlock(const struct larm_remote *remote, int owner)
{
    settle(remote, LARM_ALL_TARGETS, LARM_FENCE, owner, "a fence");
}

void larm_remote_poll(const struct larm_remote *remote)
{
    if (!remote->progress || !larm_endpoint_trylock(&remote->progress->origin->endpoint))
        return;
    larm_progress_poll(remote->progress);
    leave(remote);
}

void larm_remote_begin_series(const struct larm_remote *remote)
{
    if (remote->progress)
        larm_serving_begin_series(&remote->progress->serving);
}

void larm_remote_end_series(const struct larm_remote *remote)
{
    if (remote->progress)
        larm_serving_end_series(&remote->progress->serving);
}

bool larm_remote_is_dirty(const struct larm_remote *remote)
{
    /* Acquire: we must see the data of gets that another thread completed. */
    return atomic_load_explicit(&remote->progress->origin->is_dirty, memory_order_acquire);
}
