/* Targets need not call the library, and nobody spins for long. */
#include <time.h>

#include "support/common.h"
#include "support/process.h"

enum { WORDS = 8 * KIB, FLAG = WORDS, IDLE_MS = 400 };

static void work_on(long *remote, int proc)
{
    long *values = zeroed(WORDS, sizeof *values);
    int stride[] = {2 * sizeof(long)};
    int count[] = {sizeof(long), WORDS / 2};
    long three = 3;

    for (int i = 0; i < WORDS; i++)
        values[i] = i;
    ARMCI_Lock(0, proc);
    ARMCI_Put(values, remote, WORDS * sizeof(long), proc);
    ARMCI_AccS(ARMCI_ACC_LNG, &three, values, stride, remote, stride, count, 1, proc);
    ARMCI_Unlock(0, proc);
    CHECK_EQ(ARMCIX_Fetch_add64(remote + 2, 100, proc), 8);
    ARMCI_GetS(remote, stride, values, stride, count, 1, proc);
    CHECK_EQ(values[2], 108);
    CHECK_EQ(values[WORDS - 2], 4 * (WORDS - 2));
    free(values);
}

/* The last rank works on all the others, who stay out of the library until it lets them go. */
static void work_while_others(void (*stay_away)(int *flag), void (*let_go)(int *flag, int proc))
{
    void **blocks = allocate((WORDS + 1) * sizeof(long));

    ARMCI_Create_mutexes(1);
    if (me == nproc - 1) {
        sleep_ms(20);
        for (int proc = 0; proc < me; proc++)
            work_on(blocks[proc], proc);
        for (int proc = 0; proc < me; proc++)
            let_go(at(blocks[proc], FLAG * sizeof(long)), proc);
    } else {
        stay_away(at(blocks[me], FLAG * sizeof(long)));
    }
    ARMCI_Destroy_mutexes();
    release(blocks);
}

static void raise_flag(int *flag, int proc)
{
    ARMCI_Put_flag(flag, flag, 0, flag, 1, proc);
}

static void compute(int *flag)
{
    /* Relaxed: the flag carries no data. */
    while (!__atomic_load_n(flag, __ATOMIC_RELAXED))
        continue;
}

static void doze(int *flag)
{
    spin_until(flag, 1);
}

static void while_targets_compute(void)
{
    work_while_others(compute, raise_flag);
}

static void while_targets_sleep(void)
{
    work_while_others(doze, raise_flag);
}

#if LONGARM_HAVE_MPI
static void receive_by_mpi(int *flag)
{
    MPI_Recv(flag, 0, MPI_INT, nproc - 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
}

static void send_by_mpi(int *flag, int proc)
{
    MPI_Send(flag, 0, MPI_INT, proc, 0, MPI_COMM_WORLD);
}
#endif

static void while_targets_sit_in_mpi(void)
{
#if LONGARM_HAVE_MPI
    work_while_others(receive_by_mpi, send_by_mpi);
#endif
}

static double seconds_on(clockid_t clock)
{
    struct timespec now;

    REQUIRE(clock_gettime(clock, &now) == 0);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

/* A share of processor time, which load can only make smaller. Spinning gives 25-100%. */
static void check_idle_during(void (*wait)(void))
{
    const double start = seconds_on(CLOCK_MONOTONIC);
    const double used_before = seconds_on(CLOCK_PROCESS_CPUTIME_ID);

    wait();

    const double used = seconds_on(CLOCK_PROCESS_CPUTIME_ID) - used_before;
    const double elapsed = seconds_on(CLOCK_MONOTONIC) - start;

    CHECK_THAT(used < 0.1 * elapsed, "used %.3f s of processor time in %.3f s", used, elapsed);
}

static void sleep_outside(void)
{
    sleep_ms(IDLE_MS);
}

static void wait_in_barrier(void)
{
    /* Every clock is running before the sleep starts, however late a rank comes. */
    ARMCI_Barrier();
    if (me == 0)
        sleep_ms(2L * IDLE_MS);
    ARMCI_Barrier();
}

static void idle_servers_sleep(void)
{
    void **blocks = allocate(sizeof(long));
    const int proc = far_partner();
    int looks = 0;

    ARMCIX_Fetch_add64(blocks[proc], 1, proc);
    ARMCI_Barrier();
    for (int in_a_row = 0; in_a_row < 5 && CHECK(++looks < 2000); sleep_ms(5))
        in_a_row = other_threads_sleep() ? in_a_row + 1 : 0;
    release(blocks);
}

static void waiting_costs_little_processor_time(void)
{
    void **blocks = allocate(sizeof(long));
    const int proc = far_partner();

    ARMCIX_Fetch_add64(blocks[proc], 1, proc);
    ARMCI_Barrier();
    sleep_ms(50);
    check_idle_during(sleep_outside);
    check_idle_during(wait_in_barrier);
    release(blocks);
}

/* Rank 0 makes no call between its put and the target's word that all of it has come. */
static void a_long_put_moves_while_its_caller_stays_away(void)
{
    enum { LONG_WORDS = 128 * KIB };
    void **blocks = allocate((LONG_WORDS + 1) * sizeof(long));
    long *source = zeroed(LONG_WORDS, sizeof *source);
    long *mine = blocks[me];
    const long spare = knob("ARMCI_SPARE_CORES", -1);
    int target = far_partner();
    armci_hdl_t handle;

    armci_msg_bcast(&target, sizeof target, 0);
    const uint64_t before = counter("origin.delegated");

    source[0] = source[LONG_WORDS - 1] = 7;
    ARMCI_INIT_HANDLE(&handle);
    if (me == 0) {
        long *remote = blocks[target];

        ARMCIX_NbPut_signal(source, remote, LONG_WORDS * sizeof(long),
                            (int64_t *)remote + LONG_WORDS, ARMCIX_OP_SET, 1, target, &handle);
        spin_until((int *)(mine + LONG_WORDS), 1);
        ARMCI_Wait(&handle);
        if (spare == 0 || (spare >= nproc && strcmp(ARMCIX_Path(target), "tcp") == 0))
            CHECK_EQ(counter("origin.delegated") - before, spare > 0);
    } else if (me == target) {
        ARMCIX_Wait_until(ARMCI_ACC_LNG, mine + LONG_WORDS, ARMCIX_CMP_EQ, 1);
        CHECK(mine[0] == 7 && mine[LONG_WORDS - 1] == 7);
        raise_flag(at(blocks[0], LONG_WORDS * sizeof(long)), 0);
    }
    free(source);
    release(blocks);
}

FAMILY(progress, CASE(while_targets_compute, TWO_RANKS), CASE(while_targets_sleep, TWO_RANKS),
       CASE(while_targets_sit_in_mpi, TWO_RANKS | WITH_MPI), CASE(idle_servers_sleep, TWO_NODES),
       CASE(a_long_put_moves_while_its_caller_stays_away, TWO_NODES),
       CASE(waiting_costs_little_processor_time, TWO_RANKS));
