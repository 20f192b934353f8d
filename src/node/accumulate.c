#include "node/accumulate.h"

#include "base/assert.h"
#include "node/word.h"
#include "shape/segments.h"

/* The most that one batch adds and spans, which bounds how long anyone waits for its locks. */
#define BATCH_BYTES (64 * LARM_KIB)
#define BATCH_SPAN (256 * LARM_KIB)
#define BATCH_SEGMENTS ((size_t)1024)

/* The locks of consecutive stripes. */
struct stripes {
    struct larm_spinlock *first;
    size_t count;
};

/* A segment starts on a stripe. */
LARM_INLINE struct stripes stripes_of(const struct larm_node *node, struct larm_span span)
{
    return (struct stripes){larm_stripe_lock(node->segment, span.start),
                            (span.start % LARM_STRIPE + span.bytes - 1) / LARM_STRIPE + 1};
}

enum patience { WAIT, GIVE_UP };

static LARM_NOINLINE bool lock_contended(const struct larm_node *node, struct larm_spinlock *lock,
                                         enum patience patience)
{
    if (patience == GIVE_UP)
        return larm_spinlock_await_briefly(lock);
    larm_spinlock_await(node->waiting, lock);
    return true;
}

LARM_INLINE void unlock_stripes(struct stripes stripes)
{
    for (size_t i = 0; i < stripes.count; i++)
        larm_spinlock_release(&stripes.first[i]);
}

/* Takes all or none, in the order of addresses, so that no two holders wait for each other. */
LARM_INLINE bool lock_stripes(const struct larm_node *node, struct stripes stripes,
                              enum patience patience)
{
    for (size_t i = 0; i < stripes.count; i++) {
        struct larm_spinlock *lock = &stripes.first[i];

        if (LARM_UNLIKELY(!larm_spinlock_try(lock)) && !lock_contended(node, lock, patience)) {
            unlock_stripes((struct stripes){stripes.first, i});
            return false;
        }
    }
    return true;
}

static LARM_NOINLINE bool add_batch(const struct larm_node *node, struct stripes stripes,
                                    struct larm_scale scale, char *dst, const char *src,
                                    const struct larm_rows *rows, enum patience patience)
{
    if (!lock_stripes(node, stripes, patience))
        return false;
    larm_kernels.add[scale.element](dst, src, rows, scale.value);
    unlock_stripes(stripes);
    return true;
}

/* How many of a batch's bytes each row stands for: its own, or more if the span runs out first. */
static size_t step_of(const struct larm_rows *rows)
{
    const size_t stride = (size_t)(rows->dst_stride < 0 ? -rows->dst_stride : rows->dst_stride);

    return larm_max(rows->row, stride / (BATCH_SPAN / BATCH_BYTES) + 1);
}

/* A batch is whole rows or part of one, so what is done is always the start of the packed order. */
static LARM_NOINLINE size_t add_in_batches(const struct larm_node *node, struct larm_scale scale,
                                           char *dst, const char *src, const struct larm_rows *rows,
                                           enum patience patience)
{
    const size_t most_rows = larm_max(BATCH_BYTES / step_of(rows), 1);
    struct larm_rows batch = *rows;

    for (size_t first = 0; first < rows->rows; first += most_rows) {
        batch.rows = larm_min(most_rows, rows->rows - first);
        for (size_t done = 0; done < rows->row; done += BATCH_BYTES) {
            char *const at = dst + (ptrdiff_t)first * rows->dst_stride + done;

            batch.row = larm_min(BATCH_BYTES, rows->row - done);

            const struct larm_span span =
                larm_rows_span(at, batch.dst_stride, batch.row, batch.rows);

            if (!add_batch(node, stripes_of(node, span), scale, at,
                           src + (ptrdiff_t)first * rows->src_stride + done, &batch, patience))
                return first * rows->row + done;
        }
    }
    return rows->rows * rows->row;
}

