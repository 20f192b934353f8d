#include "sim/range.h"

#include <stdlib.h>

#include "base/system.h"
#include "remote/shortcut.h"

#define WORD sizeof(uint64_t)
#define MOST_RUNS 36
#define COHERENT_GETS 5

/* An operation's bytes, as rows or segments in the order in which they take effect. */
struct runs {
    size_t count;
    size_t bytes; /* of each */
    size_t local[MOST_RUNS];
    size_t remote[MOST_RUNS];
    bool is_vector;
    struct larm_shape shape; /* if not */
};

void random_bytes(void *buffer, size_t bytes)
{
    uint64_t word = sim_random();

    for (size_t done = 0; done < bytes; done += WORD) {
        word = word * 6364136223846793005U + 1442695040888963407U;
        memcpy((char *)buffer + done, &word, larm_min(WORD, bytes - done));
    }
}

void range_open(struct range *range)
{
    range->copy = larm_calloc(1, range->bytes);
    range->private_buffers = larm_malloc(2 * (RANGE_SLOTS + 1) * range->bytes);
    for (size_t i = 0; i < RANGE_SLOTS; i++)
        range->slots[i].expected = range->private_buffers + (RANGE_SLOTS + i) * range->bytes;
}

void range_close(struct range *range)
{
    free(range->private_buffers);
    free(range->copy);
}

void range_check_target(const struct range *range, const char *after)
{
    char *seen = larm_malloc(range->bytes);

    sim_copy(seen, range->remote, range->bytes);
    SIM_CHECK(memcmp(seen, range->copy, range->bytes) == 0,
              "the target's memory is wrong after %s (rank %d on rank %d)", after,
              range->origin->rank, range->target);
    free(seen);
}

/* From 1 to most units, with every magnitude about as likely. */
static size_t random_length(size_t most, size_t unit)
{
    const size_t units = most / unit;

    return unit * (1 + sim_below(larm_max(units >> sim_below(8), 1)));
}

static size_t random_place(const struct range *range, size_t bytes, size_t unit)
{
    const size_t last = range->bytes - bytes;
    const size_t place =
        sim_one_in(3) ? sim_below(last + 1)
                      : larm_min(range->focus - sim_below(larm_min(range->focus, bytes)), last);

    return place - place % unit;
}

static void draw_contiguous(const struct range *range, size_t unit, struct runs *runs)
{
    runs->count = 1;
    runs->shape.row = runs->bytes = sim_one_in(6) ? WORD : random_length(range->bytes, unit);
    runs->remote[0] = random_place(range, runs->bytes, unit);
}

/* It may be left to the background thread, and overlaps whatever follows it. */
static void draw_whole(const struct range *range, size_t unit, struct runs *runs)
{
    (void)unit;
    runs->count = 1;
    runs->shape.row = runs->bytes = range->bytes;
}

/* Rows may overlap on the side that is written. */
static void draw_strided(const struct range *range, size_t unit, struct runs *runs)
{
    const size_t levels = 1 + sim_below(2);
    size_t local_extent = runs->bytes = runs->shape.row =
        random_length(range->bytes / (levels == 1 ? 8 : 32), unit);
    size_t remote_extent = local_extent;

    runs->count = 1;
    for (size_t level = 0; level < levels; level++) {
        const size_t count = 2 + sim_below(2);
        size_t local = local_extent + sim_below(2) * unit;
        size_t remote = remote_extent + sim_below(2) * unit;

        if (sim_one_in(4))
            *(sim_one_in(2) ? &local : &remote) = sim_below(runs->bytes / unit) * unit;
        runs->shape.local[level] = (struct larm_axis){count, (int64_t)local};
        runs->shape.remote[level] = (struct larm_axis){count, (int64_t)remote};
        for (size_t i = runs->count; i < count * runs->count; i++) {
            runs->local[i] = runs->local[i - runs->count] + local;
            runs->remote[i] = runs->remote[i - runs->count] + remote;
        }
        runs->count *= count;
        local_extent += (count - 1) * local;
        remote_extent += (count - 1) * remote;
    }
    runs->shape.levels = levels;

    const size_t start = random_place(range, remote_extent, unit);

    for (size_t i = 0; i < runs->count; i++)
        runs->remote[i] += start;
}

