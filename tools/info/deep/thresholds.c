#include "tools/info/deep/thresholds.h"

#include <armcix.h>
#include <stdio.h>

/* More than a get may have to use RDMA whatever their length. */
#define MANY_ROWS 24
/* Six doubles: the commonest in NWChem. */
#define SHORT_ROW 48
#define GAP 64

static void get_rows(const struct workspace *workspace, size_t row, size_t rows, int target)
{
    int count[] = {(int)row, (int)rows};
    int stride = (int)row + GAP;

    ARMCI_GetS(block_of(workspace, target), &stride, workspace->buffers[LIBRARY_MEMORY], count,
               count, 1, target);
}

static void move_many_rows(const struct workspace *workspace, size_t row, int target)
{
    int count[] = {(int)row, MANY_ROWS};
    int stride = (int)row + GAP;

    get_rows(workspace, row, MANY_ROWS, target);
    ARMCI_PutS(workspace->buffers[LIBRARY_MEMORY], count, block_of(workspace, target), &stride,
               count, 1, target);
    ARMCI_Fence(target);
}

static void get_short_rows(const struct workspace *workspace, size_t rows, int target)
{
    get_rows(workspace, SHORT_ROW, rows, target);
}

static void put(const struct workspace *workspace, enum memory memory, size_t bytes, int target)
{
    ARMCIX_Put(workspace->buffers[memory], block_of(workspace, target), bytes, target);
    ARMCI_Fence(target);
}

static void get(const struct workspace *workspace, enum memory memory, size_t bytes, int target)
{
    ARMCIX_Get(block_of(workspace, target), workspace->buffers[memory], bytes, target);
}

static void move_library_memory(const struct workspace *workspace, size_t bytes, int target)
{
    get(workspace, LIBRARY_MEMORY, bytes, target);
    put(workspace, LIBRARY_MEMORY, bytes, target);
}

static void move_program_memory(const struct workspace *workspace, size_t bytes, int target)
{
    get(workspace, PROGRAM_MEMORY, bytes, target);
    put(workspace, PROGRAM_MEMORY, bytes, target);
}

/* The scale of 0 keeps the sums from growing. */
static void accumulate(const struct workspace *workspace, enum memory memory, size_t bytes,
                       int target)
{
    const long scale = 0;

    ARMCIX_NbAcc(ARMCI_ACC_LNG, &scale, workspace->buffers[memory], block_of(workspace, target),
                 larm_round_down(bytes, sizeof scale), target, NULL);
}

static void get_after_accumulate(const struct workspace *workspace, size_t bytes, int target)
{
    accumulate(workspace, PROGRAM_MEMORY, SHORT_ROW, target);
    get(workspace, LIBRARY_MEMORY, bytes, target);
    ARMCI_Fence(target);
}

static void accumulate_both_memories(const struct workspace *workspace, size_t bytes, int target)
{
    accumulate(workspace, LIBRARY_MEMORY, bytes, target);
    accumulate(workspace, PROGRAM_MEMORY, bytes, target);
    ARMCI_Fence(target);
}

static void put_and_fence(const struct workspace *workspace, size_t bytes, int target)
{
    put(workspace, PROGRAM_MEMORY, bytes, target);
}

static size_t row_boundary(const struct larm_net_costs *costs)
{
    return costs->shortest_rdma_row;
}

static size_t short_rows_boundary(const struct larm_net_costs *costs)
{
    return 2 * costs->most_short_rows;
}

static size_t zero_copy_boundary(const struct larm_net_costs *costs)
{
    return costs->smallest_zero_copy;
}

static size_t registration_boundary(const struct larm_net_costs *costs)
{
    return costs->smallest_registration;
}

static size_t detour_boundary(const struct larm_net_costs *costs)
{
    return 2 * costs->largest_detour;
}

static size_t pull_boundary(const struct larm_net_costs *costs)
{
    return costs->smallest_pull > 0 ? costs->smallest_pull : SIZE_MAX;
}

