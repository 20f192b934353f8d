#include "remote/remote.h"

#include <stdlib.h>

#include "node/bounds.h"
#include "remote/origin/flush.h"
#include "remote/origin/route.h"
#include "remote/origins.h"

static struct larm_pool *pool_of(const struct larm_progress *progress)
{
    return &progress->origin->endpoint.pool;
}

static void perform(struct larm_progress *progress, struct larm_request *request, const char *what)
{
    const int target = request->head.target;
    struct larm_handle handle = {0};

    larm_progress_submit(progress, request, &handle);
    larm_progress_await(progress, handle, what, target);
}

static void tell_directories(const struct larm_origins *origins, struct larm_listing *listing,
                             void (*tell)(struct larm_directory *, struct larm_listing *))
{
    for (size_t i = 0; i < origins->count; i++) {
        larm_progress_enter(origins->progress[i]);
        tell(&larm_origin_at(origins, i)->directory, i == 0 ? listing : &listing->copies[i - 1]);
        larm_progress_leave(origins->progress[i]);
    }
}

void larm_remote_add_listing(const struct larm_remote *remote, struct larm_listing *listing)
{
    const size_t copies = remote->origins->count - 1;

    listing->copies = copies > 0 ? larm_malloc(copies * sizeof *listing) : NULL;
    for (size_t i = 0; i < copies; i++)
        listing->copies[i] = *listing;
    tell_directories(remote->origins, listing, larm_directory_add);
}

void larm_remote_remove_listing(const struct larm_remote *remote, struct larm_listing *listing)
{
    tell_directories(remote->origins, listing, larm_directory_remove);
    free(listing->copies);
}

/* The address may be from ARMCI_Memget, or from a group that we are not in. */
static LARM_NOINLINE const struct larm_block *ask_server(struct larm_progress *progress,
                                                         const struct larm_argument *argument,
                                                         int target, struct larm_span span)
{
    struct larm_origin *origin = progress->origin;
    struct larm_request *request = larm_request_create(pool_of(progress), LARM_REQUEST_LOOKUP,
                                                       target, (uintptr_t)argument->value);
    struct larm_found_block block = {0};

    larm_request_set_answer(request, &block, sizeof block);
    perform(progress, request, "the check of an address");
    /* Its owner has yet to leave a free that we have left. */
    if (larm_bounds_was_freed(block.closing))
        block.span = (struct larm_span){0};
    if (!larm_span_contains(block.span, span))
        larm_reject_address(argument, target, span, block.span);
    return larm_directory_remember(&origin->directory, target, block.span);
}

/* The result lasts until the lock is next released. */
static const struct larm_block *locate(struct larm_progress *progress,
                                       const struct larm_argument *argument, int target,
                                       struct larm_span span)
{
    const struct larm_block *block =
        larm_directory_find(&progress->origin->directory, target, span);

    return LARM_LIKELY(block) ? block : ask_server(progress, argument, target, span);
}

struct larm_standing larm_remote_check(const struct larm_remote *remote,
                                       const struct larm_argument *argument, int target,
                                       struct larm_span span)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, target);

    locate(progress, argument, target, span);

    const struct larm_connection *connection = larm_origin_connection(progress->origin, target);
    const struct larm_standing standing = {larm_list_empty(&connection->in_dirty),
                                           larm_connection_is_open_on_link(connection)};

    larm_progress_leave(progress);
    return standing;
}

/* Gives up the lock meanwhile, since registering is slow. True if the bytes are the library's. */
static LARM_NOINLINE bool find_local_region(const struct larm_remote *remote,
                                            struct larm_progress *progress,
                                            struct larm_request *request, struct larm_span span,
                                            enum larm_local_plan plan)
{
    struct larm_endpoint *endpoint = &progress->origin->endpoint;
    struct larm_pin *pin = NULL;
    uint64_t unused_rkey;

    larm_progress_leave(progress);
    const bool is_ours = remote->find_pin(remote, span, &pin);

    if (!is_ours && plan == LARM_REGISTER) {
        request->region = larm_endpoint_register(endpoint, span, true, &unused_rkey);
        request->is_transient = request->region != NULL;
    }
    larm_progress_enter(progress);
    if (pin)
        request->region = larm_pin_region(pin, progress->origin);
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
                                          struct larm_progress *progress,
                                          const struct larm_transfer *transfer,
                                          const struct larm_patches *patches,
                                          struct larm_request *whole, struct larm_rkey rkey)
{
    struct larm_origin *origin = progress->origin;
    const struct larm_net_traits *traits = &origin->endpoint.transport.traits;
    const size_t least = traits->costs.registration_piece;
    const size_t count = least > 0 && patches->local.levels <= 1 ? patches->bytes / least : 0;
    struct larm_handle own = {0};

    if (find_local_region(remote, progress, whole, patches->local_span,
                          count > 1 ? LARM_USE_OWN_REGION : LARM_REGISTER) ||
        count <= 1)
        return false;
    larm_request_free(pool_of(progress), whole);

