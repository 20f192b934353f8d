/* Atomics and accumulates with every operation: against plain loops, and from all ranks at once. */
#include <math.h>

#include "support/shapes.h"

enum { OPS = ARMCIX_OP_XOR + 1, WORDS = 48, LONGEST_LIST = 2500, PENDING = 8, ROOM = 96 * KIB };

static int64_t load_integer(int type, const void *array, size_t index)
{
    int32_t narrow;
    int64_t wide;

    if (type == ARMCI_ACC_INT)
        return *(int32_t *)memcpy(&narrow, (const char *)array + index * sizeof narrow,
                                  sizeof narrow);
    return *(int64_t *)memcpy(&wide, (const char *)array + index * sizeof wide, sizeof wide);
}

static void store_integer(int type, void *array, size_t index, int64_t value)
{
    memcpy(at(array, index * element_size(type)), &value, element_size(type));
}

static int64_t plain_result(int op, int64_t old, int64_t operand, int64_t expected)
{
    const int64_t results[OPS] = {[ARMCIX_OP_ADD] = (int64_t)((uint64_t)old + (uint64_t)operand),
                                  [ARMCIX_OP_SET] = operand,
                                  [ARMCIX_OP_COMPARE_SWAP] = old == expected ? operand : old,
                                  [ARMCIX_OP_FETCH] = old,
                                  [ARMCIX_OP_MIN] = operand < old ? operand : old,
                                  [ARMCIX_OP_MAX] = operand > old ? operand : old,
                                  [ARMCIX_OP_AND] = old & operand,
                                  [ARMCIX_OP_OR] = old | operand,
                                  [ARMCIX_OP_XOR] = old ^ operand};

    return results[op];
}

static int64_t random_operand(uint64_t *state)
{
    static const int64_t edges[] = {0,         -1,         1,         INT32_MIN,
                                    INT32_MAX, UINT32_MAX, INT64_MIN, INT64_MAX};

    return one_in(state, 3) ? edges[random_below(state, COUNT_OF(edges))]
                            : (int64_t)tap_random(state);
}

/* The old values of a call that may still be under way. A byte after them must stay 0. */
struct fetched {
    armci_hdl_t handle;
    bool has_handle;
    size_t bytes;
    char *found;
    char *wanted;
    void *source;
};

static void prepare_fetch(struct fetched *fetched, size_t bytes, bool has_handle)
{
    *fetched = (struct fetched){.has_handle = has_handle,
                                .bytes = bytes + 1,
                                .found = zeroed(bytes + 1, 1),
                                .wanted = zeroed(bytes + 1, 1)};
}

static void check_fetch(struct fetched *fetched, int proc)
{
    if (!fetched->found)
        return;
    if (fetched->has_handle)
        ARMCI_Wait(&fetched->handle);
    else
        ARMCI_WaitProc(proc);
    CHECK_BYTES(fetched->found, fetched->wanted, fetched->bytes);
    free(fetched->found);
    free(fetched->wanted);
    free(fetched->source);
    *fetched = (struct fetched){0};
}

struct trial {
    uint64_t state;
    int proc;
    void *remote;
    void *copy;
};

/* Has step work on a block of the far partner's, with several calls under way at a time. */
static void run_trial(void (*step)(struct trial *, struct fetched *), size_t bytes, int steps)
{
    void **blocks = allocate(bytes);
    const int proc = far_partner();
    struct trial trial = {tap_seed() + (uint64_t)me, proc, blocks[proc], zeroed(bytes, 1)};
    struct fetched pending[PENDING] = {0};
    void *final = zeroed(bytes, 1);

    for (int i = 0; i < steps + PENDING; i++) {
        check_fetch(&pending[i % PENDING], proc);
        if (i < steps)
            step(&trial, &pending[i % PENDING]);
    }
    ARMCIX_Get(trial.remote, final, bytes, proc);
    CHECK_BYTES(final, trial.copy, bytes);
    free(final);
    free(trial.copy);
    release(blocks);
}

