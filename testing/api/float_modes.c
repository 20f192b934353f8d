/* An accumulate is computed in its caller's floating-point mode, wherever its target is. */
#include <fenv.h>
#include <float.h>
#include <math.h>

#include "support/common.h"

struct mode {
    int rounding;
    bool flushes_results;
    bool flushes_inputs;
};

static void set_mode(struct mode mode)
{
    REQUIRE(fesetenv(FE_DFL_ENV) == 0 && fesetround(mode.rounding) == 0);
#if defined(__x86_64__)
    __builtin_ia32_ldmxcsr(__builtin_ia32_stmxcsr() | (mode.flushes_results ? 0x8000 : 0) |
                           (mode.flushes_inputs ? 0x40 : 0));
#elif defined(__aarch64__)
    uint64_t control;

    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    __asm__ volatile("msr fpcr, %0" : : "r"(control | (mode.flushes_results ? 1 << 24 : 0)));
#endif
}

static const struct mode modes[] = {{FE_TONEAREST, false, false}, {FE_DOWNWARD, false, false},
                                    {FE_UPWARD, false, false},    {FE_TOWARDZERO, false, false},
                                    {FE_TONEAREST, true, false},  {FE_TONEAREST, false, true},
                                    {FE_UPWARD, true, true}};

/* Between them they tell all the modes apart. */
static const struct sum {
    double start;
    double scale;
    double term;
} sums[] = {{1, 1.0 / 3, 0.1},     {-1, 1.0 / 3, -0.1},      {1, 1, 0x1.8p-53},
            {0, 1.0 / 3, DBL_MIN}, {0, 0x1p60, DBL_MIN / 4}, {DBL_MIN, 1, DBL_MIN / 4}};

enum { SHAPES = 3, ROW = 8, RESULTS = COUNT_OF(sums) * SHAPES * ROW };

/* One double, a row, or a vector. The rest of the row is left as it is. */
static void accumulate(const struct sum *sum, int shape, double *remote, int proc)
{
    double scale = sum->scale;
    double row[ROW];

    for (int i = 0; i < ROW; i++)
        row[i] = sum->start;
    ARMCI_Put(row, remote, sizeof row, proc);
    for (int i = 0; i < ROW; i++)
        row[i] = sum->term;
    if (shape < 2)
        ARMCI_Acc(ARMCI_ACC_DBL, &scale, row, remote, shape ? sizeof row : sizeof *row, proc);
    else
        ARMCI_AccV(
            ARMCI_ACC_DBL, &scale,
            &(armci_giov_t){(void *[]){row, row}, (void *[]){remote, remote + 2}, sizeof *row, 2},
            1, proc);
}

static void accumulate_all(double *remote, int proc, double results[RESULTS])
{
    for (size_t i = 0; i < COUNT_OF(sums) * SHAPES; i++)
        accumulate(&sums[i / SHAPES], (int)(i % SHAPES), remote + i * ROW, proc);
    ARMCI_Get(remote, results, RESULTS * sizeof *results, proc);
}

/* Volatile, so that it is computed now, in two steps. */
static double computed_here(const struct sum *sum)
{
    const volatile struct sum copy = *sum;
    const volatile double product = copy.scale * copy.term;
    const volatile double result = copy.start + product;

    return result;
}

/* Each rank is in another mode than its target, whose own must be as it was afterwards. */
static void near_and_far_give_the_same_bits(void)
{
    void **blocks = allocate(sizeof(double[2][RESULTS]));
    const int proc = far_partner();

    for (size_t round = 0; round < COUNT_OF(modes); round++) {
        double before[COUNT_OF(sums)];
        double after[COUNT_OF(sums)];
        double near[RESULTS];
        double far[RESULTS];

        set_mode(modes[(round + (size_t)me) % COUNT_OF(modes)]);
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            before[i] = computed_here(&sums[i]);
        accumulate_all(blocks[me], me, near);
        accumulate_all((double *)blocks[proc] + RESULTS, proc, far);
        ARMCI_Barrier();
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            after[i] = computed_here(&sums[i]);
        set_mode(modes[0]);
        CHECK_BYTES(far, near, sizeof near);
        CHECK_BYTES(after, before, sizeof before);
        for (size_t i = 0; i < COUNT_OF(sums); i++)
            CHECK_BYTES(&far[i * SHAPES * ROW], &before[i], sizeof(double));
    }
    release(blocks);
}

/* A rank that waits in the library may serve the others, in a thread that is the program's. */
static void a_targets_traps_do_not_fire(void)
{
    void **blocks = allocate(sizeof(double));
    const int proc = far_partner();
    double huge = 1e300;

    if (me != 0)
        feenableexcept(FE_OVERFLOW); /* Many Arm processors have no traps. */
    for (int round = 0; round < 20; round++) {
        if (me == 0) {
            ARMCI_PutValueDouble(0, blocks[proc], proc);
            ARMCI_Acc(ARMCI_ACC_DBL, &huge, &huge, blocks[proc], sizeof huge, proc);
            CHECK(isinf(ARMCI_GetValueDouble(blocks[proc], proc)));
        }
        ARMCI_Barrier();
    }
    set_mode(modes[0]);
    release(blocks);
}

FAMILY(float_modes, CASE(near_and_far_give_the_same_bits, ANY_JOB),
       CASE(a_targets_traps_do_not_fire, ANY_JOB));
