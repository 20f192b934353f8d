/* Every set of kernels that this processor runs, and the walks of patches, against plain loops. */
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "shape/kernels.h"
#include "shape/layout.h"
#include "tap.h"

#define AREA 8192
#define ROWS 3

static const struct larm_kernels *const sets[] = {&larm_kernels_portable, &larm_kernels};
static uint64_t random_state;
static char source[AREA];
static char actual[AREA];
static char expected[AREA];

static size_t below(size_t limit)
{
    return tap_random(&random_state) % limit;
}

static void fill_with_noise(void)
{
    for (size_t i = 0; i < AREA; i++) {
        source[i] = (char)below(256);
        actual[i] = expected[i] = (char)below(256);
    }
}

static void copies_match_at_every_length(void)
{
    fill_with_noise();
    for (size_t row = 1; row <= 1100; row++) {
        for (size_t set = 0; set < COUNT_OF(sets); set++) {
            const size_t to = below(64);
            const size_t from = below(64);
            const size_t gap = row + below(9);

            for (size_t i = 0; i < ROWS; i++)
                memcpy(expected + to + i * gap, source + from + (ROWS - 1 - i) * row, row);
            sets[set]->copy(actual + to, (ptrdiff_t)gap, source + from + (ROWS - 1) * row,
                            -(ptrdiff_t)row, row, ROWS);
            CHECK_BYTES(actual, expected, AREA);
        }
    }
}

/* Numbers are stored and loaded as one part of an element: a scalar, or half of a pair. */
static size_t part_size(enum larm_element element)
{
    return element >= LARM_FLOAT_PAIR ? larm_element_size(element) / 2 : larm_element_size(element);
}

static void store(enum larm_element element, char *at, double value)
{
    const int32_t int32 = (int32_t)value;
    const int64_t int64 = (int64_t)value;
    const float single = (float)value;
    const void *forms[] = {&int32, &int64, &single, &value, &single, &value};

    memcpy(at, forms[element], part_size(element));
}

/* Small whole numbers, so that every type holds each result exactly. */
static double small_number(void)
{
    return (double)below(200) - 99.0;
}

static void check_sum(const struct larm_kernels *kernels, enum larm_element element, size_t count,
                      const double scale[2], bool scattered)
{
    const size_t part = part_size(element);
    const size_t parts = larm_element_size(element) / part;
    const size_t row = count * parts * part;
    const size_t shift = 4 * below(8);
    char factor[LARM_LARGEST_ELEMENT];

    store(element, factor, scale[0]);
    store(element, factor + part, scale[1]);
    for (size_t at = 0; at < ROWS * row; at += parts * part) {
        const double x[2] = {small_number(), parts == 2 ? small_number() : 0};
        const double product[2] = {scale[0] * x[0] - scale[1] * x[1],
                                   scale[0] * x[1] + scale[1] * x[0]};

        for (size_t i = 0; i < parts; i++) {
            const double old = 100000 + small_number();

            store(element, source + at + i * part, x[i]);
            store(element, actual + shift + at + i * part, old);
            store(element, expected + shift + at + i * part, old + product[i]);
        }
    }
    void *to[ROWS] = {actual + shift, actual + shift + row, actual + shift + 2 * row};
    void *from[ROWS] = {source, source + row, source + 2 * row};

    if (scattered)
        kernels->scatter_add[element](to, from, row, ROWS, factor);
    else
        kernels->add[element](
            to[0], source, &(struct larm_rows){(ptrdiff_t)row, (ptrdiff_t)row, row, ROWS}, factor);
    CHECK_BYTES(actual, expected, AREA);
}

static void sums_match_for_every_type_and_scale(void)
{
    static const double scales[][2] = {{1, 0}, {-3, 0}, {1, 2}, {0, -1}};

    fill_with_noise();
    for (size_t set = 0; set < COUNT_OF(sets); set++)
        for (enum larm_element element = 0; element < LARM_ELEMENT_COUNT; element++)
            for (size_t scale = 0; scale < COUNT_OF(scales); scale++)
                for (size_t count = 1; count <= 70; count++)
                    check_sum(sets[set], element, (count + 1) / 2, scales[scale], count % 2 == 0);
}

