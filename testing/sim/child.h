/* For simulated jobs that may end in an error, since that ends the process. */
#ifndef TESTING_SIM_CHILD_H
#define TESTING_SIM_CHILD_H

#include <stddef.h>
#include <stdint.h>

/* Returns the child's status from waitpid, and gives the start of its standard error. */
int sim_run_in_child(void (*run)(uint64_t seed), uint64_t seed, char *output, size_t capacity);

#endif
