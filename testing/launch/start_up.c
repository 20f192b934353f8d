/* Whole jobs that start again, while we count or hinder what the library asks of others. */
#include <armcix.h>
#include <dlfcn.h>
#include <errno.h>
#include <glob.h>
#include <pmix.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "ranks.h"

#define MAX_RANKS 64
/* Over TCP: the nodes' sizes, their members, their hosts, their servers, and the addresses. */
#define MPI_EXCHANGES 5
/* The sizes come with the members, but the ranks of a host meet in a fence too. */
#define PMIX_FENCES 5
#define FIND_NEXT(function)                                                                        \
    __typeof__(function) *real;                                                                    \
    *(void **)&real = dlsym(RTLD_NEXT, #function);                                                 \
    REQUIRE(real)

static struct counts {
    int messages;
    int reduced_bytes;
    int fences;
    int far_puts;
} counts;

static int handovers_to_refuse;
static bool loses_handovers;

pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                            size_t ninfo, pmix_op_cbfunc_t cbfunc, void *cbdata)
{
    FIND_NEXT(PMIx_Fence_nb);
    counts.fences++;
    return real(procs, nprocs, info, ninfo, cbfunc, cbdata);
}

pmix_status_t PMIx_Put(pmix_scope_t scope, const char key[], pmix_value_t *val)
{
    FIND_NEXT(PMIx_Put);
    counts.far_puts += scope != PMIX_LOCAL;
    return real(scope, key, val);
}

#if LONGARM_HAVE_MPI
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    counts.messages++;
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    int size;

    REQUIRE(MPI_Type_size(datatype, &size) == MPI_SUCCESS);
    counts.reduced_bytes += count * size;
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}
#endif

/* Only the handover of a heap has a control message. */
ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    FIND_NEXT(sendmsg);
    if (message->msg_controllen == 0 || handovers_to_refuse == 0)
        return real(fd, message, flags);
    handovers_to_refuse--;
    errno = EPERM;
    return -1;
}

ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    FIND_NEXT(recvmsg);
    if (message->msg_controllen > 0 && loses_handovers)
        message->msg_controllen = 0;
    return real(fd, message, flags);
}

/* layout has a letter for each rank's node. */
static void check_job_works(const char *layout)
{
    void *blocks[MAX_RANKS];

    REQUIRE(nproc <= MAX_RANKS && ARMCI_Malloc(blocks, sizeof(int64_t)) == 0);
    *(int64_t *)blocks[me] = 0;
    ARMCI_Barrier();
    for (int proc = 0; proc < nproc; proc++) {
        CHECK_EQ(is_near(proc), layout[proc] == layout[me]);
        ARMCIX_Fetch_add64(blocks[proc], 1, proc);
    }
    ARMCI_Barrier();
    CHECK_EQ(*(int64_t *)blocks[me], nproc);
    ARMCI_Free(blocks[me]);
}

static const char *given_layout(void)
{
    const char *layout = getenv("TEST_LAYOUT");

    REQUIRE(layout);
    return layout;
}

static bool leads(const char *layout, int rank)
{
    return strchr(layout, layout[rank]) == layout + rank;
}

static void restart(void)
{
    REQUIRE(ARMCI_Finalize() == 0);
    counts = (struct counts){0};
    REQUIRE(ARMCI_Init() == 0);
}

static void the_job_works(void)
{
    check_job_works(given_layout());
}

static void one_rank_a_node_exchanges_in_few_steps(void)
{
    const char *layout = given_layout();
    int nodes = 0;
    int steps = 0;

    for (int rank = 0; rank < nproc; rank++)
        nodes += leads(layout, rank);
    while (1 << steps < nodes)
        steps++;
    /* Under PMIx, the second start also tries whether keys can be reused. */
    restart();
    restart();
    if (me == 0)
        tap_note("%d nodes: a leader sends %d messages, or puts %d values in %d fences", nodes,
                 counts.messages, counts.far_puts, counts.fences);
    if (mpi_started) {
        CHECK_EQ(counts.messages, leads(layout, me) ? MPI_EXCHANGES * steps : 0);
        CHECK_EQ(counts.reduced_bytes, (nproc + 7) / 8);
    } else {
        CHECK_EQ(counts.fences, PMIX_FENCES);
        CHECK(leads(layout, me) ? counts.far_puts <= PMIX_FENCES : counts.far_puts == 0);
    }
    check_job_works(layout);
}

