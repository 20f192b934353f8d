/*
 * Each rank holds a record lock on one byte of the segment's file. The kernel drops it when the
 * process ends, however it ends, but not while it is stopped; and a child does not inherit it.
 */
#include "node/health.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/log.h"
#include "node/node.h"

#define CHECK_PERIOD (500 * LARM_MILLISECOND)

static struct flock byte_of(int rank)
{
    return (struct flock){.l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = rank, .l_len = 1};
}

void larm_health_enrol(int segment_fd, int rank)
{
    struct flock byte = byte_of(rank);

    if (fcntl(segment_fd, F_SETLK, &byte) != 0)
        larm_fatal_errno("fcntl(F_SETLK)");
}

void larm_health_leave(void)
{
    /* Whoever finds our lock gone must see this. */
    atomic_store(&larm_neighbour(&larm_node, larm_topology.rank)->has_left, true);
}

static void end_if_failed(void)
{
    /* Relaxed: the status is all that is read. */
    const int status =
        atomic_load_explicit(&larm_segment.state->failure_status, memory_order_relaxed);

    if (status != 0)
        larm_terminate(status);
}

static _Noreturn void report_loss(const struct larm_topology *t, int rank, const char *how)
{
    larm_fatal("peer failure", "lost rank %d on %s: %s", rank, larm_host_of(t, rank), how);
}

static void check_neighbours(void)
{
    for (int local = 0; local < larm_topology.local_size; local++) {
        const int rank = larm_neighbour_rank(&larm_topology, local);
        struct flock byte = byte_of(rank);

        if (local == larm_topology.local_rank)
            continue;
        if (fcntl(larm_segment.fd, F_GETLK, &byte) != 0)
            larm_fatal_errno("fcntl(F_GETLK)");
        if (byte.l_type == F_UNLCK && !atomic_load(&larm_neighbour(&larm_node, rank)->has_left))
            report_loss(&larm_topology, rank,
                        "it was killed, or ended without ARMCI_Finalize; see its own output");
    }
}

void larm_health_check(void)
{
    _Atomic uint64_t *last_round = &larm_segment.state->health_round;
    const uint64_t round = larm_now() / CHECK_PERIOD;

    end_if_failed();
    /* One rank checks for the whole node in each round. Relaxed: this only shares out work. */
    if (atomic_load_explicit(last_round, memory_order_relaxed) == round ||
        atomic_exchange_explicit(last_round, round, memory_order_relaxed) == round)
        return;
    check_neighbours();
}

bool larm_health_claim_failure(void)
{
    struct larm_node_state *state = larm_segment.state;
    const uint64_t deadline = larm_now() + LARM_SECOND;

    if (!atomic_exchange(&state->failure_claimed, true))
        return true;
    /* Our exit would have the launcher kill the claimant, perhaps before it has spoken. */
    while (atomic_load(&state->failure_status) == 0 && larm_now() < deadline)
        larm_sleep(LARM_MILLISECOND);
    return atomic_load(&state->failure_status) == 0;
}

void larm_health_announce_failure(int status)
{
    int none = 0;

    /* Whoever sees the claim then finds the status soon, and stays silent. */
    atomic_compare_exchange_strong(&larm_segment.state->failure_status, &none, status);
    atomic_store(&larm_segment.state->failure_claimed, true);
}

void larm_lost_rank(const struct larm_topology *t, int rank, const char *how)
{
    /* The far rank may only have followed a neighbour of ours. */
    check_neighbours();
    report_loss(t, rank, how);
}
