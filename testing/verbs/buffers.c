/* What a long transfer from the program's own memory costs over verbs, by the counters. */
#include "api/support/common.h"

enum { LONGEST = 4 * MIB + 24, STAGED_AT_ONCE = 64 * KIB };
enum { REGISTRATIONS, TRANSFERS, DOORBELLS, ZERO_COPY, MEASURES };
enum manner { PUT, GET, STRIDED_PUT, NON_BLOCKING_GET, MANNERS };

static char local[LONGEST];
static char expected[LONGEST];

static void read_counters(uint64_t values[MEASURES])
{
    values[REGISTRATIONS] = counter("verbs.registrations");
    values[TRANSFERS] = counter("origin.rdma_reads") + counter("origin.rdma_writes");
    values[DOORBELLS] = counter("verbs.doorbells");
    values[ZERO_COPY] = counter("origin.zero_copy_bytes");
}

static void transfer(enum manner manner, char *remote, int bytes)
{
    armci_hdl_t handle;

    ARMCI_INIT_HANDLE(&handle);
    if (manner == PUT)
        ARMCI_Put(local, remote, bytes, 1);
    else if (manner == GET)
        ARMCI_Get(remote, local, bytes, 1);
    else if (manner == STRIDED_PUT)
        ARMCI_PutS(local, (int[]){bytes / 2}, remote, (int[]){bytes / 2}, (int[]){bytes / 2, 2}, 1,
                   1);
    else
        ARMCI_NbGet(remote, local, bytes, 1, &handle);
    ARMCI_Wait(&handle);
}

/* Collective. Each get fetches what the put before it stored. */
static void measure(int bytes, void (*check)(const uint64_t cost[MEASURES]))
{
    void **blocks = allocate(LONGEST);
    uint64_t before[MEASURES];
    uint64_t cost[MEASURES];

    /* It waits for a link. */
    ARMCI_Get(blocks[1], local, 8, 1);
    for (enum manner manner = 0; me == 0 && manner < MANNERS; manner++) {
        if (manner == PUT || manner == STRIDED_PUT) {
            fill(expected, (size_t)bytes, (int)manner);
            memcpy(local, expected, (size_t)bytes);
        } else {
            memset(local, 0, (size_t)bytes);
        }
        read_counters(before);
        transfer(manner, blocks[1], bytes);
        read_counters(cost);
        for (size_t i = 0; i < MEASURES; i++)
            cost[i] -= before[i];
        check(cost);
        ARMCI_Fence(1);
        CHECK_BYTES(local, expected, (size_t)bytes);
    }
    ARMCI_Barrier();
    release(blocks);
}

static void check_staged(const uint64_t cost[MEASURES])
{
    CHECK_EQ(cost[REGISTRATIONS], 0);
    CHECK_EQ(cost[ZERO_COPY], 0);
    /* Each piece leaves before the next is copied. */
    CHECK(cost[TRANSFERS] >= MIB / STAGED_AT_ONCE);
    CHECK_EQ(cost[DOORBELLS], cost[TRANSFERS]);
}

static void check_pieces(const uint64_t cost[MEASURES])
{
    CHECK_EQ(cost[REGISTRATIONS], 4);
    CHECK_EQ(cost[TRANSFERS], 4);
    CHECK_EQ(cost[DOORBELLS], 4);
    CHECK_EQ(cost[ZERO_COPY], LONGEST);
}

static void check_paged(const uint64_t cost[MEASURES])
{
    CHECK_EQ(cost[REGISTRATIONS], 0);
    CHECK(cost[TRANSFERS] <= 2);
    CHECK(cost[ZERO_COPY] == MIB || cost[ZERO_COPY] == LONGEST);
}

static void a_megabyte_is_copied_while_it_travels(void)
{
    measure(MIB, check_staged);
}

static void more_is_registered_while_it_travels(void)
{
    measure(LONGEST, check_pieces);
}

/* Needs a device with implicit on-demand paging. */
static void paging_needs_neither(void)
{
    measure(MIB, check_paged);
    measure(LONGEST, check_paged);
}

FAMILY(buffers, CASE(a_megabyte_is_copied_while_it_travels, BY_NAME),
       CASE(more_is_registered_while_it_travels, BY_NAME), CASE(paging_needs_neither, BY_NAME));

int main(int argc, char **argv)
{
    return ranks_main(argc, argv, (const struct test_family *[]){&buffers_family}, 1);
}