static size_t fence_boundary(const struct larm_net_costs *costs)
{
    return costs->fences_by_read ? 0 : SIZE_MAX;
}

const struct threshold thresholds[] = {{.setting = "ARMCI_RDMA_MIN_ROW",
                                        .work = "a get, a put and a fence of 24 rows",
                                        .routes = {"server", "RDMA"},
                                        .smallest = 64,
                                        .largest = 64 * LARM_KIB,
                                        .sign = LARM_COUNTER_RDMA_WRITES,
                                        .boundary = row_boundary,
                                        .run = move_many_rows},
                                       {.setting = "ARMCI_RDMA_MAX_SHORT_ROWS",
                                        .kind = LARGEST_SMALL,
                                        .work = "a get of rows of 48 bytes",
                                        .routes = {"RDMA", "server"},
                                        .counts_rows = true,
                                        .smallest = 2,
                                        .largest = 256,
                                        .sign = LARM_COUNTER_RDMA_READS,
                                        .boundary = short_rows_boundary,
                                        .run = get_short_rows},
                                       {.setting = "ARMCI_ZERO_COPY_MIN",
                                        .work = "a get, a put and a fence in the library's memory",
                                        .routes = {"copied", "in place"},
                                        .smallest = 256,
                                        .largest = 512 * LARM_KIB,
                                        .sign = LARM_COUNTER_ZERO_COPY_BYTES,
                                        .boundary = zero_copy_boundary,
                                        .run = move_library_memory},
                                       {.setting = "ARMCI_REGISTER_MIN",
                                        .work = "a get, a put and a fence in the program's memory",
                                        .routes = {"copied", "registered"},
                                        .smallest = 4 * LARM_KIB,
                                        .largest = BUFFER_BYTES,
                                        .sign = LARM_COUNTER_ZERO_COPY_BYTES,
                                        .boundary = registration_boundary,
                                        .run = move_program_memory},
                                       {.setting = "ARMCI_DETOUR_MAX",
                                        .kind = LARGEST_SMALL,
                                        .work = "a get behind an accumulate to the same bytes",
                                        .routes = {"server", "RDMA"},
                                        .smallest = 256,
                                        .largest = LARM_MIB,
                                        .sign = LARM_COUNTER_RDMA_READS,
                                        .boundary = detour_boundary,
                                        .run = get_after_accumulate},
                                       {.setting = "ARMCI_PULL_MIN",
                                        .work = "two accumulates and a fence",
                                        .routes = {"sent", "pulled"},
                                        .smallest = 4 * LARM_KIB,
                                        .largest = BUFFER_BYTES,
                                        .sign = LARM_COUNTER_ZERO_COPY_BYTES,
                                        .boundary = pull_boundary,
                                        .run = accumulate_both_memories},
                                       {.setting = "ARMCI_FENCE_BY",
                                        .kind = NAME_OF_ROUTE,
                                        .work = "a put and a fence",
                                        .routes = {"server", "read"},
                                        .smallest = 256,
                                        .largest = 256,
                                        .sign = LARM_COUNTER_RDMA_READS,
                                        .boundary = fence_boundary,
                                        .run = put_and_fence}};
const size_t threshold_count = LARM_COUNT_OF(thresholds);

struct value_text value_for(const struct threshold *threshold, size_t boundary)
{
    static const char *const units[] = {"", "K", "M", "G"};
    size_t value = threshold->kind == LARGEST_SMALL ? boundary / 2 : boundary;
    struct value_text out;
    size_t unit = 0;

    for (; !threshold->counts_rows && value > 0 && value % LARM_KIB == 0 &&
           unit + 1 < LARM_COUNT_OF(units);
         unit++)
        value /= LARM_KIB;
    if (threshold->kind == NAME_OF_ROUTE)
        snprintf(out.text, sizeof out.text, "%s",
                 threshold->routes[boundary <= threshold->largest]);
    else if (boundary == SIZE_MAX)
        snprintf(out.text, sizeof out.text, "infinite");
    else
        snprintf(out.text, sizeof out.text, "%zu%s", value, units[unit]);
    return out;
}
