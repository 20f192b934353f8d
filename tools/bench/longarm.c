/* What armci-bench asks of Longarm beyond the common API. */
#include <stdio.h>

#include <armcix.h>

#include "bench.h"

void launcher_join(int *argc, char ***argv)
{
    armci_msg_init(argc, argv);
}

void launcher_leave(void)
{
    armci_msg_finalize();
}

void library_describe(char *text, size_t capacity)
{
    snprintf(text, capacity, "Longarm %s over %s", ARMCIX_Version(), ARMCIX_Path(bench.target));
}

bool library_counter(const char *name, double *value)
{
    uint64_t count = 0;
    bool known = ARMCIX_Counter(name, &count) == 0;

    *value = (double)count;
    return known;
}

void library_fetch_adds(long *remote, long *old, long count)
{
    const int target = bench.target;
    armci_hdl_t handle;

    ARMCI_INIT_HANDLE(&handle);
    for (long i = 0; i < count; i++)
        ARMCIX_NbAtomic(ARMCIX_OP_ADD, ARMCI_ACC_LNG, remote, 1, 0, &old[i], target, &handle);
    ARMCI_Wait(&handle);
}
