/*
 * Jobs that are slow, hang or fail in one way each. Rank 1 is the culprit where there is one.
 *
 *     troubled SCENE
 *
 * Work is played by sleep where it can be, so that a busy machine changes little.
 */
#include <armci.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tap.h"

#define MOST_RANKS 8
#define PATCH 65536
#define ROUNDS 12
#define LONG_ENOUGH 0.7 /* seconds, for a job to be judged */

static int me;
static int ranks;
static void *blocks[MOST_RANKS];
static char buffers[MOST_RANKS * ROUNDS][PATCH];
static double began;
static volatile sig_atomic_t was_told;
static struct sigaction earlier_action;

static double seconds(void)
{
    struct timespec now;

    REQUIRE(clock_gettime(CLOCK_MONOTONIC, &now) == 0);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static void work(double duration)
{
    for (const double end = seconds() + duration; seconds() < end;)
        usleep((useconds_t)((end - seconds() > 0.5 ? 0.5 : 0.01) * 1e6));
}

static bool goes_on(void)
{
    return seconds() - began < LONG_ENOUGH;
}

/* However slow the machine is today, it works for ten times as long as it has communicated. */
static void healthy(void)
{
    long task;

    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &task, blocks[1], 1, 1);
    for (int i = 0; i < ROUNDS * ranks; i++)
        ARMCI_NbGet(blocks[i % ranks], buffers[i], PATCH, i % ranks, NULL);
    ARMCI_WaitAll();
    ARMCI_Barrier();
    double spent = seconds() - began;

    armci_msg_dgop(&spent, 1, "max");
    work(LONG_ENOUGH + 10 * spent);
}

/* The others wait for it in ARMCI_Finalize. */
static void straggler(void)
{
    if (me == 1)
        work(LONG_ENOUGH + 2 * (seconds() - began));
}

static void counter(void)
{
    for (long task, i = 0; i < ROUNDS || goes_on(); i++)
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &task, blocks[1], 1, 1);
}

static void mutex(void)
{
    REQUIRE(ARMCI_Create_mutexes(1) == 0);
    for (int i = 0; i < ROUNDS || goes_on(); i++) {
        ARMCI_Lock(0, 1);
        work(0.02);
        ARMCI_Unlock(0, 1);
    }
}

static void tiny(void)
{
    for (int i = 0; i < ROUNDS || goes_on(); i++)
        ARMCI_Get(blocks[(me + 1) % ranks], buffers[0], 8, (me + 1) % ranks);
}

/* As Global Arrays gets a patch that has several owners: all at once, and then one wait. */
static void patches(void)
{
    for (int i = 0; i < ROUNDS; i++) {
        armci_hdl_t handle;

        ARMCI_INIT_HANDLE(&handle);
        for (int owner = 0; owner < ranks; owner++)
            ARMCI_NbGet(blocks[owner], buffers[owner], PATCH, owner, &handle);
        ARMCI_Wait(&handle);
    }
}

static void blocking_gets(void)
{
    for (int i = 0; i < ROUNDS * ranks; i++)
        ARMCI_Get(blocks[i % ranks], buffers[0], PATCH, i % ranks);
}

static void spinning(void)
{
    while (goes_on())
        continue;
}

/* Rank 3 holds mutex 2 of rank 1. Rank 2 is near its home, and ranks 4 and 5 are not. */
static void held_mutex(void)
{
    const char *release = getenv("TEST_RELEASE");

    REQUIRE(release && ARMCI_Create_mutexes(3) == 0);
    if (me == 3)
        ARMCI_Lock(2, 1);
    ARMCI_Barrier();
    while (me == 3 && access(release, F_OK) != 0)
        work(0.01);
    if (me == 2 || me > 3)
        ARMCI_Lock(2, 1);
    if (me >= 2)
        ARMCI_Unlock(2, 1);
    ARMCI_Barrier();
}

/* Each rank puts once. Then rank 1 works and returns, while the others wait for ever. */
static void reach_the_end(void)
{
    ARMCI_Put(buffers[0], blocks[(me + 1) % ranks], 1000, (me + 1) % ranks);
    ARMCI_Barrier();
    if (me != 1)
        ARMCI_Barrier();
    straggler();
}

static void error(void)
{
    reach_the_end();
    ARMCI_Error("as planned", 7);
}

static void bad_address(void)
{
    reach_the_end();
    ARMCI_Put(buffers[0], buffers[1], 8, 0);
}

static void early_exit(void)
{
    reach_the_end();
    exit(9);
}

static void killed(void)
{
    reach_the_end();
    raise(SIGKILL);
}