    const size_t most = larm_round_up((patches->bytes - 1) / count + 1, LARM_CACHE_LINE);

    for (size_t done = 0; done < patches->bytes;) {
        struct larm_axis axes[2];
        const struct larm_patches piece = cut_piece(patches, done, most, axes);
        struct larm_request *request = larm_request_for_patch(pool_of(progress), transfer, &piece);

        if (larm_route_plan(traits, &origin->rules, request, rkey, piece.local_span) != LARM_STAGE)
            find_local_region(remote, progress, request, piece.local_span, LARM_REGISTER);
        larm_progress_submit(progress, request, transfer->blocking ? &own : transfer->handle);
        /* Those that have arrived are deregistered meanwhile too. */
        larm_progress_poll(progress);
        done += piece.bytes;
    }
    larm_progress_await(progress, own, transfer->call, transfer->target);
    return true;
}

LARM_INLINE void start_patch(const struct larm_remote *remote, struct larm_progress *progress,
                             const struct larm_transfer *transfer,
                             const struct larm_patches *patches,
                             const struct larm_argument *argument, bool is_segment)
{
    struct larm_origin *origin = progress->origin;
    const struct larm_rkey rkey =
        locate(progress, argument, transfer->target, patches->remote_span)->rkey;
    struct larm_request *request = larm_request_for_patch(pool_of(progress), transfer, patches);

    request->is_segment = is_segment;

    const enum larm_local_plan plan = larm_route_plan(
        &origin->endpoint.transport.traits, &origin->rules, request, rkey, patches->local_span);

    if (plan == LARM_USE_OWN_REGION)
        find_local_region(remote, progress, request, patches->local_span, plan);
    else if (plan == LARM_REGISTER &&
             start_in_pieces(remote, progress, transfer, patches, request, rkey))
        return;
    if (transfer->blocking)
        perform(progress, request, transfer->call);
    else
        larm_progress_submit(progress, request, transfer->handle);
}

/* What a record has room for after its head and scale. */
static size_t room_in_record(const struct larm_progress *progress)
{
    return progress->origin->endpoint.transport.traits.max_message -
           sizeof(struct larm_request_head) - LARM_LARGEST_ELEMENT;
}

/* Each piece is a request of one record, so that the server keeps few old values at a time. */
static LARM_NOINLINE void start_fetching_patch(struct larm_progress *progress,
                                               const struct larm_transfer *transfer,
                                               const struct larm_patches *patches,
                                               const struct larm_argument *argument)
{
    const size_t most = larm_round_down(
        larm_min(room_in_record(progress) - sizeof(struct larm_axis), LARM_MOST_FETCHED),
        LARM_LARGEST_ELEMENT);
    struct larm_handle own = {0};

    locate(progress, argument, transfer->target, patches->remote_span);
    for (size_t done = 0; done < patches->bytes;) {
        struct larm_axis axes[2];
        const struct larm_patches piece = cut_piece(patches, done, most, axes);

        larm_progress_submit(progress, larm_request_for_patch(pool_of(progress), transfer, &piece),
                             transfer->blocking ? &own : transfer->handle);
        done += piece.bytes;
    }
    larm_progress_await(progress, own, transfer->call, transfer->target);
}

void larm_remote_patch(const struct larm_remote *remote, const struct larm_transfer *transfer,
                       const struct larm_patches *patches, const struct larm_argument *argument)
{
    struct larm_progress *progress = larm_progress_to(remote->origins, transfer->target);

    if (LARM_UNLIKELY(larm_transfer_fetches(transfer))) {
        larm_progress_enter(progress);
        start_fetching_patch(progress, transfer, patches, argument);
    } else if (!larm_progress_enter_and_append(progress, transfer, patches)) {
        start_patch(remote, progress, transfer, patches, argument, false);
    }
    larm_progress_leave(progress);
}

static void check_segments(struct larm_progress *progress, int target, void *const *far,
                           size_t bytes, size_t count, struct larm_argument argument)
{
    struct larm_span known = {0};

    for (size_t i = 0; i < count; i++) {
        const struct larm_span span = {(uintptr_t)far[i], bytes};

        if (larm_span_contains(known, span))
            continue;
        argument.index = argument.index == SIZE_MAX ? SIZE_MAX : i;
        argument.value = far[i];
        known = locate(progress, &argument, target, span)->span;
    }
}

static void start_lists(struct larm_progress *progress, const struct larm_transfer *transfer,
                        void *const *local, void *const *far, size_t bytes, size_t count)
{
    const size_t room = larm_min(room_in_record(progress),
                                 larm_transfer_fetches(transfer) ? LARM_MOST_FETCHED : SIZE_MAX);
    const size_t each = sizeof(void *) + (transfer->direction == LARM_GET ? 0 : bytes);
    const size_t most = larm_min(room / each, LARM_MAX_SEGMENTS);

    for (size_t first = 0; first < count; first += most)
        larm_progress_submit(progress,
                             larm_request_for_segments(pool_of(progress), transfer, local + first,
                                                       far + first, bytes,
                                                       larm_min(most, count - first)),
                             transfer->handle);
}

