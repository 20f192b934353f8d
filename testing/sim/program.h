/* One seeded random job, checked against the memory model. */
#ifndef TESTING_SIM_PROGRAM_H
#define TESTING_SIM_PROGRAM_H

#include "sim/declarations.h"

static inline enum sim_declaration declaration_of(uint64_t seed)
{
    return (enum sim_declaration)(seed % SIM_DECLARATIONS);
}

/* The seed decides the machine, the fabric and the program. Returns the run's digest, or fails. */
uint64_t run_random_program(uint64_t seed);

#endif
