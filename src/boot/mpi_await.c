/* MPI's blocking calls spin, and so starve the ranks they wait for when cores are short. */
#include <sched.h>

#include "base/clock.h"
#include "boot/await.h"
#include "boot/mpi_calls.h"

/* A sleep takes about this long however little is asked, so shorter naps only yield. */
#define SHORTEST_SLEEP (20 * LARM_MICROSECOND)
/* A collective advances by one step in each test, and some steps need nothing from a peer. */
#define TESTS_PER_NAP 4

struct awaited {
    MPI_Request *request;
    MPI_Comm idle_comm;
};

static bool has_completed(void *state, uint64_t nap)
{
    const struct awaited *awaited = state;
    int done = 0;

    for (int i = 0; i < TESTS_PER_NAP && !done; i++)
        LARM_MPI(MPI_Test, awaited->request, &done, MPI_STATUS_IGNORE);
    if (done)
        return true;
    /* The awaited rank may first have to finish sending us a long message. */
    if (nap >= SHORTEST_SLEEP && awaited->idle_comm != MPI_COMM_NULL && larm_mpi_may_enter(true))
        nap = larm_min(nap, larm_mpi_probe_while_busy(awaited->idle_comm));
    if (nap < SHORTEST_SLEEP)
        sched_yield();
    else
        larm_sleep(nap);
    return false;
}

void larm_mpi_await(const char *call, MPI_Request *request, MPI_Comm idle_comm)
{
    larm_boot_await(call, has_completed, &(struct awaited){request, idle_comm});
}
