/* The state of the job, and all ways to start and end but Init and Finalize. */
#include "api.h"

/* A library that comes later may never call Init, and so would get our answers to its calls. */
__attribute__((constructor)) static void refuse_rival(void)
{
    larm_core_refuse_rival("loading Longarm", &larm_abi);
}

int PARMCI_Initialized(void)
{
    return larm_core_is_running();
}
LARM_PROFILED(ARMCI_Initialized);

/* Nothing of the library's outlives its process, so there is nothing to remove. */
void ARMCI_Cleanup(void)
{
}

void ARMCI_Error(const char *message, int code)
{
    larm_core_abort(__func__, message ? message : "", code);
}

void armci_msg_abort(int code)
{
    larm_core_abort(__func__, NULL, code);
}

void armci_msg_init(int *argc, char ***argv)
{
    larm_core_start_mpi(argc, argv);
}

void armci_msg_finalize(void)
{
    larm_core_stop_mpi();
}

int armci_msg_me(void)
{
    return larm_core_place().rank;
}

int armci_msg_nproc(void)
{
    return larm_core_place().size;
}

double armci_timer(void)
{
    return larm_core_seconds();
}