LARM_INLINE size_t add_rows(const struct larm_node *node, struct larm_scale scale, char *dst,
                            const char *src, const struct larm_rows *rows, enum patience patience)
{
    const struct larm_span span = larm_rows_span(dst, rows->dst_stride, rows->row, rows->rows);
    const struct stripes stripes = stripes_of(node, span);
    const size_t bytes = rows->row * rows->rows;

    if (LARM_UNLIKELY(bytes > BATCH_BYTES || span.bytes > BATCH_SPAN))
        return add_in_batches(node, scale, dst, src, rows, patience);
    /* Most lie within one stripe, whose lock is free. */
    if (LARM_UNLIKELY(stripes.count > 1 || !larm_spinlock_try(stripes.first)))
        return add_batch(node, stripes, scale, dst, src, rows, patience) ? bytes : 0;
    larm_kernels.add[scale.element](dst, src, rows, scale.value);
    larm_spinlock_release(stripes.first);
    return bytes;
}

void larm_accumulate_rows(const struct larm_node *node, struct larm_scale scale, char *dst,
                          const char *src, const struct larm_rows *rows)
{
    add_rows(node, scale, dst, src, rows, WAIT);
}

size_t larm_try_accumulate_rows(const struct larm_node *node, struct larm_scale scale, char *dst,
                                const char *src, const struct larm_rows *rows)
{
    return add_rows(node, scale, dst, src, rows, GIVE_UP);
}

size_t larm_try_accumulate_word(const struct larm_node *node, struct larm_scale scale, void *dst,
                                const char *src, size_t width)
{
    const struct stripes stripe = {larm_stripe_lock(node->segment, (uintptr_t)dst), 1};

    if (!lock_stripes(node, stripe, GIVE_UP))
        return 0;
    const uint64_t old = larm_word_load(dst, width);
    uint64_t word = old;

    larm_kernels.add[scale.element]((char *)&word, src, &(struct larm_rows){0, 0, width, 1},
                                    scale.value);
    /* A mere fetch must not undo what an atomic does meanwhile. */
    if (word != old)
        larm_word_release(dst, word, width);
    unlock_stripes(stripe);
    return width;
}

/* Returns the number of segments added. One that may be given up is no longer than a batch. */
LARM_INLINE size_t add_segments(const struct larm_node *node, struct larm_span span,
                                struct larm_scale scale, void *const *dst, void *const *src,
                                size_t bytes, size_t count, enum patience patience)
{
    const size_t most = larm_max(larm_min(BATCH_SEGMENTS, BATCH_BYTES / bytes), 1);
    const struct larm_rows one = {.row = bytes, .rows = 1};
    /* Otherwise each batch locks only its own part, which is worth finding. */
    const bool span_will_do = count <= most || span.bytes <= BATCH_SPAN;

    LARM_ASSERT(patience == WAIT || bytes <= BATCH_BYTES);
    for (size_t first = 0; first < count; first += most) {
        const size_t batch = larm_min(most, count - first);
        const struct stripes stripes =
            stripes_of(node, span_will_do ? span : larm_segments_span(dst + first, bytes, batch));

        /* Locking all that lies between the segments pays if it takes fewer locks than they do. */
        if (stripes.count > batch / 2) {
            for (size_t i = first; i < first + batch; i++)
                if (add_rows(node, scale, dst[i], src[i], &one, patience) == 0)
                    return i;
        } else if (lock_stripes(node, stripes, patience)) {
            larm_kernels.scatter_add[scale.element](dst + first, src + first, bytes, batch,
                                                    scale.value);
            unlock_stripes(stripes);
        } else {
            return first;
        }
    }
    return count;
}

void larm_accumulate_segments(const struct larm_node *node, struct larm_span span,
                              struct larm_scale scale, void *const *dst, void *const *src,
                              size_t bytes, size_t count)
{
    add_segments(node, span, scale, dst, src, bytes, count, WAIT);
}

size_t larm_try_accumulate_segments(const struct larm_node *node, struct larm_span span,
                                    struct larm_scale scale, void *const *dst, void *const *src,
                                    size_t bytes, size_t count)
{
    return bytes * add_segments(node, span, scale, dst, src, bytes, count, GIVE_UP);
}
