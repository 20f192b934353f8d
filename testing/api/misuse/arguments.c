#include "arguments.h"

#include <limits.h>

enum { BLOCK_BYTES = 4000, LOCAL_BYTES = 8192, GUARD_BYTES = 64, MUTEXES = 2, TAG = 5 };

static struct {
    char *local;
    char *remote; /* the target's block */
    char *neighbour;
    char *freed;
    char *own; /* the caller's part of the allocation that remote is in */
    char below[GUARD_BYTES];
    char above[GUARD_BYTES];
} memory;
static double local_space[(GUARD_BYTES + LOCAL_BYTES + GUARD_BYTES) / sizeof(double)];

/* The variables of calls.def. */
static void *local_src, *local_dst, *remote_src, *remote_dst, *local, *remote, *flag;
static void *block, *inside_block, *local_block, *patch, *packed, *buffer, *record, *x;
static void *scale = (double[]){2, 0};
static void **table;
static int proc, to, from, root, first, scope, domain, id, local_proc, group_rank, entries;
static int bytes = 64, capacity = 64, n = 4, size = 1, run_length = 1;
static size_t wide_bytes = 64, memget_bytes = 64;
static armci_size_t allocation_bytes = 64;
static int type = ARMCI_ACC_DBL, value_type = ARMCI_LONG, rmw_op = ARMCI_FETCH_AND_ADD_LONG;
static const char *op = "max", *real_op = "max", *name = "origin.sends";
static int levels = 2;
static int *count = (int[ARMCI_MAX_STRIDE_LEVEL + 2]){16, 2, 2};
static int *src_stride = (int[ARMCI_MAX_STRIDE_LEVEL + 1]){64, 256};
static int *dst_stride = (int[ARMCI_MAX_STRIDE_LEVEL + 1]){64, 256};
static int *stride = (int[ARMCI_MAX_STRIDE_LEVEL + 1]){64, 256};
static void *local_segments[3], *remote_segments[3];
static int iov_len = 2;
static armci_giov_t *put_iov = (armci_giov_t[]){{local_segments, remote_segments, 8, 1},
                                                {local_segments, remote_segments, 16, 3}};
static armci_giov_t *get_iov = (armci_giov_t[]){{remote_segments, local_segments, 8, 1},
                                                {remote_segments, local_segments, 16, 3}};
static int word_op = ARMCIX_OP_COMPARE_SWAP, word_type = ARMCI_ACC_LNG, word_count = 3;
static int acc_op = ARMCIX_OP_MAX, signal_op = ARMCIX_OP_ADD, comparison = ARMCIX_CMP_EQ;
static void **remotes = remote_segments;
static void *operands, *expected, *old, *acc_old, *own_word, *each_src;
static int64_t threshold;
static size_t block_bytes = 64;
static armci_hdl_t any_handle, *handle = &any_handle;
static int any_int, *rank = &any_int, *size_found = &any_int, *ranks = (int[2]){0};
static int *tree_root = &any_int, *up = &any_int, *left = &any_int, *right = &any_int;
static uint64_t *value = (uint64_t[1]){0};
static int queue = ARMCIX_QUEUE_ORIGIN;
static armcix_completion_t *completion = (armcix_completion_t[1]){{0}};
static armci_meminfo_t meminfos[2], *meminfo = &meminfos[0], *new_meminfo = &meminfos[1];
static int mutex_count = MUTEXES, mutex, tried_mutex, held_mutex = 1;
static armcix_mutex_hdl_t set;
static ARMCI_Group groups[3], *group = &groups[0], *parent = &groups[1], *new_group = &groups[2];
static stride_info_t *info = (stride_info_t[1]){{0}};

static ARMCI_Group *freed_group(void)
{
    static ARMCI_Group copy;
    ARMCI_Group original = copy = ring_group(0, 1, nproc);

    ARMCI_Group_free(&original);
    /* A new group may take the old one's place in the library. */
    ring_group(0, 1, nproc);
    return &copy;
}

static armcix_mutex_hdl_t destroyed_set(void)
{
    armcix_mutex_hdl_t stale = ARMCIX_Create_mutexes_hdl(MUTEXES, group);

    ARMCIX_Destroy_mutexes_hdl(stale);
    return stale;
}

/* Every row is in bounds, but there are more of them than 64 bits can count. */
static void repeat_one_row_for_ever(void)
{
    levels = 4;
    for (int level = 0; level < levels; level++) {
        count[level + 1] = INT_MAX;
        stride[level] = src_stride[level] = dst_stride[level] = 0;
    }
}

#define ANY_TIME CALL
#define CALL(function, ...)                                                                        \
    static void make_##function(void)                                                              \
    {                                                                                              \
        function(__VA_ARGS__);                                                                     \
    }
#include "calls.def"
#undef CALL
#undef ANY_TIME

const struct call calls[] = {
#define CALL(function, ...) {#function, #__VA_ARGS__, make_##function, true},
#define ANY_TIME(function, ...) {#function, #__VA_ARGS__, make_##function, false},
#include "calls.def"
};
const size_t call_count = COUNT_OF(calls);

#define REMOTE FAULT
#define FAULT(label, variables, argument, change)                                                  \
    static void spoil_##label(void)                                                                \
    {                                                                                              \
        change;                                                                                    \
    }
