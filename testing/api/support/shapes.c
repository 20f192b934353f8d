#include "shapes.h"

#include <limits.h>

static size_t round_down(size_t value, size_t unit)
{
    return value - value % unit;
}

static size_t random_length(uint64_t *state, const struct shape_rules *rules, size_t limit)
{
    if (one_in(state, 50))
        return 0;

    const size_t length = round_down(random_size(state, limit), rules->element);

    return length ? length : rules->element;
}

/* Where extent bytes start within room, often against one of its ends. */
static size_t random_offset(uint64_t *state, const struct shape_rules *rules, size_t room,
                            size_t extent)
{
    const size_t slack = room - extent;

    if (one_in(state, 4))
        return one_in(state, 2) ? 0 : round_down(slack, rules->alignment);
    return round_down(random_below(state, slack + 1), rules->alignment);
}

static void list_rows(struct shape *shape)
{
    const struct strides *strides = &shape->strides;
    size_t rows = 1;

    for (int level = 0; level < strides->levels; level++)
        rows *= (size_t)strides->count[level + 1];
    for (size_t row = 0; row < rows; row++) {
        struct segment segment = shape->first;
        size_t rest = row;

        for (int level = 0; level < strides->levels; level++) {
            const long index = (long)(rest % (size_t)strides->count[level + 1]);

            segment.local += (size_t)(index * strides->local[level]);
            segment.remote += (size_t)(index * strides->remote[level]);
            rest /= (size_t)strides->count[level + 1];
        }
        shape->segments[row] = segment;
    }
    shape->segment_count = rows;
}

/* One side of a strided shape, as it grows level by level. */
struct side {
    size_t span;
    size_t origin;
    bool packed;
    bool is_source;
};

static size_t random_pitch(uint64_t *state, const struct shape_rules *rules,
                           const struct side *side)
{
    if (side->packed || one_in(state, 2))
        return side->span;
    return side->span + rules->alignment * (1 + random_below(state, 9));
}

static int grow_side(uint64_t *state, struct side *side, size_t pitch, size_t count)
{
    static const int meaningless[] = {0, 1, -7, INT_MAX, INT_MIN};

    if (count <= 1)
        return one_in(state, 2) ? (int)pitch : meaningless[random_below(state, 5)];
    if (side->is_source && one_in(state, 16))
        return 0;
    side->span = pitch * count;
    if (side->packed || !one_in(state, 6))
        return (int)pitch;
    side->origin += pitch * (count - 1);
    return -(int)pitch;
}

static size_t random_count(uint64_t *state, size_t limit, int levels_left)
{
    if (limit < 2 || one_in(state, 5))
        return 1;
    return 2 + random_size(state, levels_left > 2 ? smaller(limit - 2, 2) : limit - 2) -
           (limit > 2 && one_in(state, 4));
}

static void swap(int *a, int *b)
{
    const int old_a = *a;

    *a = *b;
    *b = old_a;
}

/* Makes the strides no longer ascend, as in a transpose. */
static void swap_first_levels(struct strides *strides)
{
    swap(&strides->count[1], &strides->count[2]);
    swap(&strides->local[0], &strides->local[1]);
    swap(&strides->remote[0], &strides->remote[1]);
}

static void random_strided(struct shape *shape, uint64_t *state, const struct shape_rules *rules,
                           int levels)
{
    struct strides *strides = &shape->strides;
    const size_t row = random_length(state, rules, rules->room >> levels);
    struct side local = {row, 0, one_in(state, 3), rules->verb != GET};
    struct side remote = {row, 0, one_in(state, 6), rules->verb == GET};
    size_t rows = 1;

    *strides = (struct strides){.levels = levels, .count = {(int)row}};
    for (int level = 0; level < levels; level++) {
        const size_t local_pitch = random_pitch(state, rules, &local);
        const size_t remote_pitch = random_pitch(state, rules, &remote);
        const size_t widest = 1 + (local_pitch > remote_pitch ? local_pitch : remote_pitch);
        const size_t limit = smaller(rules->room / widest, MAX_SEGMENTS / rows);
        const size_t count = random_count(state, limit, levels - level);

        strides->count[level + 1] = one_in(state, 200) ? 0 : (int)count;
        strides->local[level] = grow_side(state, &local, local_pitch, count);
        strides->remote[level] = grow_side(state, &remote, remote_pitch, count);
        rows *= count;
    }
    if (levels >= 2 && one_in(state, 8))
        swap_first_levels(strides);
    shape->first = (struct segment){
        local.origin, remote.origin + random_offset(state, rules, rules->room, remote.span), row};
    shape->local_bytes = local.span;
    list_rows(shape);
}

