#include "node/accumulate.h"

#include "shape/segments.h"

/* The most that one batch of rows spans, which bounds how long anyone waits for its locks. */
#define BATCH_SPAN (64 * LARM_KIB)
#define BATCH_SEGMENTS ((size_t)1024)

/* The locks of consecutive stripes, which may wrap round the table. */
struct stripes {
    size_t first;
    size_t count;
};

LARM_INLINE struct stripes stripes_of(struct larm_span span)
{
    const size_t first = span.start >> LARM_STRIPE_SHIFT;

    return (struct stripes){first % LARM_STRIPE_LOCKS,
                            ((span.start + span.bytes - 1) >> LARM_STRIPE_SHIFT) - first + 1};
}

/* Always in the order of the table, so that no two holders wait for each other. */
LARM_INLINE void lock_stripes(const struct larm_segment *segment, struct stripes stripes)
{
    struct larm_spinlock *locks = segment->stripe_locks;
    size_t end = stripes.first + stripes.count;

    if (LARM_UNLIKELY(end > LARM_STRIPE_LOCKS)) {
        for (size_t i = 0; i < end - LARM_STRIPE_LOCKS; i++)
            larm_spinlock_acquire(&locks[i]);
        end = LARM_STRIPE_LOCKS;
    }
    for (size_t i = stripes.first; i < end; i++)
        larm_spinlock_acquire(&locks[i]);
}

LARM_INLINE void unlock_stripes(const struct larm_segment *segment, struct stripes stripes)
{
    struct larm_spinlock *locks = segment->stripe_locks;

    for (size_t i = 0; i < stripes.count; i++)
        larm_spinlock_release(&locks[(stripes.first + i) % LARM_STRIPE_LOCKS]);
}

LARM_INLINE void add_batch(const struct larm_segment *segment, struct larm_scale scale, char *dst,
                           const char *src, const struct larm_rows *rows)
{
    const struct stripes stripes =
        stripes_of(larm_rows_span(dst, rows->dst_stride, rows->row, rows->rows));

    lock_stripes(segment, stripes);
    larm_kernels.add[scale.element](dst, src, rows, scale.value);
    unlock_stripes(segment, stripes);
}

/* How far each row moves the batch on. At least a row, so that overlapping rows count in full. */
static size_t step_of(const struct larm_rows *rows)
{
    return larm_max(rows->row,
                    (size_t)(rows->dst_stride < 0 ? -rows->dst_stride : rows->dst_stride));
}

static LARM_NOINLINE void add_in_batches(const struct larm_segment *segment,
                                         struct larm_scale scale, char *dst, const char *src,
                                         const struct larm_rows *rows)
{
    const size_t most_rows = larm_max(BATCH_SPAN / step_of(rows), 1);
    struct larm_rows batch = *rows;

    for (size_t first = 0; first < rows->rows; first += most_rows) {
        batch.rows = larm_min(most_rows, rows->rows - first);
        for (size_t done = 0; done < rows->row; done += BATCH_SPAN) {
            batch.row = larm_min(BATCH_SPAN, rows->row - done);
            add_batch(segment, scale, dst + (ptrdiff_t)first * rows->dst_stride + done,
                      src + (ptrdiff_t)first * rows->src_stride + done, &batch);
        }
    }
}

void larm_accumulate_rows(const struct larm_segment *segment, struct larm_scale scale, char *dst,
                          const char *src, const struct larm_rows *rows)
{
    if (LARM_LIKELY(step_of(rows) * rows->rows <= BATCH_SPAN))
        add_batch(segment, scale, dst, src, rows);
    else
        add_in_batches(segment, scale, dst, src, rows);
}

void larm_accumulate_segments(const struct larm_segment *segment, struct larm_span span,
                              struct larm_scale scale, void *const *dst, void *const *src,
                              size_t bytes, size_t count)
{
    const size_t most = larm_max(larm_min(BATCH_SEGMENTS, BATCH_SPAN / bytes), 1);
    const struct larm_rows one = {.row = bytes, .rows = 1};
    /* Otherwise each batch locks only its own part, which is worth finding. */
    const bool span_will_do = count <= most || span.bytes <= BATCH_SPAN;

    for (size_t first = 0; first < count; first += most) {
        const size_t batch = larm_min(most, count - first);
        const struct stripes stripes =
            stripes_of(span_will_do ? span : larm_segments_span(dst + first, bytes, batch));

        /* Locking all that lies between the segments pays if it takes fewer locks than they do. */
        if (stripes.count <= batch / 2) {
            lock_stripes(segment, stripes);
            larm_kernels.scatter_add[scale.element](dst + first, src + first, bytes, batch,
                                                    scale.value);
            unlock_stripes(segment, stripes);
        } else {
            for (size_t i = first; i < first + batch; i++)
                larm_accumulate_rows(segment, scale, dst[i], src[i], &one);
        }
    }
}
