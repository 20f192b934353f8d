#include "access/access.h"

#include <stdio.h>

#include "access/stopwatch.h"
#include "base/log.h"
#include "node/combiner.h"
#include "shape/segments.h"

struct larm_access larm_access = {.node = &larm_node};
struct larm_shortcut larm_shortcut = {.bounds = LARM_NO_BOUNDS};

void larm_access_start(struct larm_remote remote)
{
    larm_access.remote = remote;
    if (!larm_profile_is_wanted())
        larm_shortcut = (struct larm_shortcut){
            larm_bounds(&larm_segment),
            (unsigned)(larm_topology.rank - larm_topology.rank % larm_topology.domain_size),
            (unsigned)larm_topology.domain_size, remote.origins ? (unsigned)larm_topology.size : 0};
}

void larm_access_stop(void)
{
    larm_access.remote = (struct larm_remote){0};
    larm_shortcut = (struct larm_shortcut){.bounds = LARM_NO_BOUNDS};
}

static bool is_near(const struct larm_access *access, int rank)
{
    return larm_is_near(access->node->topology, rank);
}

static void check_near(const struct larm_segment *segment, const struct larm_argument *argument,
                       int target, struct larm_span span)
{
    const struct larm_bounds bounds = larm_bounds(segment);

    if (!larm_bounds_hold(&bounds, span, target) && !larm_bounds_admit(segment, span, target))
        larm_reject_address(argument, target, span,
                            larm_bounds_block(segment, (uintptr_t)argument->value, target).span);
}

static void account(uint64_t start, const struct larm_transfer *transfer, size_t bytes)
{
    static const enum larm_activity activities[] = {[LARM_PUT] = LARM_ACTIVITY_PUT,
                                                    [LARM_GET] = LARM_ACTIVITY_GET,
                                                    [LARM_ACC] = LARM_ACTIVITY_ACC};

    larm_stopwatch_stop(start, activities[transfer->direction], transfer->target, bytes);
}

static void move_near_plane(const struct larm_node *node, const struct larm_transfer *transfer,
                            char *local, char *remote, const struct larm_rows *rows)
{
    if (transfer->direction == LARM_GET)
        larm_kernels.copy(local, rows->src_stride, remote, rows->dst_stride, rows->row, rows->rows);
    else if (transfer->direction == LARM_PUT)
        larm_kernels.copy(remote, rows->dst_stride, local, rows->src_stride, rows->row, rows->rows);
    else
        larm_accumulate_rows(node, transfer->scale, remote, local, rows);
}

/* Steps through the higher axes like an odometer, a plane of rows at a time. */
static void move_near_patch(const struct larm_node *node, const struct larm_transfer *transfer,
                            char *local, char *remote, const struct larm_shape *shape)
{
    struct larm_rows rows = {.row = shape->row, .rows = 1};
    uint64_t position[LARM_MAX_LEVELS] = {0};
    size_t level;

    if (shape->levels > 0)
        rows = (struct larm_rows){shape->remote[0].stride, shape->local[0].stride, shape->row,
                                  shape->local[0].count};
    do {
        move_near_plane(node, transfer, local, remote, &rows);
        for (level = 1; level < shape->levels; level++) {
            const bool wraps = ++position[level] == shape->local[level].count;
            const int64_t steps = wraps ? 1 - (int64_t)position[level] : 1;

            local += steps * shape->local[level].stride;
            remote += steps * shape->remote[level].stride;
            if (!wraps)
                break;
            position[level] = 0;
        }
    } while (level < shape->levels);
}

void larm_access_patch(const struct larm_access *access, const struct larm_transfer *transfer,
                       void *local, void *remote, const struct larm_shape *shape)
{
    const uint64_t start = larm_stopwatch_start();
    const struct larm_argument argument = {
        transfer->call, transfer->direction == LARM_GET ? "src" : "dst", SIZE_MAX, remote};
    struct larm_patches patches = {.local = {local, shape->row, shape->levels, shape->local},
                                   .remote = {remote, shape->row, shape->levels, shape->remote}};

    if (!larm_layout_measure(&patches.local, &patches.local_span, &patches.bytes) ||
        !larm_layout_measure(&patches.remote, &patches.remote_span, &patches.bytes))
        larm_fatal(transfer->call, "count and stride reach over more than %s; check them",
                   larm_size_text(LARM_MAX_BYTES).text);
    if (is_near(access, transfer->target)) {
        check_near(access->node->segment, &argument, transfer->target, patches.remote_span);
        larm_begin_direct(transfer->direction);
        move_near_patch(access->node, transfer, local, remote, shape);
        larm_end_direct(transfer->direction);
    } else {
        larm_remote_patch(&access->remote, transfer, &patches, &argument);
    }
    account(start, transfer, patches.bytes);
}

