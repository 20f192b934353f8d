/*
 * What a program compiled against release 1.0.0 has built into it. Later releases add to this
 * interface, and a failure here means that one has changed it.
 */
#include <armcix.h>
#include <dlfcn.h>
#include <stddef.h>

#include "tap.h"

#define TEXT_OF(macro) QUOTED(macro)
#define QUOTED(word) #word

static void *library;

static void check_exported(const char *name)
{
    CHECK_THAT(dlvsym(library, name, "LONGARM_1"), "%s@LONGARM_1 is not exported", name);
}

static void check_function(const char *name, bool has_its_type)
{
    CHECK_THAT(has_its_type, "%s has another type", name);
    check_exported(name);
}

static void functions_keep_their_names_versions_and_types(void)
{
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types */
#define FUNCTION(result, name, ...)                                                                \
    check_function(#name, _Generic(&name, result(*)(__VA_ARGS__) : true, default : false));
#define PROFILED(prefix, result, name, ...)                                                        \
    FUNCTION(result, name, __VA_ARGS__) FUNCTION(result, prefix##name, __VA_ARGS__)
/* NOLINTEND(bugprone-macro-parentheses) */
#include "functions.def"
    check_exported(TEXT_OF(LONGARM_ABI));
}

#define CHECK_MEMBER(type, member, offset, size)                                                   \
    (CHECK_EQ(offsetof(type, member), offset),                                                     \
     CHECK_EQ(sizeof(__typeof__(((type *)0)->member)), size))

static void types_keep_their_layouts(void)
{
    const size_t comm = sizeof(armci_comm_t); /* follows the MPI */

    CHECK_EQ(sizeof(armci_size_t), 8);
    CHECK_EQ(sizeof(armci_domain_t), 4);
    CHECK_EQ(sizeof(armci_hdl_t), 8);
    CHECK_EQ(_Alignof(armci_hdl_t), 4);

    CHECK_EQ(sizeof(armci_giov_t), 24);
    CHECK_MEMBER(armci_giov_t, src_ptr_array, 0, 8);
    CHECK_MEMBER(armci_giov_t, dst_ptr_array, 8, 8);
    CHECK_MEMBER(armci_giov_t, bytes, 16, 4);
    CHECK_MEMBER(armci_giov_t, ptr_array_len, 20, 4);

    CHECK_EQ(sizeof(ARMCI_Group), 2 * comm + 24);
    CHECK_MEMBER(ARMCI_Group, comm, 0, comm);
    CHECK_MEMBER(ARMCI_Group, rank, 2 * comm + 16, 4);
    CHECK_MEMBER(ARMCI_Group, size, 2 * comm + 20, 4);

    CHECK_EQ(sizeof(armci_meminfo_t), 1056);
    CHECK_MEMBER(armci_meminfo_t, armci_addr, 0, 8);
    CHECK_MEMBER(armci_meminfo_t, addr, 8, 8);
    CHECK_MEMBER(armci_meminfo_t, size, 16, 8);
    CHECK_MEMBER(armci_meminfo_t, cpid, 24, 4);

    CHECK_EQ(sizeof(armcix_completion_t), 16);
    CHECK_MEMBER(armcix_completion_t, id, 0, 8);
    CHECK_MEMBER(armcix_completion_t, proc, 8, 4);

    CHECK_EQ(sizeof(stride_info_t), 120);
    CHECK_MEMBER(stride_info_t, base_ptr, 0, 8);
    CHECK_MEMBER(stride_info_t, stride_levels, 8, 4);
    CHECK_MEMBER(stride_info_t, stride_arr, 12, 32);
    CHECK_MEMBER(stride_info_t, seg_count, 44, 36);
    CHECK_MEMBER(stride_info_t, size, 80, 4);
    CHECK_MEMBER(stride_info_t, pos, 84, 4);
    CHECK_MEMBER(stride_info_t, itr, 88, 32);
}

#define CHECK_COUNT_FROM_ZERO(...)                                                                 \
    for (size_t i = 0; i < COUNT_OF(((int[]){__VA_ARGS__})); i++)                                  \
    CHECK_THAT(((int[]){__VA_ARGS__})[i] == (int)i, "entry %zu of %s has changed", i, #__VA_ARGS__)

static void constants_keep_their_values(void)
{
    CHECK_COUNT_FROM_ZERO(ARMCI_ACC_INT, ARMCI_ACC_LNG, ARMCI_ACC_FLT, ARMCI_ACC_DBL, ARMCI_ACC_CPL,
                          ARMCI_ACC_DCP);
    CHECK_COUNT_FROM_ZERO(ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG, ARMCI_SWAP,
                          ARMCI_SWAP_LONG);
    CHECK_COUNT_FROM_ZERO(ARMCI_INT, ARMCI_LONG, ARMCI_LONG_LONG, ARMCI_FLOAT, ARMCI_DOUBLE);
    CHECK_COUNT_FROM_ZERO(SCOPE_ALL, SCOPE_NODE, SCOPE_MASTERS);
    CHECK_COUNT_FROM_ZERO(ARMCIX_QUEUE_ORIGIN, ARMCIX_QUEUE_TARGET);
    CHECK_EQ(ARMCI_DOMAIN_SMP, 0);
    CHECK_EQ(ARMCI_MAX_STRIDE_LEVEL, 8);
    CHECK_EQ(ARMCIX_NO_ID, UINT64_MAX);
}

/* The header's ARMCI_INIT_HANDLE is inline, and stores zeroes. */
static void a_fresh_handle_is_all_zeroes(void)
{
    const armci_hdl_t zeroes = {{0, 0}};
    armci_hdl_t handle = {{1, 1}};

    (ARMCI_INIT_HANDLE)(&handle);
    CHECK_BYTES(&handle, &zeroes, sizeof handle);
    CHECK_EQ(ARMCI_Test(&handle), 0);
}

static void counters_keep_their_names(void)
{
    static const char *const names[] = {
        "origin.sends",           "origin.requests",    "origin.ack_requests",
        "origin.replies",         "origin.rdma_writes", "origin.rdma_reads",
        "origin.zero_copy_bytes", "origin.waits",       "origin.connects",
        "origin.evictions",       "origin.connections", "server.requests",
        "server.connections",     "net.strangers",      "verbs.queue_pairs",
        "verbs.work_requests",    "verbs.doorbells",    "verbs.ring_messages",
        "verbs.resends",          "verbs.pinned_bytes", "heap.bytes",
        "heap.table_bytes",       "message.eager",      "message.rendezvous"};
    uint64_t value;

    for (size_t i = 0; i < COUNT_OF(names); i++)
        CHECK_THAT(ARMCIX_Counter(names[i], &value) == 0, "there is no counter %s", names[i]);
}

int main(void)
{
    REQUIRE(ARMCI_Init() == 0);
    library = dlopen("libarmci.so.1", RTLD_NOW | RTLD_NOLOAD);
    REQUIRE(library);
    TAP_RUN(functions_keep_their_names_versions_and_types);
    TAP_RUN(types_keep_their_layouts);
    TAP_RUN(constants_keep_their_values);
    TAP_RUN(a_fresh_handle_is_all_zeroes);
    TAP_RUN(counters_keep_their_names);
    REQUIRE(dlclose(library) == 0 && ARMCI_Finalize() == 0);
    return tap_done();
}