/* Columns of an array, which may be the same as, beside or across those of another patch. */
static void draw_columns(const struct range *range, size_t unit, struct runs *runs)
{
    const size_t pitch = range->bytes / 4;

    runs->count = 2 + sim_below(2);
    runs->shape.row = runs->bytes = random_length(pitch / 2, unit);
    runs->shape.levels = 1;
    runs->shape.local[0] = (struct larm_axis){runs->count, (int64_t)runs->bytes};
    runs->shape.remote[0] = (struct larm_axis){runs->count, (int64_t)pitch};

    const size_t start = sim_below(pitch * 3 / 2 / unit) * unit;

    for (size_t i = 0; i < runs->count; i++) {
        runs->local[i] = i * runs->bytes;
        runs->remote[i] = start + i * pitch;
    }
}

/* Segments may repeat on either side. */
static void draw_vector(const struct range *range, size_t unit, struct runs *runs)
{
    runs->is_vector = true;
    runs->count = 2 + sim_below(3);
    runs->bytes = sim_one_in(2) ? range->bytes / 4 : random_length(range->bytes / 4, unit);
    for (size_t i = 0; i < runs->count; i++) {
        runs->local[i] = sim_below(runs->count) * runs->bytes;
        runs->remote[i] = random_place(range, runs->bytes, unit);
    }
}

/* For a word that is narrow, both values and the result are in the low half. */
static uint64_t outcome(struct larm_word_update update, uint64_t old)
{
    const int shift = 64 - 8 * (int)update.width;
    const bool is_less = (int64_t)(update.operand << shift) < (int64_t)(old << shift);
    const uint64_t outcomes[LARM_OP_COUNT] = {[LARM_FETCH_ADD] = old + update.operand,
                                              [LARM_SWAP] = update.operand,
                                              [LARM_COMPARE_SWAP] =
                                                  old == update.expected ? update.operand : old,
                                              [LARM_FETCH] = old,
                                              [LARM_FETCH_MIN] = is_less ? update.operand : old,
                                              [LARM_FETCH_MAX] = is_less ? old : update.operand,
                                              [LARM_FETCH_AND] = old & update.operand,
                                              [LARM_FETCH_OR] = old | update.operand,
                                              [LARM_FETCH_XOR] = old ^ update.operand};

    return outcomes[update.op];
}

/* Returns the old value. */
static uint64_t update_copy(char *word, struct larm_word_update update)
{
    uint64_t old = 0;

    memcpy(&old, word, update.width);
    memcpy(word, &(uint64_t){outcome(update, old)}, update.width);
    return old;
}

static void accumulate_words(enum larm_op op, char *words, const char *operands, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += WORD) {
        struct larm_word_update update = {op, WORD, 0, 0};

        memcpy(&update.operand, operands + done, WORD);
        update_copy(words + done, update);
    }
}

static void fill_slot(struct range_slot *slot, size_t bytes)
{
    slot->bytes = bytes;
    random_bytes(slot->buffer, bytes);
    memcpy(slot->expected, slot->buffer, bytes);
}

static size_t local_extent_of(const struct runs *runs)
{
    size_t extent = 0;

    for (size_t i = 0; i < runs->count; i++)
        extent = larm_max(extent, runs->local[i] + runs->bytes);
    return extent;
}

/* An accumulate that fetches puts the old values after its source. */
static void apply_to_copy(struct range *range, enum larm_direction direction,
                          const struct larm_operation *operation, const struct runs *runs,
                          struct range_slot *slot)
{
    const size_t extent = local_extent_of(runs);

    fill_slot(slot, extent + (operation->old ? runs->count * runs->bytes : 0));
    for (size_t i = 0; i < runs->count; i++) {
        char *copy = range->copy + runs->remote[i];

        if (operation->old)
            memcpy(slot->expected + extent + i * runs->bytes, copy, runs->bytes);
        if (direction == LARM_GET)
            memcpy(slot->expected + runs->local[i], copy, runs->bytes);
        else if (direction == LARM_PUT)
            memcpy(copy, slot->buffer + runs->local[i], runs->bytes);
        else
            accumulate_words(operation->op, copy, slot->buffer + runs->local[i], runs->bytes);
    }
}