/* As a batch system does it: to every rank at once. */
static void wall_limit(void)
{
    int processes[MOST_RANKS] = {0};

    processes[me] = getpid();
    armci_msg_igop(processes, ranks, "+");
    reach_the_end();
    for (int rank = ranks - 1; rank >= 0; rank--)
        if (rank != me)
            REQUIRE(kill(processes[rank], SIGTERM) == 0);
    raise(SIGTERM);
}

static void note_signal(int number)
{
    was_told = 1;
    if (earlier_action.sa_handler != SIG_DFL)
        earlier_action.sa_handler(number);
}

static void install_handler(void)
{
    REQUIRE(sigaction(SIGTERM, &(struct sigaction){.sa_handler = note_signal}, &earlier_action) ==
            0);
}

static void survive_sigterm(void)
{
    REQUIRE(raise(SIGTERM) == 0 && was_told);
    was_told = 0;
}

/* The library's extra thread must not pass for one that might yet end the wait. */
static void circle(void)
{
    REQUIRE(ARMCI_Create_mutexes(1) == 0);
    if (me == 0)
        ARMCI_Lock(0, 0);
    ARMCI_Barrier();
    if (me == 1)
        ARMCI_Lock(0, 0);
    ARMCI_Barrier();
}

/* As some Fortran compilers' libraries do. */
static void exit_at_signal(int number)
{
    exit(number);
}

static void exiting_handler(void)
{
    REQUIRE(signal(SIGTERM, exit_at_signal) != SIG_ERR);
    raise(SIGTERM);
}

/* The signal comes while the rank gives other nodes time to write. */
static void exit_within_error(void)
{
    REQUIRE(signal(SIGALRM, exit_at_signal) != SIG_ERR);
    ARMCI_Barrier();
    alarm(1);
    ARMCI_Error("on purpose", SIGALRM);
}

/* One child exits and one gets SIGTERM. Neither is the job's end. */
static void children(void)
{
    for (int signalled = 0; signalled < 2; signalled++) {
        const pid_t child = fork();
        int status;

        if (child == 0)
            exit(signalled ? raise(SIGTERM) : 0);
        REQUIRE(child > 0 && waitpid(child, &status, 0) == child);
        REQUIRE(signalled ? WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM : status == 0);
    }
}

static void moves_away(void)
{
    printf("process %d\n", (int)getpid());
    REQUIRE(chdir("/") == 0);
}

/* The peak is of what is live at once, and greatest in rank 1. */
static void allocations(void)
{
    void *more[MOST_RANKS];

    for (int i = 3; i > 0; i--) {
        REQUIRE(ARMCI_Malloc(more, (me == 1 ? 5 : 1) * i * PATCH) == 0);
        ARMCI_Free(more[me]);
    }
}

static const struct scene {
    const char *name;
    void (*before_init)(void);
    void (*after_init)(void);
    void (*run)(void);
    void (*after_finalize)(void);
} scenes[] = {
#define SCENE(function)                                                                            \
    {                                                                                              \
#function, .run = function                                                                 \
    }
    SCENE(healthy),
    SCENE(straggler),
    SCENE(counter),
    SCENE(mutex),
    SCENE(tiny),
    SCENE(patches),
    SCENE(blocking_gets),
    SCENE(spinning),
    SCENE(held_mutex),
    SCENE(error),
    SCENE(bad_address),
    SCENE(early_exit),
    SCENE(killed),
    SCENE(wall_limit),
    SCENE(circle),
    SCENE(exiting_handler),
    SCENE(exit_within_error),
    SCENE(children),
    SCENE(moves_away),
    SCENE(allocations),
    {"early_handler", install_handler, NULL, survive_sigterm, survive_sigterm},
    {"late_handler", NULL, install_handler, survive_sigterm, survive_sigterm}};

static void call(void (*step)(void))
{
    if (step)
        step();
}

int main(int argc, char **argv)
{
    const struct scene *scene = scenes;

    while (argc == 2 && scene < scenes + COUNT_OF(scenes) && strcmp(scene->name, argv[1]) != 0)
        scene++;
    REQUIRE(argc == 2 && scene < scenes + COUNT_OF(scenes));
    call(scene->before_init);
    ARMCI_Init();
    began = seconds();
    call(scene->after_init);
    me = armci_msg_me();
    ranks = armci_msg_nproc();
    REQUIRE(ranks <= MOST_RANKS && ARMCI_Malloc(blocks, PATCH) == 0);
    scene->run();
    ARMCI_Finalize();
    call(scene->after_finalize);
    return EXIT_SUCCESS;
}