/* These two need one node of four ranks. */
static void a_rank_that_cannot_be_sent_the_heap_becomes_a_node(void)
{
    handovers_to_refuse = me == 0;
    restart();
    check_job_works("ABAA");
}

static void so_does_one_that_cannot_receive_it(void)
{
    loses_handovers = me == 2;
    restart();
    loses_handovers = false;
    check_job_works("AABA");
}

/* Binds the ranks in turn to two processors, and calls each of those a package. */
static bool alternate_over_packages(void)
{
    cpu_set_t set;
    size_t processors[2];
    size_t found = 0;
    char machine[64];

    REQUIRE(sched_getaffinity(0, sizeof set, &set) == 0);
    for (size_t processor = 0; processor < CPU_SETSIZE && found < 2; processor++)
        if (CPU_ISSET(processor, &set))
            processors[found++] = processor;
    if (found < 2)
        return false;
    CPU_ZERO(&set);
    CPU_SET(processors[me % 2], &set);
    snprintf(machine, sizeof machine, "package:2 [numa] pu:1(indexes=%zu,%zu)", processors[0],
             processors[1]);
    REQUIRE(sched_setaffinity(0, sizeof set, &set) == 0 &&
            setenv("HWLOC_SYNTHETIC", machine, 1) == 0 && setenv("HWLOC_THISSYSTEM", "1", 1) == 0);
    return true;
}

static uint64_t requests_served(void)
{
    uint64_t count;

    REQUIRE(ARMCIX_Counter("server.requests", &count) == 0);
    return count;
}

/* Needs two nodes of four unbound ranks. Rank 3 has to be served by rank 1, not by rank 2. */
static void servers_follow_the_ranks_bindings(void)
{
    enum { DRAWS = 100 };
    void *blocks[MAX_RANKS];

    if (!alternate_over_packages()) {
        skip_case("made-up machines need two processors");
        return;
    }
    restart();
    check_job_works(given_layout());
    CHECK_EQ(requests_served() > 0, me % 4 < 2);
    REQUIRE(ARMCI_Malloc(blocks, sizeof(int64_t)) == 0);
    const uint64_t before = requests_served();

    ARMCI_Barrier();
    for (int i = 0; me == 7 && i < DRAWS; i++)
        ARMCIX_Fetch_add64(blocks[3], 1, 3);
    ARMCI_Barrier();
    CHECK_EQ(requests_served() - before >= DRAWS, me == 1);
    ARMCI_Free(blocks[me]);
}

static long sleeps_of_librarys_thread(void)
{
    glob_t threads;
    long sleeps = -1;

    REQUIRE(glob("/proc/self/task/*/status", 0, NULL, &threads) == 0);
    for (size_t i = 0; i < threads.gl_pathc; i++) {
        static const char key[] = "\nvoluntary_ctxt_switches:";
        char text[4096] = "";
        FILE *file = fopen(threads.gl_pathv[i], "re");

        REQUIRE(file && fread(text, 1, sizeof text - 1, file) > 0 && fclose(file) == 0);
        if (strstr(text, "Name:\tlongarm\n") && strstr(text, key))
            sleeps = strtol(strstr(text, key) + strlen(key), NULL, 10);
    }
    globfree(&threads);
    REQUIRE(sleeps >= 0);
    return sleeps;
}

/* Only a server's thread goes on ticking ten times a second. */
static void idle_threads_seldom_wake(void)
{
    check_job_works(given_layout());
    usleep(300000);
    const double start = armci_timer();
    const long before = sleeps_of_librarys_thread();

    sleep(2);
    const long wakings = sleeps_of_librarys_thread() - before;
    const double seconds = armci_timer() - start;

    if (me < 2)
        tap_note("its thread wakes %ld times in %.1f s", wakings, seconds);
    CHECK(leads(given_layout(), me) || (double)wakings <= 2 * seconds + 4);
    check_job_works(given_layout());
}

FAMILY(start, CASE(idle_threads_seldom_wake, BY_NAME), CASE(the_job_works, ANY_JOB),
       CASE(one_rank_a_node_exchanges_in_few_steps, BY_NAME),
       CASE(a_rank_that_cannot_be_sent_the_heap_becomes_a_node, BY_NAME),
       CASE(so_does_one_that_cannot_receive_it, BY_NAME),
       CASE(servers_follow_the_ranks_bindings, BY_NAME));

int main(int argc, char **argv)
{
    static const struct test_family *const families[] = {&start_family};

    return ranks_main(argc, argv, families, COUNT_OF(families));
}
