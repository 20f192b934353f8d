/* Start and end. */
#include "api.h"

int PARMCI_Init(void)
{
    larm_core_init("ARMCI_Init", NULL);
    return 0;
}
LARM_PROFILED(ARMCI_Init);

int PARMCI_Init_args(int *argc, char ***argv)
{
    (void)argc;
    (void)argv;
    larm_core_init("ARMCI_Init_args", NULL);
    return 0;
}
LARM_PROFILED(ARMCI_Init_args);

/* Every level is provided. */
int PARMCI_Init_thread(int level)
{
    larm_check_thread_level("ARMCI_Init_thread", level);
    larm_core_init("ARMCI_Init_thread", NULL);
    return 0;
}
LARM_PROFILED(ARMCI_Init_thread);

int PARMCI_Initialized(void)
{
    return larm_core_is_running();
}
LARM_PROFILED(ARMCI_Initialized);

int PARMCI_Finalize(void)
{
    larm_core_finalize();
    return 0;
}
LARM_PROFILED(ARMCI_Finalize);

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
