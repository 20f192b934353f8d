/* The library's start and end, with ranks stopped, descriptors closed, and again and again. */
#include <armcix.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <pmix.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "api/support/process.h"
#include "faults/helpers.h"
#include "ranks.h"

#define MAX_RANKS 16
#define MAX_KEYS 1024
#define FIND_NEXT(function)                                                                        \
    __typeof__(function) *real;                                                                    \
    *(void **)&real = dlsym(RTLD_NEXT, #function);                                                 \
    REQUIRE(real)

static long pause_ms; /* for which this rank stops at each exchange */
static int pauses;
static pmix_key_t keys[MAX_KEYS];
static int key_count;

static void pause_here(void)
{
    if (pause_ms > 0) {
        freeze_ms(pause_ms);
        pauses++;
    }
}

/* Stops when its own part is on its way, so that the others go on and wait at the next step. */
pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                            size_t ninfo, pmix_op_cbfunc_t cbfunc, void *cbdata)
{
    FIND_NEXT(PMIx_Fence_nb);
    const pmix_status_t status = real(procs, nprocs, info, ninfo, cbfunc, cbdata);

    if (pause_ms > 0)
        sleep_ms(20);
    pause_here();
    return status;
}

pmix_status_t PMIx_Put(pmix_scope_t scope, const char key[], pmix_value_t *val)
{
    FIND_NEXT(PMIx_Put);
    int known = 0;

    while (known < key_count && strcmp(keys[known], key) != 0)
        known++;
    if (known == key_count && key_count < MAX_KEYS)
        snprintf(keys[key_count++], sizeof keys[0], "%s", key);
    return real(scope, key, val);
}

#if LONGARM_HAVE_MPI
int MPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    pause_here();
    return PMPI_Iallgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm,
                           request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    pause_here();
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

/* Only a node's first rank calls this, with nothing in it at the library's end. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    if (count == 0)
        pause_here();
    return PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
}
#endif

/* Also makes every link that there can be. */
static void check_job_works(void)
{
    const char *layout = getenv("TEST_LAYOUT");
    void *blocks[MAX_RANKS];
    long before;

    REQUIRE(layout && nproc <= MAX_RANKS && ARMCI_Malloc(blocks, sizeof(long)) == 0);
    *(long *)blocks[me] = 0;
    ARMCI_Barrier();
    for (int proc = 0; proc < nproc; proc++) {
        CHECK_EQ(is_near(proc), layout[proc] == layout[me]);
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &before, blocks[proc], 1, proc);
    }
    ARMCI_Barrier();
    CHECK_EQ(*(long *)blocks[me], nproc);
    ARMCI_Free(blocks[me]);
}

static void restart(void)
{
    REQUIRE(ARMCI_Finalize() == 0);
    REQUIRE(ARMCI_Init() == 0);
}

static void restart_with_pauses(bool pausing)
{
    const char *timeout = getenv("ARMCI_TIMEOUT");

    REQUIRE(timeout && strstr(timeout, "ms"));
    pause_ms = pausing ? 3 * strtol(timeout, NULL, 10) / 2 + 30L * me : 0;
    pauses = 0;
    restart();
    pause_ms = 0;
    CHECK(!pausing || pauses >= 2);
    check_job_works();
}

/* Rank 0 hands out its node's heap, and serves. */
static void a_leader_is_waited_for(void)
{
    restart_with_pauses(me == 0);
}

static void another_rank_is_waited_for(void)
{
    restart_with_pauses(me == nproc - 1);
}

static void the_whole_job_may_be_suspended(void)
{
    restart_with_pauses(true);
}

FAMILY(stopped, CASE(a_leader_is_waited_for, BY_NAME), CASE(another_rank_is_waited_for, BY_NAME),
       CASE(the_whole_job_may_be_suspended, BY_NAME));

static int saved_fds[STDERR_FILENO + 1];
static pthread_t talker;
static atomic_bool talking;
static atomic_long times_heard;