static void make_random_atomics(struct trial *trial, struct fetched *fetched)
{
    static void *remotes[LONGEST_LIST];
    static int64_t operands[LONGEST_LIST];
    static int64_t expected[LONGEST_LIST];
    uint64_t *state = &trial->state;
    const int op = (int)random_below(state, OPS);
    const int type = one_in(state, 2) ? ARMCI_ACC_INT : ARMCI_ACC_LNG;
    const bool is_vector = one_in(state, 2);
    const bool blocking = one_in(state, 4);
    const bool fetches = !one_in(state, 4);
    const int count = !is_vector ? 1 : (int)random_size(state, one_in(state, 8) ? LONGEST_LIST : 9);

    prepare_fetch(fetched, (size_t)count * element_size(type), one_in(state, 2));
    for (size_t i = 0; i < (size_t)count; i++) {
        const size_t word = random_below(state, WORDS * sizeof(int64_t) / element_size(type));
        const int64_t old = load_integer(type, trial->copy, word);

        remotes[i] = at(trial->remote, word * element_size(type));
        store_integer(type, operands, i, random_operand(state));
        store_integer(type, expected, i, one_in(state, 2) ? old : random_operand(state));
        store_integer(type, fetched->wanted, i, fetches ? old : 0);
        store_integer(type, trial->copy, word,
                      plain_result(op, old, load_integer(type, operands, i),
                                   load_integer(type, expected, i)));
    }

    void *old = fetches ? fetched->found : NULL;
    armci_hdl_t *handle = fetched->has_handle ? &fetched->handle : NULL;
    const void *used_operands = op == ARMCIX_OP_FETCH ? NULL : operands;
    const void *used_expected = op == ARMCIX_OP_COMPARE_SWAP ? expected : NULL;

    /* A single narrow word ignores the high halves, which hold what earlier steps left there. */
    if (is_vector && blocking) {
        ARMCIX_AtomicV(op, type, remotes, used_operands, used_expected, old, count, trial->proc);
        CHECK_BYTES(fetched->found, fetched->wanted, fetched->bytes);
    } else if (is_vector) {
        ARMCIX_NbAtomicV(op, type, remotes, used_operands, used_expected, old, count, trial->proc,
                         handle);
    } else if (blocking && fetches) {
        const int64_t found = ARMCIX_Atomic(op, type, *remotes, *operands, *expected, trial->proc);

        CHECK_EQ(found, load_integer(type, fetched->wanted, 0));
        store_integer(type, old, 0, found);
    } else {
        ARMCIX_NbAtomic(op, type, *remotes, *operands, *expected, old, trial->proc, handle);
    }
}

static void atomics_match_plain_arithmetic(void)
{
    run_trial(make_random_atomics, WORDS * sizeof(int64_t), 20 + scaled(1500));
}

static double load_real(int type, const void *place)
{
    float single;
    double wide;

    if (type == ARMCI_ACC_FLT)
        return *(float *)memcpy(&single, place, sizeof single);
    return *(double *)memcpy(&wide, place, sizeof wide);
}

static void plain_operation(int op, int type, const char *src, char *dst, size_t bytes)
{
    const struct element one = make_element(type, 1, 0);
    const size_t size = element_size(type);

    if (op == ARMCIX_OP_ADD)
        plain_accumulate(type, &one, src, dst, bytes);
    else if (op == ARMCIX_OP_SET)
        memcpy(dst, src, bytes);
    if (op < ARMCIX_OP_MIN)
        return;
    for (size_t i = 0; i < bytes; i += size) {
        if (type <= ARMCI_ACC_LNG)
            store_integer(type, dst + i, 0,
                          plain_result(op, load_integer(type, dst + i, 0),
                                       load_integer(type, src + i, 0), 0));
        else if (op == ARMCIX_OP_MIN ? load_real(type, src + i) < load_real(type, dst + i)
                                     : load_real(type, src + i) > load_real(type, dst + i))
            memcpy(dst + i, src + i, size);
    }
}

static int random_op_for(int type, uint64_t *state)
{
    const size_t ops = type <= ARMCI_ACC_LNG   ? OPS
                       : type <= ARMCI_ACC_DBL ? ARMCIX_OP_MAX + 1
                                               : ARMCIX_OP_FETCH + 1;
    const int op = (int)random_below(state, ops);

    return op == ARMCIX_OP_COMPARE_SWAP ? ARMCIX_OP_ADD : op;
}

static int trial_type;

static void make_random_accumulate(struct trial *trial, struct fetched *fetched)
{
    static struct shape shape;
    uint64_t *state = &trial->state;
    const int type = trial_type;
    const int op = random_op_for(type, state);
    const bool fetches = op == ARMCIX_OP_FETCH || one_in(state, 2);
    const size_t size = element_size(type);
    size_t bytes = 0;

    random_shape(&shape, state, &(struct shape_rules){ACC, ROOM, size, part_size(type)});
    for (size_t i = 0; i < shape.segment_count; i++)
        bytes += shape.segments[i].bytes;
    prepare_fetch(fetched, fetches ? bytes : 0, one_in(state, 2));
    fetched->source = zeroed(shape.local_bytes + size, 1);
    for (size_t i = 0; i < shape.local_bytes; i += size) {
        /* Reals are small and whole, so that every sum is exact. */
        const long value = (long)tap_random(state) >> (type <= ARMCI_ACC_LNG ? 0 : 56);

        fill_elements(type, at(fetched->source, i), size, make_element(type, value, value / 3));
    }
    bytes = 0;
    for (const struct segment *s = shape.segments; s < shape.segments + shape.segment_count; s++) {
        if (fetches)
            memcpy(fetched->wanted + bytes, at(trial->copy, s->remote), s->bytes);
        plain_operation(op, type, at(fetched->source, s->local), at(trial->copy, s->remote),
                        s->bytes);
        bytes += s->bytes;
    }

    const struct transfer transfer = {.verb = ACC,
                                      .type = type,
                                      .local = fetched->source,
                                      .remote = trial->remote,
                                      .proc = trial->proc,
                                      .blocking = one_in(state, 3),
                                      .handle = fetched->has_handle ? &fetched->handle : NULL};

    issue_operation(&transfer, (struct acc_op){op, fetches ? fetched->found : NULL}, &shape);
    if (transfer.blocking)
        CHECK_BYTES(fetched->found, fetched->wanted, fetched->bytes);
}

