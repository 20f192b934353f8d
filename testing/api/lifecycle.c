/* Counted and repeated Init and Finalize. */
#include <signal.h>

#include "support/common.h"
#include "support/process.h"

enum { BYTES = 100 * KIB };

static void inits_are_counted(void)
{
    void **blocks = allocate(sizeof(int));

    CHECK_EQ(ARMCI_Init(), 0);
    CHECK_EQ(ARMCI_Init_thread(0), 0);
    CHECK_EQ(ARMCI_Finalize(), 0);
    CHECK_EQ(ARMCI_Finalize(), 0);
    REQUIRE(ARMCI_Initialized());
    CHECK_EQ(ARMCI_GetValueInt(blocks[rank_after(1)], rank_after(1)), 0);
    release(blocks);

    CHECK_EQ(ARMCI_Finalize(), 0);
    CHECK_EQ(ARMCI_Initialized(), 0);
    CHECK_EQ(ARMCI_Finalize(), 0);
    REQUIRE(ARMCI_Init_thread(3) == 0 && ARMCI_Initialized());
    CHECK_EQ(armci_msg_me(), me);
    CHECK_EQ(armci_msg_nproc(), nproc);
}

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

struct usage {
    long descriptors;
    long threads;
    long mappings;
    long bytes;
};

static struct usage cycle(void *local)
{
    make_a_mess(local);
    CHECK(mappings_of("memfd:longarm") > 0);
    REQUIRE(ARMCI_Finalize() == 0);
    CHECK_EQ(mappings_of("memfd:longarm"), 0);

    const struct usage usage = {open_descriptors(), running_threads(), memory_mappings(),
                                malloc_bytes()};
    armcix_completion_t completion;

    CHECK(is_filled(local, BYTES, 1));
    REQUIRE(ARMCI_Init() == 0);
    CHECK_EQ(ARMCIX_Probe_completion(ARMCIX_QUEUE_ORIGIN, &completion), 0);
    return usage;
}

static void cycles_leak_nothing(void)
{
    const int cycles = 2 + scaled(18);
    /* A launcher's client library keeps a copy of what each Init published. */
    const long allowance = 4L * KIB + (nproc > 1 ? 8L * KIB * nproc * cycles : 0);
    void *local = ARMCI_Malloc_local(BYTES);

    REQUIRE(local);
    fill(local, BYTES, 1);
    cycle(local);

    const struct usage first = cycle(local);
    struct usage last = first;
    int growths = 0;

    for (int i = 0; i < cycles; i++) {
        const long mappings = last.mappings;

        last = cycle(local);
        growths += last.mappings > mappings;
    }
    CHECK_EQ(last.descriptors, first.descriptors);
    CHECK(last.threads <= first.threads);
    /* malloc adds a few mappings at once when it first needs them, but a leak shows every time. */
    CHECK_THAT(growths < cycles, "each of %d cycles added mappings, %ld in all", cycles,
               last.mappings - first.mappings);
    CHECK_THAT(last.bytes - first.bytes <= allowance, "%ld more bytes after %d cycles",
               last.bytes - first.bytes, cycles);
    ARMCI_Free_local(local);
}

static void init_leaves_signals_alone(void)
{
    static struct sigaction before[NSIG];
    sigset_t masks[2];

    REQUIRE(ARMCI_Finalize() == 0);
    pthread_sigmask(SIG_BLOCK, NULL, &masks[0]);
    for (int signal = 1; signal < SIGSYS; signal++)
        REQUIRE(sigaction(signal, NULL, &before[signal]) == 0);
    REQUIRE(ARMCI_Init() == 0);
    pthread_sigmask(SIG_BLOCK, NULL, &masks[1]);
    for (int signal = 1; signal < SIGSYS; signal++) {
        struct sigaction now;

        CHECK(sigaction(signal, NULL, &now) == 0 && now.sa_handler == before[signal].sa_handler);
        CHECK_EQ(sigismember(&masks[1], signal), sigismember(&masks[0], signal));
    }
}

FAMILY(lifecycle, CASE(inits_are_counted, ANY_JOB), CASE(cycles_leak_nothing, ANY_JOB),
       CASE(init_leaves_signals_alone, ANY_JOB));