static void issue(struct range *range, struct larm_transfer transfer, const struct runs *runs,
                  char *buffer)
{
    const struct larm_access *access = &range->origin->access;
    void *local[MOST_RUNS];
    void *remote[MOST_RUNS];

    if (!runs->is_vector) {
        if (transfer.direction != LARM_GET && transfer.scale.element != LARM_BY_OPERATION &&
            runs->count == 1 && runs->bytes == WORD &&
            larm_remote_append_word(&access->remote, buffer, range->remote + runs->remote[0],
                                    range->target,
                                    transfer.direction == LARM_ACC ? &transfer.scale : NULL))
            return;
        larm_access_patch(access, &transfer, buffer, range->remote + runs->remote[0], &runs->shape);
        return;
    }
    for (size_t i = 0; i < runs->count; i++) {
        local[i] = buffer + runs->local[i];
        remote[i] = range->remote + runs->remote[i];
    }
    larm_access_segments(access, &transfer, local, remote, runs->bytes, runs->count);
}

/* The operation is locally complete, so its buffer is the program's again. */
static void reclaim(struct range *range, struct range_slot *slot)
{
    if (!slot->is_pending)
        return;
    slot->is_pending = false;
    SIM_CHECK(memcmp(slot->buffer, slot->expected, slot->bytes) == 0, "%s (rank %d on rank %d)",
              slot->is_get ? "a get brings the wrong bytes" : "a source is changed",
              range->origin->rank, range->target);
    memset(slot->buffer, 0x5a, slot->bytes);
}

static void reclaim_all(struct range *range)
{
    for (size_t i = 0; i < RANGE_SLOTS; i++)
        reclaim(range, &range->slots[i]);
}

void range_finish(struct range *range)
{
    const struct larm_remote *remote = &range->origin->access.remote;

    if (!larm_remote_is_idle(remote) && !larm_is_near(&range->origin->topology, range->target))
        larm_remote_wait_target(remote, sim_one_in(2) ? range->target : LARM_ALL_TARGETS);
    reclaim_all(range);
}

static void await(struct range *range, struct range_slot *slot)
{
    const struct larm_remote *remote = &range->origin->access.remote;

    if (!slot->is_pending)
        return;
    if (!slot->has_handle)
        range_finish(range);
    else if (sim_one_in(4))
        for (uint64_t pause = 100; !larm_remote_test(remote, slot->handle); pause += pause / 2)
            sim_compute(pause);
    else
        larm_remote_wait(remote, slot->handle);
    reclaim(range, slot);
}

static struct range_slot *take_slot(struct range *range, bool blocking)
{
    const size_t index = sim_below(RANGE_SLOTS);
    struct range_slot *slot = &range->slots[index];

    await(range, slot);
    slot->buffer =
        (sim_one_in(2) ? range->heap_buffers : range->private_buffers) + index * range->bytes;
    slot->is_pending = true;
    slot->has_handle = !blocking && !sim_one_in(4);
    return slot;
}

typedef void runs_draw(const struct range *range, size_t unit, struct runs *runs);

