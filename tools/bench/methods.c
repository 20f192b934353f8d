/* The timed loops of the transfer rows. Each holds nothing but the calls that it measures. */
#include <string.h>

#include "transfer.h"

static double one = 1;

size_t patch_line_start(const struct patch *patch, size_t line)
{
    return patch->wrap ? line * patch->stride % patch->wrap : line * patch->stride;
}

static int line_bytes(const struct transfer *t)
{
    return (int)(t->patch.width * sizeof(double));
}

static void loop_put(void *state, long calls)
{
    const struct transfer t = *(struct transfer *)state;

    for (long i = 0; i < calls; i++) {
        ARMCI_Put(t.buffer, t.remote, line_bytes(&t), t.holder);
        ARMCI_Fence(t.holder);
    }
}

static void loop_get(void *state, long calls)
{
    const struct transfer t = *(struct transfer *)state;

    for (long i = 0; i < calls; i++)
        ARMCI_Get(t.remote, t.buffer, line_bytes(&t), t.holder);
}

static void loop_acc(void *state, long calls)
{
    const struct transfer t = *(struct transfer *)state;

    for (long i = 0; i < calls; i++) {
        ARMCI_Acc(ARMCI_ACC_DBL, &one, t.buffer, t.remote, line_bytes(&t), t.holder);
        ARMCI_Fence(t.holder);
    }
}

static void loop_put_burst(void *state, long calls)
{
    const struct transfer t = *(struct transfer *)state;

    for (long i = 0; i < calls; i++)
        ARMCI_Put(t.buffer, t.remote, line_bytes(&t), t.holder);
    ARMCI_Fence(t.holder);
}

static void loop_acc_burst(void *state, long calls)
{
    const struct transfer t = *(struct transfer *)state;

    for (long i = 0; i < calls; i++)
        ARMCI_Acc(ARMCI_ACC_DBL, &one, t.buffer, t.remote, line_bytes(&t), t.holder);
    ARMCI_Fence(t.holder);
}

const struct method put_burst = {.loop = loop_put_burst, .effect = EFFECT_PUT};
const struct method acc_burst = {.loop = loop_acc_burst, .effect = EFFECT_ACC};
const struct method put_contiguous = {.loop = loop_put, .effect = EFFECT_PUT};
const struct method get_contiguous = {.loop = loop_get, .effect = EFFECT_GET};
const struct method acc_contiguous = {.loop = loop_acc, .effect = EFFECT_ACC};

/* The arguments of a strided call. */
struct strided {
    double *buffer;
    double *remote;
    int holder;
    int buffer_stride[1];
    int remote_stride[1];
    int count[2];
};

static struct strided strided_arguments(const struct transfer *t)
{
    return (struct strided){.buffer = t->buffer,
                            .remote = t->remote,
                            .holder = t->holder,
                            .buffer_stride = {line_bytes(t)},
                            .remote_stride = {(int)(t->patch.stride * sizeof(double))},
                            .count = {line_bytes(t), (int)t->patch.lines}};
}

static void loop_put_strided(void *state, long calls)
{
    struct strided s = strided_arguments(state);

    for (long i = 0; i < calls; i++) {
        ARMCI_PutS(s.buffer, s.buffer_stride, s.remote, s.remote_stride, s.count, 1, s.holder);
        ARMCI_Fence(s.holder);
    }
}

/* The calls that Global Arrays makes for a blocking get. */
static void loop_get_strided(void *state, long calls)
{
    struct strided s = strided_arguments(state);
    armci_hdl_t handle;

    for (long i = 0; i < calls; i++) {
        ARMCI_INIT_HANDLE(&handle);
        ARMCI_NbGetS(s.remote, s.remote_stride, s.buffer, s.buffer_stride, s.count, 1, s.holder,
                     &handle);
        ARMCI_Wait(&handle);
    }
}

static inline void accumulate_strided(struct strided *s)
{
    ARMCI_AccS(ARMCI_ACC_DBL, &one, s->buffer, s->buffer_stride, s->remote, s->remote_stride,
               s->count, 1, s->holder);
}

static void loop_acc_strided(void *state, long calls)
{
    struct strided s = strided_arguments(state);

    for (long i = 0; i < calls; i++) {
        accumulate_strided(&s);
        ARMCI_Fence(s.holder);
    }
}

static void loop_acc_streamed(void *state, long calls)
{
    struct strided s = strided_arguments(state);

    for (long i = 0; i < calls; i++)
        accumulate_strided(&s);
    ARMCI_Fence(s.holder);
}

