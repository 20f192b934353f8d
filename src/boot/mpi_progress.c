/*
 * Lets MPI advance while a thread waits in the library. MPI moves a long message a little in each
 * call, and does not say whether it did. But a probe that moves data takes several times as long as
 * one that finds nothing to do. So the thread probes without sleeping while such probes occur.
 */
#include <sys/resource.h>

#include "base/clock.h"
#include "base/log.h"
#include "boot/mpi_calls.h"

/* A burst of probes lasts this long after its last slow one, in which time a peer can answer. */
#define BURST (10 * LARM_MICROSECOND)
/* An idle MPI has a slow probe now and then, from cold caches or from its own chores. */
#define SLOW_PROBES_OF_WORK 4
#define PROBE_OF_WORK (40 * LARM_MICROSECOND)
/* Keeps work that never pauses from being taken for the new cost of idling. */
#define DEAREST_IDLE_PROBE (2 * LARM_MICROSECOND)
/* After work, so many bursts follow each other at once. Then naps begin, and grow. */
#define LINGERING_BURSTS 20
#define SHORTEST_NAP (50 * LARM_MICROSECOND)
/* The longest that a message waits to be noticed. */
#define LONGEST_NAP (10 * LARM_MILLISECOND)

static _Thread_local uint64_t idle_probe = DEAREST_IDLE_PROBE;
static _Thread_local int slow_probes; /* in a row of bursts that none ended by itself */
static _Thread_local int bursts_left;
static _Thread_local uint64_t nap = LONGEST_NAP;

static long count_preemptions(void)
{
    struct rusage usage;

    if (getrusage(RUSAGE_THREAD, &usage) != 0)
        larm_fatal_errno("getrusage");
    return usage.ru_nivcsw;
}

static bool is_slow(uint64_t took)
{
    return took > 3 * idle_probe + LARM_MICROSECOND / 4;
}

/* True if MPI has done work. */
static bool probe_in_a_burst(MPI_Comm comm)
{
    const long preemptions = count_preemptions();
    uint64_t now = larm_now();
    uint64_t end = now + BURST;

    /* Idling gets dearer as MPI makes connections. */
    idle_probe = larm_min(idle_probe + idle_probe / 4 + 1, DEAREST_IDLE_PROBE);
    while (now < end) {
        const uint64_t start = now;
        int found;

        LARM_MPI(MPI_Iprobe, MPI_ANY_SOURCE, LARM_MPI_TAG_OF_NOTHING, comm, &found,
                 MPI_STATUS_IGNORE);
        now = larm_now();
        idle_probe = larm_min(idle_probe, now - start);
        if (!is_slow(now - start))
            continue;
        /* Where cores are short, an idle MPI yields. That is slow too, but shows nothing. */
        if (count_preemptions() != preemptions)
            return false;
        if (now - start >= PROBE_OF_WORK || ++slow_probes == SLOW_PROBES_OF_WORK) {
            slow_probes = 0;
            return true;
        }
        now = larm_now();
        end = now + BURST;
    }
    slow_probes = 0;
    return false;
}

uint64_t larm_mpi_probe_while_busy(MPI_Comm comm)
{
    if (probe_in_a_burst(comm)) {
        bursts_left = LINGERING_BURSTS;
        nap = SHORTEST_NAP;
    }
    if (bursts_left > 0) {
        bursts_left--;
        return 0;
    }
    nap = larm_min(nap + nap / 2, LONGEST_NAP);
    return nap;
}