static void transfer_drawn(struct range *range, runs_draw *draw)
{
    const enum larm_direction direction = (enum larm_direction)(sim_below(8) / 3);
    const size_t unit = direction == LARM_ACC || sim_one_in(2) ? WORD : 1;
    struct larm_operation operation = {LARM_FETCH_ADD, LARM_INT64, NULL};
    struct runs runs = {0};

    draw(range, unit, &runs);

    const bool blocking = !runs.is_vector && sim_one_in(4);
    struct range_slot *slot = take_slot(range, blocking);
    struct larm_transfer transfer =
        sim_transfer(direction, range->target, blocking, slot->has_handle ? &slot->handle : NULL);
    char *old = slot->buffer + local_extent_of(&runs);

    if (direction == LARM_ACC && sim_one_in(2)) {
        if (local_extent_of(&runs) + runs.count * runs.bytes <= range->bytes && !sim_one_in(4))
            operation.old = &old;
        do
            operation.op = (enum larm_op)sim_below(LARM_OP_COUNT);
        while (operation.op == LARM_COMPARE_SWAP || (operation.op == LARM_FETCH && !operation.old));
        transfer.scale = (struct larm_scale){LARM_BY_OPERATION, &operation};
    }
    slot->is_get = direction == LARM_GET || operation.old;
    apply_to_copy(range, direction, &operation, &runs, slot);
    issue(range, transfer, &runs, slot->buffer);
    if (blocking)
        reclaim(range, slot);
}

static void transfer_something(struct range *range)
{
    static runs_draw *const draws[] = {draw_contiguous, draw_contiguous, draw_strided, draw_columns,
                                       draw_vector};

    transfer_drawn(range, draws[sim_below(LARM_COUNT_OF(draws))]);
}

/* Quick enough that the later ones are appended to the message of an earlier. */
static void write_a_burst(struct range *range)
{
    static const struct larm_operation addition = {LARM_FETCH_ADD, LARM_INT64, NULL};
    const bool is_run = sim_one_in(2);
    size_t place = 0;

    for (uint64_t left = 3 + sim_below(sim_one_in(4) ? 100 : 8); left > 0; left--) {
        const enum larm_direction direction = sim_one_in(2) ? LARM_PUT : LARM_ACC;
        char *source = range->private_buffers + 2 * RANGE_SLOTS * range->bytes;
        struct range_slot slot = {.buffer = source, .expected = source + range->bytes};
        struct runs runs = {0};

        if (sim_one_in(8)) {
            draw_columns(range, WORD, &runs);
        } else {
            runs.count = 1;
            runs.shape.row = runs.bytes = !sim_one_in(4) ? WORD : random_length(64, WORD);
            runs.remote[0] = is_run && place + runs.bytes <= range->bytes
                                 ? place
                                 : random_place(range, runs.bytes, WORD);
            place = runs.remote[0] + runs.bytes;
        }
        apply_to_copy(range, direction, &addition, &runs, &slot);
        issue(range, sim_transfer(direction, range->target, true, NULL), &runs, source);
        if (left == 1 || sim_one_in(left > 8 ? 40 : 8))
            transfer_something(range);
        else if (left == 2 && sim_one_in(2))
            transfer_drawn(range, draw_whole);
    }
}

/* Also places it. Half of the comparisons succeed. */
static struct larm_word_update draw_update(const struct range *range, enum larm_op op, size_t width,
                                           size_t *place)
{
    struct larm_word_update update = {op, width, sim_random() >> (64 - 8 * width), 0};

    *place = random_place(range, width, width);
    if (sim_one_in(2))
        memcpy(&update.expected, range->copy + *place, width);
    return update;
}

static void update_one_word(struct range *range)
{
    const enum larm_op op = sim_one_in(2) ? LARM_FETCH_ADD : (enum larm_op)sim_below(LARM_OP_COUNT);
    size_t place;
    const struct larm_word_update update =
        draw_update(range, op, (size_t)4 << sim_below(2), &place);
    const uint64_t old = larm_access_word(&range->origin->access, "an atomic", "word",
                                          range->target, range->remote + place, update);

    SIM_CHECK(old == update_copy(range->copy + place, update),
              "an atomic fetches the wrong value (rank %d on rank %d)", range->origin->rank,
              range->target);
}