static struct segment next_segment(const struct shape *shape, uint64_t *state,
                                   const struct shape_rules *rules, size_t bytes)
{
    struct segment segment = {random_offset(state, rules, shape->local_bytes, bytes),
                              random_offset(state, rules, rules->room, bytes), bytes};

    if (shape->segment_count == 0 || one_in(state, 2))
        return segment;

    /* Repeat the last segment's place, or carry on from it, on either side. */
    const struct segment *last = &shape->segments[shape->segment_count - 1];
    const size_t local = last->local + (one_in(state, 4) ? 0 : last->bytes);
    const size_t remote = last->remote + (one_in(state, 2) ? 0 : last->bytes);

    if (local + bytes <= shape->local_bytes)
        segment.local = local;
    if (remote + bytes <= rules->room)
        segment.remote = remote;
    return segment;
}

static void random_vector(struct shape *shape, uint64_t *state, const struct shape_rules *rules)
{
    shape->descriptors = one_in(state, 50) ? 0 : 1 + (int)random_below(state, MAX_DESCRIPTORS);
    shape->local_bytes = rules->element + random_size(state, rules->room - rules->element);
    shape->segment_count = 0;
    for (int i = 0; i < shape->descriptors; i++) {
        const size_t bytes = random_length(state, rules, shape->local_bytes);
        const size_t limit = 2 + shape->local_bytes / (bytes + 1);
        const size_t length = random_size(state, smaller(limit, MAX_SEGMENTS / MAX_DESCRIPTORS));

        shape->descriptor_bytes[i] = (int)bytes;
        shape->descriptor_length[i] = one_in(state, 50) ? 0 : (int)length;
        for (int j = 0; j < shape->descriptor_length[i]; j++) {
            const struct segment segment = next_segment(shape, state, rules, bytes);

            shape->segments[shape->segment_count++] = segment;
        }
    }
}

void random_shape(struct shape *shape, uint64_t *state, const struct shape_rules *rules)
{
    const size_t deepest = one_in(state, 3) ? ARMCI_MAX_STRIDE_LEVEL : 2;

    shape->form = (enum shape_form)random_below(state, SHAPE_FORMS);
    if (shape->form == VECTOR)
        random_vector(shape, state, rules);
    else if (shape->form == STRIDED)
        random_strided(shape, state, rules, (int)random_below(state, deepest + 1));
    else
        random_strided(shape, state, rules, 0);
}

void dense_shape(struct shape *shape, enum shape_form form, int rows, int row_bytes)
{
    const size_t bytes = (size_t)rows * (size_t)row_bytes;

    REQUIRE(rows % 2 == 0 && rows <= MAX_SEGMENTS);
    shape->form = form;
    shape->local_bytes = bytes;
    shape->first = (struct segment){0, 0, form == CONTIGUOUS ? bytes : (size_t)row_bytes};
    /* The even rows, then the odd ones. */
    shape->strides = (struct strides){form == CONTIGUOUS ? 0 : 2,
                                      {row_bytes, rows / 2, 2},
                                      {2 * row_bytes, row_bytes},
                                      {2 * row_bytes, row_bytes}};
    shape->descriptors = 1;
    shape->descriptor_bytes[0] = row_bytes;
    shape->descriptor_length[0] = rows;
    list_rows(shape);
}

void imitate(const struct transfer *transfer, const struct shape *shape, void *local, void *remote)
{
    for (size_t i = 0; i < shape->segment_count; i++) {
        const struct segment *segment = &shape->segments[i];
        void *here = at(local, segment->local);
        void *there = at(remote, segment->remote);

        if (transfer->verb == PUT)
            memcpy(there, here, segment->bytes);
        else if (transfer->verb == GET)
            memcpy(here, there, segment->bytes);
        else
            plain_accumulate(transfer->type, &transfer->scale, here, there, segment->bytes);
    }
}
