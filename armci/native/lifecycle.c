/* Init and Finalize, which are counted. */
#include "api.h"

/* What armci.h refers to, so that code compiled for another MPI fails to link. */
const char LONGARM_ABI = 0;

const struct larm_abi larm_abi = {.name = LARM_NATIVE_ABI,
                                  .rival_name = LARM_COMEX_ABI,
                                  .rival_symbol = "ARMCI_Default_Proc_Group"};

int PARMCI_Init(void)
{
    larm_core_init("ARMCI_Init", &larm_abi, NULL, false);
    return 0;
}
LARM_PROFILED(ARMCI_Init);

int PARMCI_Init_args(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    larm_core_init("ARMCI_Init_args", &larm_abi, NULL, false);
    return 0;
}
LARM_PROFILED(ARMCI_Init_args);

/* Every level is provided. */
int PARMCI_Init_thread(int level)
{
    larm_check_thread_level("ARMCI_Init_thread", level);
    larm_core_init("ARMCI_Init_thread", &larm_abi, NULL, level == LARM_THREAD_MULTIPLE);
    return 0;
}
LARM_PROFILED(ARMCI_Init_thread);

int PARMCI_Finalize(void)
{
    larm_core_finalize();
    return 0;
}
LARM_PROFILED(ARMCI_Finalize);