static void start_long_segments(const struct larm_remote *remote, struct larm_progress *progress,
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
        if (larm_transfer_fetches(transfer))
            start_fetching_patch(progress, transfer, &patches, &argument);
        else
            start_patch(remote, progress, transfer, &patches, &argument, true);
    }
}

void larm_remote_segments(const struct larm_remote *remote, const struct larm_transfer *transfer,
                          void *const *local, void *const *far, size_t bytes, size_t count,
                          struct larm_argument argument)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, transfer->target);

    LARM_ASSERT(!transfer->blocking);
    check_segments(progress, transfer->target, far, bytes, count, argument);
    if (larm_route_lists_segments(bytes))
        start_lists(progress, transfer, local, far, bytes, count);
    else
        start_long_segments(remote, progress, transfer, local, far, bytes, count, argument);
    larm_progress_leave(progress);
}

uint64_t larm_remote_word(const struct larm_remote *remote, const struct larm_argument *argument,
                          int target, struct larm_word_update update)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, target);
    void *word = (void *)argument->value;
    uint64_t old = 0;

    locate(progress, argument, target, (struct larm_span){(uintptr_t)word, update.width});

    struct larm_request *request =
        larm_request_for_word(pool_of(progress), LARM_REQUEST_WORD, target, word, update);

    request->blocking = true;
    larm_request_set_answer(request, &old, sizeof old);
    perform(progress, request, "an atomic operation");
    larm_progress_leave(progress);
    return old;
}

void larm_remote_words(const struct larm_remote *remote, struct larm_argument argument, int target,
                       const struct larm_word_list *list, struct larm_handle *handle)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, target);
    const size_t most =
        larm_min(room_in_record(progress) / (3 * sizeof(uint64_t)), LARM_MAX_SEGMENTS);

    check_segments(progress, target, list->words, list->width, list->count, argument);
    for (size_t first = 0; first < list->count; first += most)
        larm_progress_submit(progress,
                             larm_request_for_words(pool_of(progress), target, list, first,
                                                    larm_min(most, list->count - first)),
                             handle);
    larm_progress_leave(progress);
}

void larm_remote_expect_flag(const struct larm_remote *remote, int target)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, target);

    larm_flush_expect_flag(larm_origin_connection(progress->origin, target));
    larm_progress_leave(progress);
}

void larm_remote_flag(const struct larm_remote *remote, int target, void *flag,
                      struct larm_word_update update, bool blocking)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, target);
    struct larm_request *request =
        larm_request_for_word(pool_of(progress), LARM_REQUEST_FLAG, target, flag, update);

    if (blocking)
        perform(progress, request, "its turn to send a flag");
    else
        larm_progress_submit(progress, request, NULL);
    larm_progress_leave(progress);
}

/* It counts as a write, so that a fence waits for its effect, which within a node is at once. */
static void send_signal(const struct larm_remote *remote, enum larm_request_kind kind, int target,
                        void *address, const char *what)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, target);
    struct larm_request *request =
        larm_request_create(pool_of(progress), kind, target, (uintptr_t)address);

    request->writes = true;
    perform(progress, request, what);
    larm_progress_leave(progress);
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
    struct larm_progress *progress = larm_enter_for(remote->origins, target);
    uint8_t verdict = LARM_LOCK_ASK_AGAIN;

    while (verdict == LARM_LOCK_ASK_AGAIN) {
        struct larm_request *request =
            larm_request_create(pool_of(progress), LARM_REQUEST_LOCK, target, (uintptr_t)mutex);
        struct larm_handle handle = {0};

        request->head.variant = may_wait;
        request->head.cookie = ++progress->origin->last_cookie;
        request->local.base = (char *)&verdict;
        larm_progress_submit(progress, request, &handle);
        larm_progress_await_watched(progress, handle, "a mutex", target, watch);
    }
    larm_progress_leave(progress);
    return verdict == LARM_LOCK_GRANTED;
}

void larm_remote_packet(const struct larm_remote *remote, int target,
                        const struct larm_envelope *envelope, const void *body,
                        enum larm_packet_manner manner)
{
    struct larm_progress *progress = larm_enter_for(remote->origins, target);
    struct larm_request *request =
        larm_request_for_packet(pool_of(progress), target, envelope, body);

    LARM_ASSERT(manner == LARM_PACKET_BLOCKING || envelope->bytes <= sizeof request->small_source);
    request->writes = manner == LARM_PACKET_SIGNAL;
    if (manner == LARM_PACKET_BLOCKING)
        perform(progress, request, "room to send a message");
    else
        larm_progress_submit(progress, request, NULL);
    larm_progress_leave(progress);
}

size_t larm_remote_longest_packet(const struct larm_remote *remote)
{
    const size_t max_message =
        larm_origin_at(remote->origins, 0)->endpoint.transport.traits.max_message;

    return larm_min(LARM_LONGEST_PACKET,
                    max_message - sizeof(struct larm_request_head) - sizeof(struct larm_envelope));
}