static void accumulates_match_plain_loops(void)
{
    for (trial_type = 0; trial_type < ACC_TYPES; trial_type++)
        run_trial(make_random_accumulate, ROOM, 2 + scaled(100));
}

/* Long enough for the vector kernels and their tails. */
static void minima_and_maxima_pass_over_nans(void)
{
    enum { COUNT = 11 };
    void **blocks = allocate(COUNT * sizeof(double));
    const int proc = far_partner();
    double first[COUNT], second[COUNT], wanted[COUNT], found[COUNT];

    for (int op = ARMCIX_OP_MIN; op <= ARMCIX_OP_MAX; op++) {
        for (int i = 0; i < COUNT; i++) {
            wanted[i] = first[i] = (double[]){NAN, 1, 0.0, -0.0}[i % 4];
            second[i] = (double[]){1, NAN, -0.0, 0.0}[i % 4];
        }
        ARMCIX_Put(first, blocks[proc], sizeof first, proc);
        ARMCIX_AccOp(op, ARMCI_ACC_DBL, second, blocks[proc], sizeof second, NULL, proc);
        ARMCIX_Get(blocks[proc], found, sizeof found, proc);
        CHECK_BYTES(found, wanted, sizeof found);
    }
    release(blocks);
}

/* Collective: the sums of every rank's tickets are those of 0 to total - 1. */
static void check_tickets(long *sums, int count, long total)
{
    armci_msg_lgop(sums, count, "+");
    for (int i = 0; i < count; i++)
        if (!CHECK_EQ(sums[i], total * (total - 1) / 2))
            break;
}

static void all_forms_of_atomic_share_one_counter(void)
{
    enum { FORMS = 6 };
    const int rounds = 2 + scaled(300);
    const int owner = nproc - 1;
    void **blocks = allocate(sizeof(long));
    void *word = blocks[owner];
    long sum = 0;

    for (int round = 0; round < rounds; round++) {
        long tickets[FORMS] = {0};

        ARMCIX_NbAtomic(ARMCIX_OP_ADD, ARMCI_ACC_LNG, word, 1, 0, &tickets[0], owner, NULL);
        ARMCIX_NbAtomicV(ARMCIX_OP_ADD, ARMCI_ACC_LNG, (void *[]){word, word}, (long[]){1, 1}, NULL,
                         &tickets[1], 2, owner, NULL);
        tickets[3] = ARMCIX_Atomic(ARMCIX_OP_ADD, ARMCI_ACC_LNG, word, 1, 0, owner);
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &tickets[4], word, 1, owner);
        /* It draws a ticket if it raises the counter, and otherwise learns of a later one. */
        for (long guess = tickets[4] + 1;; guess = tickets[5]) {
            tickets[5] = ARMCIX_Atomic(ARMCIX_OP_MAX, ARMCI_ACC_LNG, word, guess + 1, 0, owner);
            if (tickets[5] == guess)
                break;
        }
        ARMCI_WaitAll();
        for (int i = 0; i < FORMS; i++) {
            CHECK(i == 0 || tickets[i] > tickets[i - 1]);
            sum += tickets[i];
        }
    }
    check_tickets(&sum, 1, (long)rounds * FORMS * nproc);
    release(blocks);
}

/* Each rank sets and clears a bit of its own, and finds it as it left it. */
static void bitwise_atomics_lose_no_update(void)
{
    static const int ops[] = {ARMCIX_OP_OR, ARMCIX_OP_XOR, ARMCIX_OP_XOR, ARMCIX_OP_AND};
    void **blocks = allocate(sizeof(int) * (size_t)(nproc / 32 + 1));
    int *word = (int *)blocks[0] + me / 32;
    const int64_t bit = INT64_C(1) << me % 32;

    for (int i = 0; i < 4 * (2 + scaled(is_near(0) ? 5000 : 100)); i++) {
        const int op = ops[i % 4];
        const int64_t old =
            ARMCIX_Atomic(op, ARMCI_ACC_INT, word, op == ARMCIX_OP_AND ? ~bit : bit, 0, 0);

        if (!CHECK_EQ(old & bit, i % 2 ? bit : 0))
            break;
    }
    release(blocks);
}

