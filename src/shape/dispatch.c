#include "shape/kernels.h"

struct larm_kernels larm_kernels;

/* Early, since a program's own constructors may pack a patch or start the library. */
__attribute__((constructor(101))) static void choose_kernels(void)
{
    larm_kernels = larm_kernels_portable;
#ifdef HAVE_AVX2
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2"))
        larm_kernels = larm_kernels_avx2;
#endif
}