static double plain_outcome(enum larm_op op, double old, double operand)
{
    const int64_t a = (int64_t)old;
    const int64_t b = (int64_t)operand;
    const int64_t outcomes[LARM_OP_COUNT] = {[LARM_FETCH_ADD] = a + b,
                                             [LARM_SWAP] = b,
                                             [LARM_FETCH] = a,
                                             [LARM_FETCH_MIN] = a < b ? a : b,
                                             [LARM_FETCH_MAX] = a > b ? a : b,
                                             [LARM_FETCH_AND] = a & b,
                                             [LARM_FETCH_OR] = a | b,
                                             [LARM_FETCH_XOR] = a ^ b};

    return (double)outcomes[op];
}

static void check_operation(const struct larm_kernels *kernels, struct larm_operation operation,
                            size_t count)
{
    static char old[AREA];
    static char before[AREA];
    const size_t row = count * larm_element_size(operation.element);
    const size_t shift = 4 * below(8);
    void *to[ROWS] = {actual + shift, actual + shift + row, actual + shift + 2 * row};
    void *from[ROWS] = {source, source + row, source + 2 * row};
    char *end = old;

    for (size_t at = 0; at < ROWS * row; at += part_size(operation.element)) {
        const double values[] = {small_number(), small_number()};

        store(operation.element, actual + shift + at, values[0]);
        store(operation.element, source + at, values[1]);
        store(operation.element, expected + shift + at,
              plain_outcome(operation.op, values[0], values[1]));
    }
    memcpy(before, to[0], ROWS * row);
    operation.old = &end;
    if (count % 2)
        kernels->scatter_add[LARM_BY_OPERATION](to, from, row, ROWS, &operation);
    else
        kernels->add[LARM_BY_OPERATION](
            to[0], source, &(struct larm_rows){(ptrdiff_t)row, (ptrdiff_t)row, row, ROWS},
            &operation);
    CHECK_BYTES(actual, expected, AREA);
    CHECK(end == old + ROWS * row);
    CHECK_BYTES(old, before, ROWS * row);
}

static void operations_match_for_every_type(void)
{
    fill_with_noise();
    for (size_t set = 0; set < COUNT_OF(sets); set++)
        for (enum larm_element element = 0; element < LARM_ELEMENT_COUNT; element++)
            for (enum larm_op op = 0; op < LARM_OP_COUNT; op++)
                for (size_t count = 1; count <= 26 && larm_op_suits(op, element); count++)
                    check_operation(sets[set], (struct larm_operation){op, element, NULL}, count);
}

static void extremes_are_found_anywhere_in_a_list(void)
{
    void *addresses[40];

    for (size_t trial = 0; trial < 2000; trial++) {
        const size_t count = 1 + below(COUNT_OF(addresses));
        struct larm_extremes plain = {INTPTR_MAX, INTPTR_MIN};

        for (size_t i = 0; i < count; i++) {
            const intptr_t address = (intptr_t)tap_random(&random_state);

            addresses[i] = (void *)address;
            plain.low = address < plain.low ? address : plain.low;
            plain.high = address > plain.high ? address : plain.high;
        }
        const struct larm_extremes found = sets[trial % COUNT_OF(sets)]->extremes(addresses, count);

        CHECK(found.low == plain.low && found.high == plain.high);
    }
}

static ptrdiff_t offset_of_byte(const struct larm_layout *layout, size_t packed_offset)
{
    ptrdiff_t offset = (ptrdiff_t)(packed_offset % layout->row);
    size_t index = packed_offset / layout->row;

    for (size_t level = 0; level < layout->levels; index /= layout->axes[level++].count)
        offset += (ptrdiff_t)(index % layout->axes[level].count) * layout->axes[level].stride;
    return offset;
}