static void update_several_words(struct range *range)
{
    const bool blocking = sim_one_in(4);
    struct range_slot *slot = take_slot(range, blocking);
    void *words[MOST_RUNS];
    char operands[MOST_RUNS * WORD];
    char expected[MOST_RUNS * WORD];
    struct larm_word_list list = {.words = words, .operands = operands, .expected = expected};

    list.op = (enum larm_op)sim_below(LARM_OP_COUNT);
    list.width = (size_t)4 << sim_below(2);
    list.count = random_length(MOST_RUNS, 1);
    list.old = sim_one_in(3) ? NULL : slot->buffer;
    slot->is_get = list.old;
    fill_slot(slot, list.count * list.width);
    for (size_t i = 0; i < list.count; i++) {
        size_t place;
        const struct larm_word_update update = draw_update(range, list.op, list.width, &place);
        const uint64_t old = update_copy(range->copy + place, update);

        words[i] = range->remote + place;
        memcpy(operands + i * list.width, &update.operand, list.width);
        memcpy(expected + i * list.width, &update.expected, list.width);
        if (list.old)
            memcpy(slot->expected + i * list.width, &old, list.width);
    }
    larm_access_words(&range->origin->access,
                      (struct larm_argument){.call = "atomics", .name = "words"}, range->target,
                      &list, blocking, slot->has_handle ? &slot->handle : NULL);
    if (blocking)
        reclaim(range, slot);
}

static void fence(struct range *range)
{
    larm_access_fence(&range->origin->access, sim_one_in(2) ? range->target : LARM_ALL_TARGETS);
    range_check_target(range, "a fence");
    reclaim_all(range);
}

static void tick(void *byte)
{
    for (uint8_t count = 1; count < 24; count++) {
        sim_compute(count * count * 64U);
        sim_copy(byte, &count, 1);
    }
}

/* While the target counts upwards, a later get may not see less than an earlier one. */
static void watch_a_counter(struct range *range)
{
    const struct larm_access *access = &range->origin->access;
    struct sim_thread *counter =
        sim_spawn(&sim_cluster_rank(range->target)->process, tick, range->ticker);
    struct larm_handle handle = {0};
    const struct larm_transfer get = sim_transfer(LARM_GET, range->target, false, &handle);
    uint8_t seen[COHERENT_GETS + 1] = {0};

    for (size_t i = 1; i <= COHERENT_GETS; i++) {
        if (sim_one_in(3))
            larm_access_segments(access, &get, &(void *){&seen[i]}, &(void *){range->ticker}, 1, 1);
        else
            sim_move(range->origin, get, &seen[i], range->ticker, 1);
    }
    larm_remote_wait(&access->remote, handle);
    for (size_t i = 1; i < COHERENT_GETS; i++)
        SIM_CHECK(seen[i] <= seen[i + 1], "a get sees an older value than the get before it");
    sim_join(counter);
    sim_copy(range->ticker, &seen[0], 1);
}

/* As a neighbour of the target does that loses its core in the middle of an accumulate. */
static void hold_a_stripe(void *argument)
{
    const struct range *range = argument;
    const struct larm_node *node = &sim_cluster_rank(range->target)->node;
    const uintptr_t address = (uintptr_t)range->remote + sim_below(range->bytes);
    struct larm_spinlock *lock = larm_stripe_lock(node->segment, address);

    larm_spinlock_await(node->waiting, lock);
    sim_compute(UINT64_C(1) << (10 + sim_below(9)));
    larm_spinlock_release(lock);
}

static void transfer_past_a_held_stripe(struct range *range)
{
    struct sim_thread *holder =
        sim_spawn(&sim_cluster_rank(range->target)->process, hold_a_stripe, range);

    sim_compute(0);
    for (size_t i = 0; i < 4; i++)
        transfer_something(range);
    sim_join(holder);
}

void range_step(struct range *range)
{
    const uint64_t choice = sim_below(100);

    if (choice < 2)
        transfer_past_a_held_stripe(range);
    else if (choice < 7)
        write_a_burst(range);
    else if (choice < 70)
        transfer_something(range);
    else if (choice < 76)
        update_several_words(range);
    else if (choice < 81)
        update_one_word(range);
    else if (choice < 86)
        await(range, &range->slots[sim_below(RANGE_SLOTS)]);
    else if (choice < 90)
        fence(range);
    else if (choice < 91)
        watch_a_counter(range);
    else if (choice < 95)
        range->focus = sim_below(range->bytes);
    else
        sim_compute(UINT64_C(1) << sim_below(18));
}