#include "faults.def"
#undef FAULT
#undef REMOTE

const struct fault faults[] = {
#define FAULT(label, variables, argument, change)                                                  \
    {#label, variables, argument, spoil_##label, false},
#define REMOTE(label, variables, argument, change)                                                 \
    {#label, variables, argument, spoil_##label, true},
#include "faults.def"
};
const size_t fault_count = COUNT_OF(faults);

static bool has_variable(const struct call *call, const char *variable, size_t length)
{
    for (const char *next = call->arguments; *next; next += strspn(next, ", ")) {
        if (strcspn(next, ",") == length && strncmp(next, variable, length) == 0)
            return true;
        next += strcspn(next, ",");
    }
    return false;
}

static bool uses(const struct call *call, const char *variables)
{
    for (const char *next = variables; *next; next += strspn(next, " ")) {
        if (!has_variable(call, next, strcspn(next, " ")))
            return false;
        next += strcspn(next, " ");
    }
    return true;
}

bool fault_applies(const struct fault *fault, const struct call *call)
{
    return uses(call, fault->variables);
}

static void aim_at(char *target_block)
{
    memory.remote = target_block;
    remote_src = remote_dst = remote = block = target_block;
    flag = inside_block = target_block + 1000;
    for (size_t i = 0; i < COUNT_OF(remote_segments); i++)
        remote_segments[i] = target_block + 32 * i;
}

void prepare_without_init(void)
{
    memset(local_space, 0x3c, sizeof local_space);
    memory.local = at(local_space, GUARD_BYTES);
    local_src = local = patch = buffer = record = x = memory.local;
    operands = expected = each_src = memory.local;
    local_dst = packed = old = acc_old = memory.local + 1024;
    for (size_t i = 0; i < COUNT_OF(local_segments); i++)
        local_segments[i] = memory.local + 32 * i;
    table = (void **)(void *)(memory.local + 2048);
    own_word = memory.local;
    aim_at(memory.local + 4096);
    local_block = ARMCI_Malloc_local(64);
    ARMCI_INIT_HANDLE(handle);
    armci_stride_info_init(info, patch, levels, stride, count);
}

static void prepare_memory(void)
{
    void **tables[4];

    /* Blocks on both sides, so that an overrun has something to hit. */
    for (size_t i = 0; i < COUNT_OF(tables); i++) {
        tables[i] = allocate(BLOCK_BYTES);
        fill(tables[i][me], BLOCK_BYTES, (int)i);
    }
    ARMCI_Memget(64, meminfo, 0);
    aim_at(tables[1][proc]);
    own_word = memory.own = tables[1][me];
    memory.neighbour = tables[2][proc];
    memory.freed = tables[3][proc];
    /* Freed memory must be refused even if it was the last to be used. */
    ARMCI_GetValueInt(memory.freed, proc);
    release(tables[3]);
    for (size_t i = 0; i < 3; i++)
        free(tables[i]);
}

static void prepare_mutexes(const struct call *call)
{
    if (uses(call, "set"))
        set = ARMCIX_Create_mutexes_hdl(MUTEXES, group);
    if (!uses(call, "mutex_count"))
        ARMCI_Create_mutexes(MUTEXES);
    if (me != 0 || !(uses(call, "mutex") || uses(call, "held_mutex")))
        return;
    if (set)
        ARMCIX_Lock_hdl(set, held_mutex, proc);
    else
        ARMCI_Lock(held_mutex, proc);
}

/* Leaves rank 0 something for each call that would otherwise wait. */
static void prepare_arrivals(void)
{
    static char message[64];

    if (me == proc) {
        armci_msg_snd(TAG, message, sizeof message, 0);
        armci_notify(0);
    }
    ARMCIX_Put_completion(message, memory.own, 8, me, 1, ARMCIX_NO_ID);
}

void prepare(const struct call *call)
{
    prepare_without_init();
    proc = to = from = nproc - 1;
    entries = nproc;
    *group = ring_group(0, 1, nproc);
    *parent = ring_group(0, 1, nproc);
    prepare_mutexes(call);
    prepare_memory();
    if (uses(call, "block group")) {
        REQUIRE(ARMCI_Malloc_group(table, BLOCK_BYTES, group) == 0);
        block = table[me];
        memory.freed = memory.freed == block ? memory.neighbour + 8 : memory.freed;
    }
    prepare_arrivals();
    ARMCI_Barrier();
    if (is_near(proc)) {
        memcpy(memory.below, memory.remote - GUARD_BYTES, GUARD_BYTES);
        memcpy(memory.above, memory.remote + BLOCK_BYTES, GUARD_BYTES);
    } else {
        memory.own = NULL;
    }
}

bool guards_are_intact(void)
{
    if (!is_all(local_space, GUARD_BYTES, 0x3c) ||
        !is_all(memory.local + LOCAL_BYTES, GUARD_BYTES, 0x3c))
        return false;
    return !memory.own || (memcmp(memory.below, memory.remote - GUARD_BYTES, GUARD_BYTES) == 0 &&
                           memcmp(memory.above, memory.remote + BLOCK_BYTES, GUARD_BYTES) == 0 &&
                           is_filled(memory.neighbour, BLOCK_BYTES, 2));
}
