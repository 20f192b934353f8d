/*
 * What start-up costs one node of a large job.
 *
 *     large_job [NODES RANKS_PER_NODE]
 *
 * The node's ranks are real, and run the library's own start over TCP as far as its closing
 * barrier. The other nodes are mirror images of this one. Memory is what is resident: the job's
 * tables in the segment, and what each rank takes beyond a rank of the smallest job of two nodes.
 */
#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/support/process.h"
#include "core/runtime.h"
#include "launch/mirror_launcher.h"
#include "node/cgroup.h"
#include "node/health.h"
#include "node/lobby.h"
#include "sync/collective.h"
#include "tap.h"

#define MAX_RANKS_PER_NODE 512
#define PATIENCE_SECONDS 300

/* Of one rank. */
struct cost {
    int64_t most_bytes;
    int64_t lasting_bytes;
    int64_t shared_bytes;
    int servers;
    struct mirror_traffic traffic;
};

static int nodes = 256;
static int ranks_per_node = 128;
static struct cost *costs; /* by rank, shared with the forks */

/* Nobody is there to answer it. */
void skip_barrier(const struct larm_collective *collective) __asm__("__wrap_larm_barrier");
void skip_barrier(const struct larm_collective *collective)
{
    (void)collective;
}

static int64_t anonymous_bytes(void)
{
    const uint64_t kib = larm_read_number("/proc/self", "smaps_rollup", "Anonymous:");

    REQUIRE(kib != LARM_UNLIMITED);
    return (int64_t)(kib * LARM_KIB);
}

static int64_t resident_lobby_bytes(void)
{
    const size_t page = (size_t)getpagesize();
    const size_t pages = larm_lobby_bytes() / page;
    unsigned char *states = malloc(pages);
    size_t resident = 0;

    REQUIRE(states && mincore(larm_segment.base, larm_lobby_bytes(), states) == 0);
    for (size_t i = 0; i < pages; i++)
        resident += states[i] & 1;
    free(states);
    return (int64_t)(resident * page);
}

/* While malloc gives nothing back, what is resident is the most that has been. */
static _Noreturn void run_rank(int rank)
{
    struct cost *cost = &costs[rank];

    REQUIRE(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0) == 0);
    alarm(PATIENCE_SECONDS);
    mirror_become(rank);
    const int64_t before = anonymous_bytes();

    larm_runtime_start(NULL, false);
    while (!other_threads_sleep())
        usleep(1000);
    cost->most_bytes = anonymous_bytes() - before;
    malloc_trim(0);
    cost->lasting_bytes = anonymous_bytes() - before;
    cost->shared_bytes = resident_lobby_bytes();
    cost->servers = larm_topology.servers;
    cost->traffic = mirror_traffic();
    larm_health_leave();
    mirror_barrier();
    _exit(EXIT_SUCCESS);
}

static void run_node(int job_nodes, int ranks)
{
    mirror_open(job_nodes, ranks);
    for (int rank = 0; rank < ranks; rank++) {
        const pid_t child = fork();

        REQUIRE(child >= 0);
        if (child == 0)
            run_rank(rank);
    }
    for (int rank = 0, status; rank < ranks; rank++)
        REQUIRE(wait(&status) > 0 && status == 0);
    mirror_close();
}

static void tables_are_kept_once_and_one_rank_exchanges(void)
{
    run_node(2, 2);
    const struct cost least = costs[1];

    run_node(nodes, ranks_per_node);
    int64_t most = costs[0].shared_bytes;
    int64_t lasting = most;

    for (int rank = 0; rank < ranks_per_node; rank++) {
        most += costs[rank].most_bytes - least.most_bytes;
        lasting += costs[rank].lasting_bytes - least.lasting_bytes;
        CHECK_EQ(costs[rank].traffic.fences, least.traffic.fences);
        CHECK_EQ(costs[rank].traffic.far_puts + costs[rank].traffic.far_gets > 0, rank == 0);
    }
    most = lasting > most ? lasting : most;
    tap_note("%d nodes of %d ranks, with %d servers", nodes, ranks_per_node, costs[0].servers);
    tap_note("a node holds %.2f MiB during start-up and %.2f MiB after, %.2f MiB of it shared",
             (double)most / LARM_MIB, (double)lasting / LARM_MIB,
             (double)costs[0].shared_bytes / LARM_MIB);
    tap_note("each rank holds another %.0f KiB, as in the smallest job",
             (double)least.lasting_bytes / LARM_KIB);
    tap_note("in %zu fences, its leader gets %zu values of %zu KiB in all from other nodes",
             least.traffic.fences, costs[0].traffic.far_gets,
             costs[0].traffic.far_bytes_got / LARM_KIB);
    CHECK(costs[0].traffic.far_gets <= least.traffic.fences * (size_t)nodes);
    CHECK(costs[0].shared_bytes > 0);
    CHECK(nodes > 256 || (most <= 16 * (int64_t)LARM_MIB && lasting <= 8 * (int64_t)LARM_MIB));
}

int main(int argc, char **argv)
{
    REQUIRE(argc == 1 || argc == 3);
    if (argc == 3) {
        nodes = (int)strtol(argv[1], NULL, 10);
        ranks_per_node = (int)strtol(argv[2], NULL, 10);
    }
    REQUIRE(nodes >= 2 && nodes <= 4096 && ranks_per_node > 0 &&
            ranks_per_node <= MAX_RANKS_PER_NODE);
    REQUIRE(setenv("ARMCI_TRANSPORT", "tcp", 1) == 0);
    costs = mmap(NULL, MAX_RANKS_PER_NODE * sizeof *costs, PROT_READ | PROT_WRITE,
                 MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(costs != MAP_FAILED);
    if (mallopt(M_MMAP_MAX, 0) && mallopt(M_TRIM_THRESHOLD, -1))
        TAP_RUN(tables_are_kept_once_and_one_rank_exchanges);
    else
        tap_skip("the memory of a large job", "a sanitizer has replaced malloc");
    return tap_done();
}