static void get_accumulates_draw_each_ticket_once(void)
{
    enum { ROWS = 16, ROW_BYTES = 4112, COUNT = ROWS * ROW_BYTES / sizeof(long) };
    static struct shape shape;
    const int rounds = 3 + scaled(60);
    void **blocks = allocate(COUNT * sizeof(long));
    long *ones = zeroed(COUNT, sizeof *ones);
    long *old = zeroed(COUNT, sizeof *old);
    long *sums = zeroed(COUNT, sizeof *sums);
    const struct transfer transfer = {
        .verb = ACC, .type = ARMCI_ACC_LNG, .local = ones, .remote = blocks[0], .blocking = true};

    fill_elements(ARMCI_ACC_LNG, ones, COUNT * sizeof(long), make_element(ARMCI_ACC_LNG, 1, 0));
    for (int round = 0; round < rounds; round++) {
        const long *next = old;

        dense_shape(&shape, (enum shape_form)((round + me) % SHAPE_FORMS), ROWS, ROW_BYTES);
        issue_operation(&transfer, (struct acc_op){ARMCIX_OP_ADD, old}, &shape);
        for (size_t i = 0; i < shape.segment_count; i++)
            for (size_t j = 0; j < shape.segments[i].bytes / sizeof(long); j++)
                sums[shape.segments[i].remote / sizeof(long) + j] += *next++;
        /* It changes nothing unless it overwrites another's update. */
        ARMCIX_Acc(ARMCI_ACC_LNG, &(long){0}, ones, blocks[0], COUNT * sizeof(long), 0);
    }
    check_tickets(sums, COUNT, (long)rounds * nproc);
    free(sums);
    free(old);
    free(ones);
    release(blocks);
}

static void atomics_leave_with_no_further_call_and_follow_puts(void)
{
    enum { BYTES = 64 * KIB, BURST = 10 };
    void **blocks = allocate(BYTES);
    void **flags = allocate(2 * sizeof(int));
    const int to = far_partner();
    void *source = zeroed(BYTES, 1);
    void *both[] = {(int *)flags[to] + 1, flags[to]};

    for (int round = 1; round <= 4 + scaled(20); round++) {
        fill(source, BYTES, round);
        ARMCI_NbPut(source, blocks[to], BYTES, to, NULL);
        for (int i = 0; i < BURST; i++) {
            if (round % 2)
                ARMCIX_NbAtomic(ARMCIX_OP_ADD, ARMCI_ACC_INT, flags[to], 1, 0, NULL, to, NULL);
            else
                ARMCIX_NbAtomicV(ARMCIX_OP_ADD, ARMCI_ACC_INT, both, (int[]){1, 1}, NULL, NULL, 2,
                                 to, NULL);
        }
        spin_until(flags[me], (round - 1) * BURST + 1);
        CHECK(is_filled(blocks[me], BYTES, round));
        spin_until(flags[me], round * BURST);
        ARMCI_Barrier();
    }
    free(source);
    release(flags);
    release(blocks);
}

static void a_vector_of_atomics_is_one_request(void)
{
    enum { COUNT = 500 };
    void **blocks = allocate(COUNT * sizeof(long));
    const int to = far_partner();
    void *remotes[COUNT];
    long old[COUNT];

    for (int i = 0; i < COUNT; i++)
        remotes[i] = (long *)blocks[to] + i;

    const uint64_t before = counter("origin.requests");

    if (me == 0) {
        ARMCIX_AtomicV(ARMCIX_OP_FETCH, ARMCI_ACC_LNG, remotes, NULL, NULL, old, COUNT, to);
        CHECK_EQ(counter("origin.requests") - before, !is_near(to));
    }
    release(blocks);
}

FAMILY(operations, CASE(atomics_match_plain_arithmetic, ANY_JOB),
       CASE(accumulates_match_plain_loops, ANY_JOB),
       CASE(minima_and_maxima_pass_over_nans, ANY_JOB),
       CASE(all_forms_of_atomic_share_one_counter, ANY_JOB),
       CASE(bitwise_atomics_lose_no_update, ANY_JOB),
       CASE(get_accumulates_draw_each_ticket_once, ANY_JOB),
       CASE(atomics_leave_with_no_further_call_and_follow_puts, ANY_JOB),
       CASE(a_vector_of_atomics_is_one_request, TWO_NODES));
