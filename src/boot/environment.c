#include "boot/environment.h"

#include <limits.h>
#include <stdlib.h>

#include "base/util.h"

/*
 * Innermost first, since an mpiexec may itself run under srun. A batch script has SLURM_PROCID and
 * SLURM_NTASKS too, but only srun's tasks have SLURM_STEP_NUM_TASKS.
 */
static const struct {
    const char *launcher;
    const char *rank;
    const char *size; /* NULL if there is no such variable */
} launchers[] = {
    {"Open MPI's mpirun", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
    {"a PMI launcher such as MPICH's mpiexec", "PMI_RANK", "PMI_SIZE"},
    {"a PMI launcher such as MPICH's mpiexec", "PMI_ID", NULL},
    {"Cray's mpiexec", "PALS_RANKID", NULL},
    {"Cray's aprun", "ALPS_APP_PE", NULL},
    {"Slurm's srun", "SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
};

int larm_environment_count(const char *name, int otherwise)
{
    const char *text = getenv(name);
    char *end;

    if (!text)
        return otherwise;
    const long value = strtol(text, &end, 10);
    return end == text || *end || value < 0 || value > INT_MAX ? otherwise : (int)value;
}

struct larm_launch_trace larm_launch_trace(void)
{
    for (size_t i = 0; i < LARM_COUNT_OF(launchers); i++) {
        const char *size = launchers[i].size;
        const char *variable = size ? size : launchers[i].rank;

        if (getenv(variable))
            return (struct larm_launch_trace){
                .launcher = launchers[i].launcher,
                .variable = variable,
                .rank = larm_environment_count(launchers[i].rank, 0),
                .size = size ? larm_environment_count(size, 0) : 0,
            };
    }
    return (struct larm_launch_trace){.size = 1};
}
