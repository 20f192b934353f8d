#include "driver.h"

#include <pthread.h>
#include <stdio.h>

enum { POOL_BYTES = 32 * KIB, STACK_BUFFER_BYTES = 4 * KIB, GUARD_BYTES = 32, POISON = 0xa5 };

enum home { ON_STACK, FROM_MALLOC, FROM_MALLOC_LOCAL, GLOBAL, HOMES };
enum completion { BLOCKING, OWN_HANDLE, SHARED_HANDLE, NO_HANDLE, COMPLETIONS };

struct operation {
    enum completion completion;
    enum home home;
    int proc;
    armci_hdl_t handle;
    char *buffer; /* with guards; NULL unless the operation is pending */
    char *expected;
    size_t bytes;
    char description[160];
};

struct run {
    struct driver *driver;
    uint64_t *state;
    struct shape *shape;
    char (*stack_buffers)[STACK_BUFFER_BYTES];
    armci_hdl_t shared_handle;
    struct operation operations[MAX_PENDING];
};

static const int real_types[SLICE_KINDS] = {ARMCI_ACC_INT, ARMCI_ACC_FLT, ARMCI_ACC_DBL};
static const int wide_types[SLICE_KINDS] = {ARMCI_ACC_LNG, ARMCI_ACC_CPL, ARMCI_ACC_DCP};
static char pools[SLICE_KINDS][POOL_BYTES];

static long random_within(uint64_t *state, long magnitude)
{
    return (long)random_below(state, 2 * (size_t)magnitude + 1) - magnitude;
}

static void fill_pools(void)
{
    uint64_t state = tap_seed();

    fill(pools[INTEGERS], POOL_BYTES, 0);
    for (int kind = FLOATS; kind <= DOUBLES; kind++) {
        const size_t size = element_size(real_types[kind]);

        for (size_t offset = 0; offset < POOL_BYTES; offset += size)
            fill_elements(real_types[kind], &pools[kind][offset], size,
                          make_element(real_types[kind], random_within(&state, 200), 0));
    }
}

void random_values(enum slice_kind kind, void *buffer, size_t bytes, uint64_t *state)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;

    REQUIRE(pthread_once(&once, fill_pools) == 0);
    for (size_t done = 0; done < bytes;) {
        const size_t start = sizeof(double) * random_below(state, POOL_BYTES / 2 / sizeof(double));
        const size_t piece = smaller(bytes - done, POOL_BYTES - start);

        memcpy(at(buffer, done), &pools[kind][start], piece);
        done += piece;
    }
}

static void take_buffer(struct run *run, struct operation *operation, size_t bytes)
{
    const size_t slot = (size_t)(operation - run->operations);

    operation->bytes = bytes;
    operation->home = (enum home)random_below(run->state, HOMES);
    if (operation->home == ON_STACK && bytes > STACK_BUFFER_BYTES)
        operation->home = FROM_MALLOC;
    if (operation->home == ON_STACK)
        operation->buffer = run->stack_buffers[slot];
    else if (operation->home == FROM_MALLOC)
        operation->buffer = malloc(bytes);
    else if (operation->home == FROM_MALLOC_LOCAL)
        operation->buffer = ARMCI_Malloc_local((armci_size_t)bytes);
    else
        operation->buffer =
            at(run->driver->global_buffers, slot * (run->driver->slice_bytes + BUFFER_MARGIN));
    operation->expected = malloc(bytes);
    REQUIRE(operation->buffer && operation->expected);
}

/* The whole buffer is compared: a get must leave the gaps alone, and a put everything. */
static void retire(struct operation *operation)
{
    if (!CHECK_BYTES(operation->buffer, operation->expected, operation->bytes)) {
        tap_note("that was the local buffer of %s", operation->description);
        tap_bail_out(__FILE__, __LINE__, "the model and the library agree");
    }
    memset(operation->buffer, POISON, operation->bytes);
    if (operation->home == FROM_MALLOC)
        free(operation->buffer);
    else if (operation->home == FROM_MALLOC_LOCAL)
        CHECK_EQ(ARMCI_Free_local(operation->buffer), 0);
    free(operation->expected);
    operation->buffer = operation->expected = NULL;
}

