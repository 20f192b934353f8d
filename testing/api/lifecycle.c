/* Counted and repeated Init and Finalize. */
#include <signal.h>
#include <stdlib.h>

#include "support/common.h"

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

static void init_leaves_signals_alone(void)
{
    static struct sigaction before[NSIG];
    const bool is_profiled = getenv("ARMCI_STATS") || getenv("ARMCI_PROFILE");
    sigset_t masks[2];

    REQUIRE(ARMCI_Finalize() == 0);
    pthread_sigmask(SIG_BLOCK, NULL, &masks[0]);
    for (int signal = 1; signal < SIGSYS; signal++)
        REQUIRE(sigaction(signal, NULL, &before[signal]) == 0);
    REQUIRE(ARMCI_Init() == 0);
    pthread_sigmask(SIG_BLOCK, NULL, &masks[1]);
    for (int signal = 1; signal < SIGSYS; signal++) {
        struct sigaction now;

        /* A profile is written at SIGTERM, unless the program has other plans for that. */
        const bool is_taken =
            is_profiled && signal == SIGTERM && before[signal].sa_handler == SIG_DFL;

        REQUIRE(sigaction(signal, NULL, &now) == 0);
        CHECK_EQ(now.sa_handler != before[signal].sa_handler, is_taken);
        CHECK_EQ(sigismember(&masks[1], signal), sigismember(&masks[0], signal));
    }
}

FAMILY(lifecycle, CASE(inits_are_counted, ANY_JOB), CASE(init_leaves_signals_alone, ANY_JOB));
