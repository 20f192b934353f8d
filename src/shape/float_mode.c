/* <fenv.h> knows nothing of flushing, so this reads the processor's control register where it can.
 */
#include "shape/float_mode.h"

#if defined(__x86_64__)

#include <xmmintrin.h>

enum { RAISED = 0x3f, DAZ = 1 << 6, NO_TRAPS = 0x3f << 7, ROUNDING_SHIFT = 13, FTZ = 1 << 15 };

static uint64_t read_control(void)
{
    return _mm_getcsr() & ~(unsigned)RAISED;
}

static void write_control(uint64_t control)
{
    _mm_setcsr((unsigned)control | (_mm_getcsr() & RAISED));
}

static uint64_t control_for(unsigned mode)
{
    return NO_TRAPS | (mode & LARM_ROUNDING) << ROUNDING_SHIFT |
           (mode & LARM_FLUSH_RESULTS ? FTZ : 0) | (mode & LARM_FLUSH_INPUTS ? DAZ : 0);
}

unsigned larm_float_mode(void)
{
    const unsigned control = _mm_getcsr();

    return (control >> ROUNDING_SHIFT & LARM_ROUNDING) | (control & FTZ ? LARM_FLUSH_RESULTS : 0) |
           (control & DAZ ? LARM_FLUSH_INPUTS : 0);
}

#elif defined(__aarch64__)

/* One bit flushes both inputs and results. */
enum { ROUNDING_SHIFT = 22, FZ = 1 << 24, FLUSHES = LARM_FLUSH_RESULTS | LARM_FLUSH_INPUTS };

/* Arm's numbers for up and down are ours exchanged, so this translates both ways. */
static const unsigned roundings[] = {0, 2, 1, 3};

static uint64_t read_control(void)
{
    uint64_t control;

    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return control;
}

static void write_control(uint64_t control)
{
    __asm__ volatile("msr fpcr, %0" : : "r"(control));
}

static uint64_t control_for(unsigned mode)
{
    return roundings[mode & LARM_ROUNDING] << ROUNDING_SHIFT | (mode & FLUSHES ? FZ : 0);
}

unsigned larm_float_mode(void)
{
    const uint64_t control = read_control();

    return roundings[control >> ROUNDING_SHIFT & LARM_ROUNDING] | (control & FZ ? FLUSHES : 0);
}

#else

#include <fenv.h>

static const int roundings[] = {FE_TONEAREST, FE_DOWNWARD, FE_UPWARD, FE_TOWARDZERO};

static uint64_t read_control(void)
{
    return (uint64_t)fegetround();
}

/* It cannot fail, given one of the roundings. */
static void write_control(uint64_t control)
{
    fesetround((int)control);
}

static uint64_t control_for(unsigned mode)
{
    return (uint64_t)roundings[mode & LARM_ROUNDING];
}

unsigned larm_float_mode(void)
{
    unsigned mode = LARM_ROUND_TO_ZERO;

    while (mode != LARM_ROUND_TO_NEAREST && roundings[mode] != fegetround())
        mode--;
    return mode;
}

#endif

/* Writing the register is slow, and seldom needed. */
static uint64_t exchange_control(uint64_t control)
{
    const uint64_t before = read_control();

    if (LARM_UNLIKELY(control != before))
        write_control(control);
    return before;
}

uint64_t larm_float_mode_enter(unsigned mode)
{
    return exchange_control(control_for(mode));
}

void larm_float_mode_leave(uint64_t saved)
{
    exchange_control(saved);
}