/* COMPLETIONS and -1 stand for any completion and any rank. */
static void retire_all(struct run *run, enum completion completion, int proc)
{
    for (int i = 0; i < run->driver->pending_limit; i++) {
        struct operation *operation = &run->operations[i];

        if (operation->buffer && (proc < 0 || operation->proc == proc) &&
            (completion == COMPLETIONS || operation->completion == completion))
            retire(operation);
    }
}

static void complete_handle(struct run *run, armci_hdl_t *handle)
{
    for (size_t tests = random_below(run->state, 8); tests > 0; tests--)
        if (ARMCI_Test(handle) == 0)
            return;
    CHECK_EQ(ARMCI_Wait(handle), 0);
}

/* Completes one operation by the means that it was issued with, and so perhaps others. */
static void complete(struct run *run, struct operation *operation)
{
    const int proc = operation->proc;

    if (operation->completion == OWN_HANDLE) {
        complete_handle(run, &operation->handle);
        retire(operation);
    } else if (operation->completion == SHARED_HANDLE) {
        complete_handle(run, &run->shared_handle);
        retire_all(run, SHARED_HANDLE, -1);
    } else if (one_in(run->state, 2)) {
        CHECK_EQ(ARMCI_WaitProc(proc), 0);
        retire_all(run, NO_HANDLE, proc);
    } else {
        CHECK_EQ(ARMCI_WaitAll(), 0);
        retire_all(run, NO_HANDLE, -1);
    }
}

static struct transfer random_transfer(struct run *run, const struct slice *slice)
{
    const int type = (one_in(run->state, 2) ? real_types : wide_types)[slice->kind];
    const bool unit_scale = one_in(run->state, 3);
    const long real = unit_scale ? 1 : random_within(run->state, 3);
    const long imaginary = unit_scale ? 0 : random_within(run->state, 3);
    const enum verb verb = (enum verb)random_below(run->state, VERBS);

    return (struct transfer){.verb = verb,
                             .type = type,
                             .scale = make_element(type, real, imaginary),
                             .remote = slice->remote,
                             .proc = slice->proc,
                             .extended = one_in(run->state, 4)};
}

static struct shape_rules rules_for(const struct transfer *transfer, const struct slice *slice,
                                    size_t room)
{
    const size_t part = part_size(transfer->type);

    if (transfer->verb == ACC)
        return (struct shape_rules){ACC, room, element_size(transfer->type), part};
    if (transfer->verb == PUT && slice->kind != INTEGERS)
        return (struct shape_rules){PUT, room, part, part};
    return (struct shape_rules){transfer->verb, room, 1, 1};
}

static void describe(struct operation *operation, const struct transfer *transfer,
                     const struct shape *shape)
{
    static const char *const verbs[] = {"put", "get", "accumulate"};
    static const char *const forms[] = {"contiguous", "strided", "vector"};
    static const char *const completions[] = {"blocking", "own", "shared", "null"};
    static const char *const homes[] = {"the stack", "malloc", "Malloc_local", "Malloc"};

    snprintf(operation->description, sizeof operation->description,
             "a %s %s on rank %d (handle: %s; memory: %s), %zu segments, the first of %zu bytes",
             forms[shape->form], verbs[transfer->verb], transfer->proc,
             completions[operation->completion], homes[operation->home], shape->segment_count,
             shape->segment_count ? shape->segments[0].bytes : 0);
}

static void start_transfer(struct run *run, const struct slice *slice, struct operation *operation)
{
    struct transfer transfer = random_transfer(run, slice);
    const struct shape_rules rules = rules_for(&transfer, slice, run->driver->slice_bytes);
    const size_t skew = GUARD_BYTES + rules.alignment * random_below(run->state, 4);

    random_shape(run->shape, run->state, &rules);
    take_buffer(run, operation, skew + run->shape->local_bytes + GUARD_BYTES);
    memset(operation->buffer, POISON, operation->bytes);
    transfer.local = operation->buffer + skew;
    if (transfer.verb != GET)
        random_values(slice->kind, transfer.local, run->shape->local_bytes, run->state);
    memcpy(operation->expected, operation->buffer, operation->bytes);
    imitate(&transfer, run->shape, operation->expected + skew, slice->copy);

    operation->proc = slice->proc;
    operation->completion = (enum completion)random_below(run->state, COMPLETIONS);
    transfer.blocking = operation->completion == BLOCKING;
    if (operation->completion == OWN_HANDLE) {
        ARMCI_INIT_HANDLE(&operation->handle);
        transfer.handle = &operation->handle;
    } else if (operation->completion == SHARED_HANDLE) {
        transfer.handle = &run->shared_handle;
    }
    describe(operation, &transfer, run->shape);
    issue(&transfer, run->shape);
    if (transfer.blocking)
        retire(operation);
}

