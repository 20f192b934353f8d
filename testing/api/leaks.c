/* Init and Finalize, again and again. A program of its own, which is linked with the ledger. */
#include "ledger.h"
#include "support/common.h"
#include "support/process.h"

enum { BYTES = 100 * KIB };

/* Uses a little of everything, and leaves it all for Finalize to clear away. */
static void make_a_mess(void *local)
{
    ARMCI_Group group = ring_group(-1, -1, nproc);
    void **blocks = allocate(BYTES);
    const int proc = far_partner();
    armci_meminfo_t meminfo;

    ARMCI_Group_set_default(&group);
    ARMCI_Memget(100, &meminfo, 0);
    CHECK_EQ(ARMCI_Create_mutexes(1), 0);
    CHECK(ARMCIX_Create_mutexes_hdl(1, &group));
    ARMCI_Lock(0, proc);
    ARMCI_Put(local, blocks[proc], BYTES, proc);
    ARMCI_Unlock(0, proc);
    ARMCI_Barrier();
    CHECK(is_filled(blocks[me], BYTES, 1));
    armci_msg_snd(1, local, 100, proc);
    ARMCIX_Get_completion(blocks[proc], local, 8, proc, 1, 2);
    ARMCI_NbGet(at(blocks[proc], 8), at(local, 8), BYTES - 8, proc, NULL);
    free(blocks);
}

/* Between Finalize and Init. */
struct usage {
    struct holdings own;
    long descriptors;
    long threads;
    long process_bytes;
};

static struct usage cycle(void *local)
{
    make_a_mess(local);

    const struct holdings busy = ledger_holdings();

    CHECK(mappings_of("memfd:longarm") > 0);
    REQUIRE(ARMCI_Finalize() == 0);
    CHECK_EQ(mappings_of("memfd:longarm"), 0);

    const struct usage usage = {ledger_holdings(), open_descriptors(), running_threads(),
                                malloc_bytes()};
    armcix_completion_t completion;

    /* The ledger does see the library. */
    CHECK(busy.blocks > usage.own.blocks && busy.mapped_bytes > usage.own.mapped_bytes);
    CHECK(is_filled(local, BYTES, 1));
    REQUIRE(ARMCI_Init() == 0);
    CHECK_EQ(ARMCIX_Probe_completion(ARMCIX_QUEUE_ORIGIN, &completion), 0);
    return usage;
}

static void cycles_leak_nothing(void)
{
    const int cycles = 2 + scaled(18);
    /* Ours is held to the byte. PMIx keeps a few hundred for each Init. */
    const long allowance = 4L * KIB + (nproc > 1 ? 1L * KIB * cycles : 0);
    void *local = ARMCI_Malloc_local(BYTES);

    REQUIRE(local);
    fill(local, BYTES, 1);
    cycle(local);

    const struct usage first = cycle(local);
    struct usage last = first;

    for (int i = 0; i < cycles; i++) {
        last = cycle(local);
        CHECK_EQ(last.own.blocks, first.own.blocks);
        CHECK_EQ(last.own.block_bytes, first.own.block_bytes);
        CHECK_EQ(last.own.mapped_bytes, first.own.mapped_bytes);
        CHECK_EQ(last.own.threads, 0);
        CHECK_EQ(last.descriptors, first.descriptors);
        CHECK_EQ(last.threads, first.threads);
    }
    CHECK_THAT(last.process_bytes - first.process_bytes <= allowance,
               "the process has %ld more bytes after %d cycles",
               last.process_bytes - first.process_bytes, cycles);
    ARMCI_Free_local(local);
}

FAMILY(lifecycle, CASE(cycles_leak_nothing, ANY_JOB));

int main(int argc, char **argv)
{
    static const struct test_family *const families[] = {&lifecycle_family};

    return ranks_main(argc, argv, families, COUNT_OF(families));
}
