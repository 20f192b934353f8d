/* A rank that waits in the library keeps MPI going, and yet sleeps while MPI has nothing to do. */
#include <armci.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "faults/helpers.h"
#include "ranks.h"

/* Sent in pieces of 32 KiB, a few in each call of the receiver's. */
#define BYTES (64 << 20)
#define STEPS 4000
#define STEP_SECONDS 20e-6

static long probes;
static long steps_left;
static long sleeps_at_first_step;
static long sleeps_in_steps;

static long count_sleeps(void)
{
    struct rusage usage;

    REQUIRE(getrusage(RUSAGE_THREAD, &usage) == 0);
    return usage.ru_nvcsw;
}

/* Plays an MPI with a long message in hand, whose sender is always ready. */
static void take_step(void)
{
    const double end = MPI_Wtime() + STEP_SECONDS;

    if (steps_left == STEPS)
        sleeps_at_first_step = count_sleeps();
    while (MPI_Wtime() < end)
        continue;
    if (--steps_left > 0)
        return;
    sleeps_in_steps = count_sleeps() - sleeps_at_first_step;
    REQUIRE(MPI_Send(NULL, 0, MPI_CHAR, nproc - 1, 0, MPI_COMM_WORLD) == MPI_SUCCESS);
}

int MPI_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    probes++;
    if (steps_left == 0)
        return PMPI_Iprobe(source, tag, comm, flag, status);
    take_step();
    *flag = 0;
    return MPI_SUCCESS;
}

static void in_barrier(void)
{
    ARMCI_Barrier();
}

static void for_notification(void)
{
    int count;

    if (me == 0)
        armci_notify_wait(nproc - 1, &count);
    else if (me == nproc - 1)
        armci_notify(0);
}

static void for_mutex(void)
{
    if (me == 0)
        ARMCI_Lock(0, nproc - 1);
    if (me == 0 || me == nproc - 1)
        ARMCI_Unlock(0, nproc - 1);
}

/* The last rank ends rank 0's wait only when that one has taken all the steps. */
static void no_wait_sleeps_while_mpi_works(void)
{
    static void (*const waits[])(void) = {in_barrier, for_notification, for_mutex};

    REQUIRE(ARMCI_Create_mutexes(1) == 0);
    if (me == nproc - 1)
        ARMCI_Lock(0, me);
    ARMCI_Barrier();
    for (size_t i = 0; i < COUNT_OF(waits); i++) {
        steps_left = me == 0 ? STEPS : 0;
        if (me == nproc - 1)
            REQUIRE(MPI_Recv(NULL, 0, MPI_CHAR, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE) ==
                    MPI_SUCCESS);
        waits[i]();
        CHECK_THAT(sleeps_in_steps < STEPS / 100, "it slept %ld times in wait %zu", sleeps_in_steps,
                   i);
    }
    ARMCI_Destroy_mutexes();
}

static void a_long_message_arrives_during_a_barrier(void)
{
    char *buffer = calloc(BYTES, 1);
    MPI_Request request;

    REQUIRE(buffer);
    if (me == 0) {
        REQUIRE(MPI_Irecv(buffer, BYTES, MPI_CHAR, 1, 1, MPI_COMM_WORLD, &request) == MPI_SUCCESS);
        ARMCI_Barrier();
        REQUIRE(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
        CHECK_EQ(buffer[BYTES - 1], 1);
    } else {
        memset(buffer, 1, BYTES);
        if (me == 1)
            REQUIRE(MPI_Ssend(buffer, BYTES, MPI_CHAR, 0, 1, MPI_COMM_WORLD) == MPI_SUCCESS);
        ARMCI_Barrier();
    }
    free(buffer);
}

static double processor_seconds(void)
{
    struct rusage usage;

    REQUIRE(getrusage(RUSAGE_THREAD, &usage) == 0);
    return (double)(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double)(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static void an_idle_wait_sleeps(void)
{
    const double start = MPI_Wtime();
    const double used = processor_seconds();

    probes = 0;
    if (me == 0)
        sleep_ms(1000);
    ARMCI_Barrier();
    CHECK(me == 0 || probes > 0);
    CHECK(processor_seconds() - used < (MPI_Wtime() - start) / 10);
}

FAMILY(mpi_progress, CASE(no_wait_sleeps_while_mpi_works, TWO_RANKS | WITH_MPI),
       CASE(a_long_message_arrives_during_a_barrier, TWO_RANKS | WITH_MPI),
       CASE(an_idle_wait_sleeps, TWO_RANKS | WITH_MPI));

int main(int argc, char **argv)
{
    return ranks_main(argc, argv, (const struct test_family *const[]){&mpi_progress_family}, 1);
}