/* Bypasses the C library, where ThreadSanitizer would object to the use of a closed descriptor. */
static void *talk(void *unused)
{
    (void)unused;
    while (talking) {
        for (int fd = 0; fd <= STDERR_FILENO; fd++)
            times_heard += syscall(SYS_write, fd, "anyone?\n", 8) >= 0 || errno != EBADF;
        usleep(20);
    }
    return NULL;
}

static void close_standard_fds(void)
{
    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        saved_fds[fd] = fcntl(fd, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        REQUIRE(saved_fds[fd] >= 0 && close(fd) == 0);
    }
    talking = true;
    REQUIRE(pthread_create(&talker, NULL, talk, NULL) == 0);
}

/* They are closed here, while links are yet to be made, unless main has closed them. */
static void closed_ones_stay_closed(void)
{
    if (!talking)
        close_standard_fds();
    ARMCI_Barrier();
    check_job_works();
    restart();
    check_job_works();
    REQUIRE(ARMCI_Finalize() == 0);
    talking = false;
    REQUIRE(pthread_join(talker, NULL) == 0);
    int left_open = 0;

    for (int fd = 0; fd <= STDERR_FILENO; fd++) {
        left_open += fcntl(fd, F_GETFD) >= 0;
        REQUIRE(dup2(saved_fds[fd], fd) == fd && close(saved_fds[fd]) == 0);
    }
    CHECK_EQ(times_heard, 0);
    CHECK_EQ(left_open, 0);
    REQUIRE(ARMCI_Init() == 0);
}

FAMILY(descriptors, CASE(closed_ones_stay_closed, BY_NAME));

/* Each fence carries every key ever put, so a bounded set of keys is a bounded cost. */
static void later_cycles_add_no_keys_and_keep_no_memory(void)
{
    enum { FIRST_CYCLES = 8, CYCLES = 16, SLACK = 64 * CYCLES };
    const char *stores = getenv("PMIX_GDS_MODULE");

    for (int i = 0; i < FIRST_CYCLES; i++)
        restart();
    const int first_keys = key_count;
    const long first_bytes = malloc_bytes();

    for (int i = 0; i < CYCLES; i++)
        restart();
    const long kept = malloc_bytes() - first_bytes;

    check_job_works();
    if (!stores || strncmp(stores, "ds", 2) != 0) {
        skip_case("this launcher's PMIx cannot replace a value");
        return;
    }
    CHECK(first_keys > 0);
    CHECK_EQ(key_count, first_keys);
    CHECK_THAT(kept < SLACK, "%ld bytes are kept after %d cycles", kept, CYCLES);
}

static void no_cycle_sees_an_earlier_ones_data(void)
{
    for (int i = 0; i < 10; i++) {
        restart();
        check_job_works();
    }
}

FAMILY(cycles, CASE(later_cycles_add_no_keys_and_keep_no_memory, BY_NAME),
       CASE(no_cycle_sees_an_earlier_ones_data, BY_NAME));

/* More than the stack that the library's thread needs, from which the C library takes it. */
_Thread_local char large_thread_local[3 << 20];

static void set_default_stack(size_t bytes)
{
    pthread_attr_t attributes;

    REQUIRE(pthread_attr_init(&attributes) == 0 &&
            pthread_attr_setstacksize(&attributes, bytes) == 0 &&
            pthread_setattr_default_np(&attributes) == 0 && pthread_attr_destroy(&attributes) == 0);
}

/* ulimit -s sets this default. No address space has room for the first. */
static void the_thread_ignores_the_default_stack(void)
{
    static const size_t sizes[] = {(size_t)1 << 60, 256 << 10, 16 << 20};

    for (size_t i = 0; i < COUNT_OF(sizes); i++) {
        set_default_stack(sizes[i]);
        restart();
        check_job_works();
    }
}

FAMILY(stack, CASE(the_thread_ignores_the_default_stack, TWO_NODES));

int main(int argc, char **argv)
{
    static const struct test_family *const families[] = {&stopped_family, &descriptors_family,
                                                         &cycles_family, &stack_family};

    if (getenv("TEST_CLOSE_FIRST"))
        close_standard_fds();
    return ranks_main(argc, argv, families, COUNT_OF(families));
}