static void loop_acc_vector(void *state, long calls)
{
    struct transfer *t = state;

    for (long i = 0; i < calls; i++) {
        ARMCI_AccV(ARMCI_ACC_DBL, &one, &t->vector, 1, t->holder);
        ARMCI_Fence(t->holder);
    }
}

const struct method put_strided = {.loop = loop_put_strided, .effect = EFFECT_PUT};
const struct method get_strided = {.loop = loop_get_strided, .effect = EFFECT_GET};
const struct method acc_strided = {.loop = loop_acc_strided, .effect = EFFECT_ACC};
const struct method acc_strided_streamed = {.loop = loop_acc_streamed, .effect = EFFECT_ACC};
const struct method acc_vector = {.loop = loop_acc_vector, .effect = EFFECT_ACC};

static inline void issue_line(const struct transfer *t, enum effect effect, size_t line,
                              armci_hdl_t *handle)
{
    double *buffer = t->buffer + line * t->patch.width;
    double *remote = t->remote + line * t->patch.stride;
    int bytes = line_bytes(t);

    ARMCI_INIT_HANDLE(handle);
    if (effect == EFFECT_PUT)
        ARMCI_NbPut(buffer, remote, bytes, t->holder, handle);
    else if (effect == EFFECT_GET)
        ARMCI_NbGet(remote, buffer, bytes, t->holder, handle);
    else /* ComEx has no ARMCI_NbAcc */
        ARMCI_NbAccS(ARMCI_ACC_DBL, &one, buffer, &bytes, remote, &bytes, &bytes, 0, t->holder,
                     handle);
}

/* A non-blocking call for each line, any computing, then the waits. */
static void loop_in_flight(void *state, long calls)
{
    const struct transfer t = *(struct transfer *)state;
    const enum effect effect = t.method->effect;
    armci_hdl_t handles[MAX_IN_FLIGHT];
    double start = t.interlude ? thread_seconds() : 0;

    for (long i = 0; i < calls; i++) {
        for (size_t line = 0; line < t.patch.lines; line++)
            issue_line(&t, effect, line, &handles[line]);
        if (t.interlude && t.interlude->steps > 0) {
            start -= thread_seconds();
            compute(NULL, t.interlude->steps);
            start += thread_seconds();
        }
        for (size_t line = 0; line < t.patch.lines; line++)
            ARMCI_Wait(&handles[line]);
        if (effect != EFFECT_GET)
            ARMCI_Fence(t.holder);
    }
    if (t.interlude)
        t.interlude->in_calls[t.interlude->loops++ % bench.samples] =
            (thread_seconds() - start) / (double)calls;
}

const struct method put_in_flight = {loop_in_flight, EFFECT_PUT, .call_per_line = true};
const struct method get_in_flight = {loop_in_flight, EFFECT_GET, .call_per_line = true};
const struct method acc_in_flight = {loop_in_flight, EFFECT_ACC, .call_per_line = true};

/* Stops the compiler from merging the turns of a loop that calls nothing. */
static inline void memory_changed(void)
{
    __asm__ volatile("" ::: "memory");
}

static void loop_memcpy(void *state, long calls)
{
    const struct transfer *t = state;

    for (long i = 0; i < calls; i++) {
        memcpy(t->remote, t->buffer, t->patch.width * sizeof(double));
        memory_changed();
    }
}

/* Spelt as vectors, so that the floor does not depend on the optimiser. */
typedef double lanes __attribute__((vector_size(32), aligned(sizeof(double)), may_alias));

/* The patch's width is a multiple of the lanes. */
__attribute__((always_inline)) static inline void add_scaled(const struct transfer *t, long calls)
{
    const lanes *from = (const lanes *)t->buffer;
    lanes *to = (lanes *)t->remote;
    const size_t count = t->patch.width * sizeof(double) / sizeof(lanes);
    const double scale = one;

    for (long i = 0; i < calls; i++) {
#pragma GCC unroll 4
        for (size_t k = 0; k < count; k++)
            to[k] += scale * from[k];
        memory_changed();
    }
}

#ifdef __x86_64__
__attribute__((target("avx2"))) static void add_scaled_avx2(const struct transfer *t, long calls)
{
    add_scaled(t, calls);
}
#endif

static void loop_vector(void *state, long calls)
{
#ifdef __x86_64__
    if (__builtin_cpu_supports("avx2")) {
        add_scaled_avx2(state, calls);
        return;
    }
#endif
    add_scaled(state, calls);
}

const struct method plain_memcpy = {loop_memcpy, EFFECT_PUT, .local = true};
const struct method plain_vector_loop = {loop_vector, EFFECT_ACC, .local = true};