static void check_packing(const struct larm_layout *given, const struct larm_layout *merged)
{
    struct larm_span span;
    struct larm_span touched = {0};
    size_t bytes;

    REQUIRE(larm_layout_measure(merged, &span, &bytes));
    for (size_t i = 0; i < bytes; i++) {
        const char *byte = given->base + offset_of_byte(given, i);

        expected[i] = *byte;
        touched = larm_spans_join(touched, (struct larm_span){(uintptr_t)byte, 1});
    }
    for (size_t done = 0, piece; done < bytes; done += piece) {
        piece = 1 + below(bytes - done);
        larm_layout_pack(merged, done, actual + done, piece);
    }
    CHECK_BYTES(actual, expected, bytes);
    CHECK(span.start == touched.start && span.bytes == touched.bytes);
}

static void merged_patches_pack_in_any_pieces(void)
{
    fill_with_noise();
    for (size_t trial = 0; trial < 3000; trial++) {
        struct larm_axis axes[4];
        const struct larm_layout given = {source + AREA / 2, 1 + below(6), below(5), axes};
        struct larm_shape shape = {.row = given.row};
        int64_t seamless = (int64_t)given.row;

        for (size_t level = 0; level < given.levels; level++) {
            const int64_t stride = below(2) ? seamless : (int64_t)below(41) - 20;

            axes[level] = (struct larm_axis){1 + below(3), stride};
            larm_shape_add_axis(&shape, axes[level].count, stride, stride);
            seamless = stride * (int64_t)axes[level].count;
        }
        check_packing(&given,
                      &(struct larm_layout){given.base, shape.row, shape.levels, shape.local});
    }
}

#if defined(__x86_64__)

#define PAGE 4096
#define SINGLE_STEP 0x100

static _Alignas(PAGE) char watched[PAGE];
static volatile sig_atomic_t stores;

/* A store faults, and is then let through for one instruction. */
static void count_store(int signal, siginfo_t *info, void *context)
{
    greg_t *flags = &((ucontext_t *)context)->uc_mcontext.gregs[REG_EFL];
    const bool is_store = signal == SIGSEGV;

    if ((is_store && (size_t)((char *)info->si_addr - watched) >= PAGE) ||
        mprotect(watched, PAGE, is_store ? PROT_READ | PROT_WRITE : PROT_READ) != 0)
        abort();
    stores += is_store;
    *flags = is_store ? *flags | SINGLE_STEP : *flags & ~SINGLE_STEP;
}

/* A flag's reader may clear it on seeing it, and a second store would set it again. */
static void a_word_is_stored_once(void)
{
    const struct sigaction action = {.sa_sigaction = count_store, .sa_flags = SA_SIGINFO};
    struct sigaction on_fault, on_trap;

    CHECK(sigaction(SIGSEGV, &action, &on_fault) == 0);
    CHECK(sigaction(SIGTRAP, &action, &on_trap) == 0);
    CHECK(mprotect(watched, PAGE, PROT_READ) == 0);
    for (volatile size_t width = 4; width <= 8; width += 4) {
        for (size_t set = 0; set < COUNT_OF(sets); set++) {
            stores = 0;
            sets[set]->copy(watched, 0, source, 0, width, 1);
            CHECK_EQ(stores, 1);
        }
        stores = 0;
        atomic_signal_fence(memory_order_seq_cst);
        larm_move(watched, source, width);
        atomic_signal_fence(memory_order_seq_cst);
        CHECK_EQ(stores, 1);
    }
    CHECK(mprotect(watched, PAGE, PROT_READ | PROT_WRITE) == 0);
    CHECK(sigaction(SIGSEGV, &on_fault, NULL) == 0);
    CHECK(sigaction(SIGTRAP, &on_trap, NULL) == 0);
}

#endif

int main(void)
{
    random_state = tap_seed();
    tap_note("this processor's kernels: %s", larm_kernels.name);
    TAP_RUN(copies_match_at_every_length);
    TAP_RUN(sums_match_for_every_type_and_scale);
    TAP_RUN(operations_match_for_every_type);
    TAP_RUN(extremes_are_found_anywhere_in_a_list);
    TAP_RUN(merged_patches_pack_in_any_pieces);
#if defined(__x86_64__)
    TAP_RUN(a_word_is_stored_once);
#else
    tap_skip("a_word_is_stored_once", "needs x86-64, to step through the stores");
#endif
    return tap_done();
}