static void update_int(uint64_t *state, int32_t *remote, int32_t *copy, int proc)
{
    const int32_t old = *copy;
    const int32_t operand = (int32_t)tap_random(state);
    const int32_t guess = one_in(state, 2) ? old : ~old;
    const size_t choice = random_below(state, 3);
    int32_t fetched = operand;

    if (choice == 0) {
        CHECK_EQ(ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &fetched, remote, operand, proc), 0);
        *copy = (int32_t)((uint32_t)old + (uint32_t)operand);
    } else if (choice == 1) {
        CHECK_EQ(ARMCI_Rmw(ARMCI_SWAP, &fetched, remote, 99, proc), 0);
        *copy = operand;
    } else {
        fetched = ARMCIX_Compare_swap32(remote, guess, operand, proc);
        *copy = guess == old ? operand : old;
    }
    CHECK_EQ(fetched, old);
}

static void update_long(uint64_t *state, int64_t *remote, int64_t *copy, int proc)
{
    const int64_t old = *copy;
    const int64_t operand = (int64_t)tap_random(state);
    const int64_t guess = one_in(state, 2) ? old : old ^ INT64_MIN;
    const size_t choice = random_below(state, 4);
    int64_t fetched = operand;

    if (choice == 0) {
        CHECK_EQ(ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &fetched, remote, (int)operand, proc), 0);
        *copy = (int64_t)((uint64_t)old + (uint64_t)(int64_t)(int)operand);
    } else if (choice == 1) {
        CHECK_EQ(ARMCI_Rmw(ARMCI_SWAP_LONG, &fetched, remote, 99, proc), 0);
        *copy = operand;
    } else if (choice == 2) {
        fetched = ARMCIX_Fetch_add64(remote, operand, proc);
        *copy = (int64_t)((uint64_t)old + (uint64_t)operand);
    } else {
        fetched = ARMCIX_Compare_swap64(remote, guess, operand, proc);
        *copy = guess == old ? operand : old;
    }
    CHECK_EQ(fetched, old);
}

static void update_word(struct run *run, const struct slice *slice)
{
    const size_t size = one_in(run->state, 2) ? sizeof(int32_t) : sizeof(int64_t);
    const size_t offset = size * random_size(run->state, run->driver->slice_bytes / size - 1);

    if (size == sizeof(int32_t))
        update_int(run->state, at(slice->remote, offset), at(slice->copy, offset), slice->proc);
    else
        update_long(run->state, at(slice->remote, offset), at(slice->copy, offset), slice->proc);
}

static void step(struct run *run)
{
    const struct driver *driver = run->driver;
    const struct slice *slice =
        &driver->slices[random_below(run->state, (size_t)driver->slice_count)];
    const size_t choice = random_below(run->state, 64);

    if (choice == 0) {
        ARMCI_AllFence();
        retire_all(run, COMPLETIONS, -1);
    } else if (choice == 1) {
        ARMCI_Fence(slice->proc);
        retire_all(run, COMPLETIONS, slice->proc);
    } else if (choice < 16 && slice->kind == INTEGERS) {
        update_word(run, slice);
    } else {
        struct operation *operation =
            &run->operations[random_below(run->state, (size_t)driver->pending_limit)];

        if (operation->buffer)
            complete(run, operation);
        start_transfer(run, slice, operation);
    }
}

void drive(struct driver *driver)
{
    _Alignas(16) char stack_buffers[MAX_PENDING][STACK_BUFFER_BYTES];
    struct run run = {.driver = driver,
                      .state = &driver->state,
                      .shape = zeroed(1, sizeof *run.shape),
                      .stack_buffers = stack_buffers};

    ARMCI_INIT_HANDLE(&run.shared_handle);
    for (int i = 0; i < driver->operations; i++)
        step(&run);
    for (int i = 0; i < driver->pending_limit; i++)
        if (run.operations[i].buffer)
            complete(&run, &run.operations[i]);
    free(run.shape);
}