static struct larm_argument remote_array_of(const struct larm_transfer *transfer)
{
    return (struct larm_argument){.call = transfer->call,
                                  .name = transfer->direction == LARM_GET ? "src_ptr_array"
                                                                          : "dst_ptr_array"};
}

/* Returns their span. */
LARM_INLINE struct larm_span check_near_segments(const struct larm_segment *segment,
                                                 struct larm_argument argument, int target,
                                                 void *const *remote, size_t bytes, size_t count)
{
    const struct larm_bounds bounds = larm_bounds(segment);
    const struct larm_span span = larm_segments_span(remote, bytes, count);

    /* Segments mostly share one block, and then a single check covers them all. */
    if (larm_bounds_hold(&bounds, span, target))
        return span;
    for (size_t i = 0; i < count; i++) {
        argument.index = argument.index == SIZE_MAX ? SIZE_MAX : i;
        argument.value = remote[i];
        check_near(segment, &argument, target, (struct larm_span){(uintptr_t)remote[i], bytes});
    }
    return span;
}

static void move_near_segments(const struct larm_node *node, const struct larm_transfer *transfer,
                               void *const *local, void *const *remote, size_t bytes, size_t count)
{
    const struct larm_span span = check_near_segments(node->segment, remote_array_of(transfer),
                                                      transfer->target, remote, bytes, count);

    larm_begin_direct(transfer->direction);
    if (transfer->direction == LARM_GET)
        larm_segments_copy(local, remote, bytes, count);
    else if (transfer->direction == LARM_PUT)
        larm_segments_copy(remote, local, bytes, count);
    else
        larm_accumulate_segments(node, span, transfer->scale, remote, local, bytes, count);
    larm_end_direct(transfer->direction);
}

void larm_access_segments(const struct larm_access *access, const struct larm_transfer *transfer,
                          void *const *local, void *const *remote, size_t bytes, size_t count)
{
    const uint64_t start = larm_stopwatch_start();

    if (is_near(access, transfer->target))
        move_near_segments(access->node, transfer, local, remote, bytes, count);
    else
        larm_remote_segments(&access->remote, transfer, local, remote, bytes, count,
                             remote_array_of(transfer));
    account(start, transfer, bytes * count);
}

static void check_alignment(struct larm_argument argument, void *const *words, size_t width,
                            size_t count)
{
    for (size_t i = 0; i < count; i++) {
        char index[32] = "";

        if (LARM_LIKELY(((uintptr_t)words[i] & (width - 1)) == 0))
            continue;
        if (argument.index != SIZE_MAX)
            snprintf(index, sizeof index, "[%zu]", i);
        larm_fatal(argument.call,
                   "%s%s is %p, but must be a multiple of %zu to be updated atomically",
                   argument.name, index, words[i], width);
    }
}

void larm_access_check_word(const struct larm_access *access, const char *call,
                            const char *argument, int target, const void *word, size_t width)
{
    const struct larm_argument named = {call, argument, SIZE_MAX, word};
    const struct larm_span span = {(uintptr_t)word, width};

    if (is_near(access, target))
        check_near(access->node->segment, &named, target, span);
    else
        larm_remote_check(&access->remote, &named, target, span);
    check_alignment(named, &(void *){(void *)word}, width, 1);
}

struct fetch_add {
    struct larm_far_add add;
    const struct larm_remote *remote;
    const struct larm_argument *argument;
};

static uint64_t send_total(const struct larm_far_add *add, uint64_t total)
{
    const struct fetch_add *call = LARM_CONTAINER_OF(add, struct fetch_add, add);

    return larm_remote_word(call->remote, call->argument, add->target,
                            (struct larm_word_update){LARM_FETCH_ADD, add->width, total, 0});
}

