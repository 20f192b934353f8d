/* The public API's cases in one program, since starting a job can cost more than running them. */
#include <armci_config.h>

#include "ranks.h"

extern const struct test_family identity_family, transfer_family, model_family, order_family,
    atomic_family, handles_family, flags_family, completion_family, mutexes_family, memory_family,
    heap_family, groups_family, messages_family, collectives_family, reductions_family,
    threads_family, progress_family, pressure_family, lifecycle_family, mpi_family, limits_family,
    soak_family, float_modes_family, operations_family;

static const struct test_family *const families[] = {
    &identity_family,    &transfer_family,    &model_family,      &order_family,
    &atomic_family,      &handles_family,     &flags_family,      &completion_family,
    &mutexes_family,     &memory_family,      &heap_family,       &groups_family,
    &messages_family,    &collectives_family, &reductions_family, &threads_family,
    &progress_family,    &pressure_family,    &lifecycle_family,  &limits_family,
    &float_modes_family, &operations_family,  &soak_family,
#if LONGARM_HAVE_MPI
    &mpi_family,
#endif
};

int main(int argc, char **argv)
{
    return ranks_main(argc, argv, families, COUNT_OF(families));
}
