/*
 * victim SCENE RANK: a job in which one rank, or its node, is lost at a chosen point. It has no
 * way to succeed: the scripts judge how the other ranks end.
 */
#include <armcix.h>
#include <dlfcn.h>
#include <pmix.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "faults/helpers.h"
#include "tap.h"

#define MAX_RANKS 16
#define BLOCK (1 << 20)
/* Prefixes of scenes: followed by a step of start-up, and by another scene. */
#define EXCHANGE "exchange"
#define WITH_MPI "mpi-"
#define COLD "cold-" /* with only the links that a barrier needs */

static int me;
static int nproc;
static int victim;
static void *blocks[MAX_RANKS];
static char local[BLOCK];
/* The victim dies at this step of start-up: 1 and 2 are either side of the first exchange. */
static long fatal_step;

/* Plays a launcher that does nothing, so that every rank has to stop by itself. */
pmix_status_t PMIx_Abort(int status, const char msg[], pmix_proc_t procs[], size_t nprocs)
{
    (void)status, (void)msg, (void)procs, (void)nprocs;
    return PMIX_SUCCESS;
}

static void take_step(void)
{
    if (me == victim && --fatal_step == 0)
        raise(SIGKILL);
}

pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                            size_t ninfo, pmix_op_cbfunc_t cbfunc, void *cbdata)
{
    __typeof__(PMIx_Fence_nb) *real;

    *(void **)&real = dlsym(RTLD_NEXT, "PMIx_Fence_nb");
    REQUIRE(real);
    take_step();
    pmix_status_t status = real(procs, nprocs, info, ninfo, cbfunc, cbdata);
    /* Long enough for the launcher to have our part. */
    if (me == victim && fatal_step == 1)
        sleep_ms(100);
    take_step();
    return status;
}

#if LONGARM_HAVE_MPI
int MPI_Iallgather(const void *sendbuf, int sendcount, MPI_Datatype sendtype, void *recvbuf,
                   int recvcount, MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    take_step();
    const int code =
        PMPI_Iallgather(sendbuf, sendcount, sendtype, recvbuf, recvcount, recvtype, comm, request);
    take_step();
    return code;
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    take_step();
    const int code = PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
    take_step();
    return code;
}

/* Only a node's first rank calls this. */
int MPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    take_step();
    const int code = PMPI_Isend(buf, count, datatype, dest, tag, comm, request);
    take_step();
    return code;
}
#endif

/* Kills the victim at whatever it is doing a few milliseconds from now. */
static void light_fuse(void)
{
    struct sigevent event = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL};
    uint64_t state = tap_seed();
    const struct itimerspec when = {.it_value.tv_nsec = (long)(20 + tap_random(&state) % 50) << 20};
    timer_t timer;

    if (me == victim)
        REQUIRE(timer_create(CLOCK_MONOTONIC, &event, &timer) == 0 &&
                timer_settime(timer, 0, &when, NULL) == 0);
}

static void communicate_for_ever(void)
{
    double scale = 1;
    long ticket;

    for (;;) {
        for (int proc = 0; proc < nproc; proc++) {
            ARMCI_Put(local, blocks[proc], BLOCK / 4, proc);
            ARMCI_Acc(ARMCI_ACC_DBL, &scale, local, blocks[proc], BLOCK, proc);
            ARMCI_Get(blocks[proc], local, 256, proc);
            ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &ticket, (char *)blocks[proc] + BLOCK - 8, 0, proc);
        }
        ARMCI_Barrier();
    }
}

static void in_traffic(void)
{
    light_fuse();
    communicate_for_ever();
}

static void in_allocation(void)
{
    light_fuse();
    for (long round = 0;; round++) {
        REQUIRE(ARMCI_Malloc(blocks, 4096L << round % 14) == 0);
        ARMCI_Free(blocks[me]);
    }
}

static void in_barrier(void)
{
    light_fuse();
    for (;;)
        ARMCI_Barrier();
}

static void holding_a_lock(void)
{
    REQUIRE(ARMCI_Create_mutexes(1) == 0);
    if (me == victim)
        ARMCI_Lock(0, 0);
    ARMCI_Barrier();
    light_fuse();
    if (me == victim)
        pause();
    ARMCI_Lock(0, 0);
}

static void owing_a_message(void)
{
    light_fuse();
    if (me == victim)
        pause();
    armci_msg_rcv(1, local, 8, NULL, victim);
}

static void before_finalize(void)
{
    light_fuse();
    if (me == victim)
        pause();
    ARMCI_Finalize();
}

/* Only a job of several nodes has a thread that can notice this. */
static void while_others_compute(void)
{
    light_fuse();
    for (;;)
        pause();
}

static void by_plain_exit(void)
{
    if (me == victim)
        exit(EXIT_SUCCESS);
    ARMCI_Barrier();
}

static void cut_in_traffic(void)
{
    if (me == victim)
        set_wire("cut");
    communicate_for_ever();
}

static void cut_while_idle(void)
{
    if (me == victim) {
        sleep_ms(200);
        set_wire("cut");
    }
    for (;;)
        pause();
}

/* Every rank dies, so none can tidy up. */
static void with_all_others(void)
{
    victim = me;
    in_allocation();
}

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {{"traffic", in_traffic},
              {"allocation", in_allocation},
              {"barrier", in_barrier},
              {"lock", holding_a_lock},
              {"message", owing_a_message},
              {"finalize", before_finalize},
              {"computing", while_others_compute},
              {"exit", by_plain_exit},
              {"cut", cut_in_traffic},
              {"idle-cut", cut_while_idle},
              {"all", with_all_others}};

int main(int argc, char **argv)
{
    const char *rank = getenv("PMIX_RANK");

    REQUIRE(argc == 3 && rank);
    me = (int)strtol(rank, NULL, 10);
    victim = (int)strtol(argv[2], NULL, 10);
    const char *scene = argv[1];
    if (strncmp(scene, WITH_MPI, strlen(WITH_MPI)) == 0) {
        scene += strlen(WITH_MPI);
        armci_msg_init(&argc, &argv);
    }
    if (strncmp(scene, EXCHANGE, strlen(EXCHANGE)) == 0)
        fatal_step = strtol(scene + strlen(EXCHANGE), NULL, 10);

    REQUIRE(ARMCI_Init() == 0);
    nproc = armci_msg_nproc();
    REQUIRE(nproc <= MAX_RANKS && ARMCI_Malloc(blocks, BLOCK) == 0);
    if (strncmp(scene, COLD, strlen(COLD)) == 0)
        scene += strlen(COLD);
    else
        for (int proc = 0; proc < nproc; proc++)
            ARMCI_Get(blocks[proc], local, 8, proc);
    ARMCI_Barrier();
    for (size_t i = 0; i < COUNT_OF(scenes); i++)
        if (strcmp(scene, scenes[i].name) == 0)
            scenes[i].play();
    tap_note("rank %d came through scene %s", me, scene);
    return EXIT_SUCCESS;
}
