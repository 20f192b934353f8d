/* Init and Finalize, which are not counted: the first of each acts, and the rest do not. */
#include "api.h"

const struct larm_abi larm_abi = {.name = LARM_COMEX_ABI,
                                  .rival_name = LARM_NATIVE_ABI,
                                  .rival_symbol = "ARMCIX_Group_split",
                                  .has_short_handles = true,
                                  .frees_in_any_order = true,
                                  .swaps_vector_sizes = true};

/* Global Arrays declares this for itself. */
MPI_Comm ARMCI_COMM_WORLD = MPI_COMM_NULL;

static void init(const char *call, const MPI_Comm *comm)
{
    larm_core_init(call, &larm_abi, larm_core_is_running() ? NULL : comm, false);

    const struct larm_group *world = larm_core_world(call);

    memcpy(&ARMCI_COMM_WORLD, &world->comm, sizeof(MPI_Comm));
    larm_comex_set_default_group(call, world);
}

/* Programs take every group to have a communicator, so MPI must run. */
static int init_on_world(const char *call, int *argc, char ***argv)
{
    if (!larm_core_is_running())
        larm_core_start_mpi(argc, argv);
    init(call, NULL);
    return 0;
}

int PARMCI_Init(void)
{
    return init_on_world("ARMCI_Init", NULL, NULL);
}
LARM_PROFILED(ARMCI_Init);

int PARMCI_Init_args(int *argc, char ***argv)
{
    return init_on_world("ARMCI_Init_args", argc, argv);
}
LARM_PROFILED(ARMCI_Init_args);

/* 0 would mean that this rank had been kept for progress, and none is. */
int PARMCI_Init_mpi_comm(MPI_Comm comm)
{
    init("ARMCI_Init_mpi_comm", &comm);
    return 1;
}
LARM_PROFILED(ARMCI_Init_mpi_comm);

void PARMCI_Finalize(void)
{
    larm_core_stop();
    ARMCI_COMM_WORLD = MPI_COMM_NULL;
}
LARM_PROFILED(ARMCI_Finalize);