/* A fetch-and-add that has earlier operations to follow must take their link, and so goes alone. */
static uint64_t update_far_word(const struct larm_access *access,
                                const struct larm_argument *argument, int target,
                                struct larm_word_update update)
{
    void *word = (void *)argument->value;
    struct larm_standing standing = {0};

    if (update.op == LARM_FETCH_ADD && access->node->topology->local_size > 1)
        standing = larm_remote_check(&access->remote, argument, target,
                                     (struct larm_span){(uintptr_t)word, update.width});
    if (!standing.is_clean)
        return larm_remote_word(&access->remote, argument, target, update);

    const struct fetch_add call = {
        {target, word, update.width, update.operand, standing.has_link, send_total},
        &access->remote,
        argument};
    const uint64_t old = larm_combine(access->node, &call.add);

    return update.width == sizeof(uint32_t) ? (uint32_t)old : old;
}

uint64_t larm_access_word(const struct larm_access *access, const char *call, const char *argument,
                          int target, void *word, struct larm_word_update update)
{
    const uint64_t start = larm_stopwatch_start();
    const bool near = is_near(access, target);

    /* A far word's place is checked on its way. */
    if (near || (uintptr_t)word % update.width != 0)
        larm_access_check_word(access, call, argument, target, word, update.width);
    const uint64_t old =
        near ? larm_word_apply_and_wake(larm_neighbour(access->node, target), word, update)
             : update_far_word(access, &(struct larm_argument){call, argument, SIZE_MAX, word},
                               target, update);

    larm_stopwatch_stop(start, LARM_ACTIVITY_RMW, target, update.width);
    return old;
}

void larm_access_words(const struct larm_access *access, struct larm_argument argument, int target,
                       const struct larm_word_list *list, bool blocking, struct larm_handle *handle)
{
    const uint64_t start = larm_stopwatch_start();
    struct larm_handle own = {0};

    check_alignment(argument, list->words, list->width, list->count);
    if (is_near(access, target)) {
        check_near_segments(access->node->segment, argument, target, list->words, list->width,
                            list->count);
        larm_word_apply_list(larm_neighbour(access->node, target), list);
    } else {
        larm_remote_words(&access->remote, argument, target, list, blocking ? &own : handle);
        if (own.slot != 0)
            larm_remote_wait_own(&access->remote, own, argument.call, target);
    }
    larm_stopwatch_stop(start, LARM_ACTIVITY_RMW, target, list->width * list->count);
}

void larm_access_expect_flag(const struct larm_access *access, int target)
{
    if (!is_near(access, target))
        larm_remote_expect_flag(&access->remote, target);
}

void larm_access_flag(const struct larm_access *access, int target, void *flag,
                      struct larm_word_update update, bool blocking)
{
    if (is_near(access, target))
        larm_word_apply_and_wake(larm_neighbour(access->node, target), flag, update);
    else
        larm_remote_flag(&access->remote, target, flag, update, blocking);
}

void larm_access_fence(const struct larm_access *access, int target)
{
    if (!larm_remote_is_idle(&access->remote) &&
        (target == LARM_ALL_TARGETS || !is_near(access, target)))
        larm_remote_fence(&access->remote, target);
    larm_fence_locally();
}

bool larm_access_lock(const struct larm_access *access, int owner, struct larm_mutex *mutex,
                      bool may_wait, struct larm_wait_watch *watch)
{
    if (!is_near(access, owner))
        return larm_remote_lock(&access->remote, owner, mutex, may_wait, watch);
    if (larm_mutex_try(access->node, mutex))
        return true;
    if (may_wait)
        larm_mutex_await(access->node, mutex, owner, watch);
    return may_wait;
}

void larm_access_unlock(const struct larm_access *access, int owner, struct larm_mutex *mutex)
{
    if (is_near(access, owner)) {
        if (!larm_remote_is_idle(&access->remote))
            larm_remote_fence(&access->remote, LARM_ALL_TARGETS);
        larm_mutex_release(access->node, mutex, owner);
    } else {
        larm_fence_locally();
        larm_remote_fence_for_unlock(&access->remote, owner);
        larm_remote_unlock(&access->remote, owner, mutex);
    }
}
