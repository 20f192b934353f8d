/* Valid arguments for every public call, and the ways to spoil them. */
#ifndef TESTING_API_MISUSE_ARGUMENTS_H
#define TESTING_API_MISUSE_ARGUMENTS_H

#include "api/support/common.h"

struct call {
    const char *name;
    const char *arguments;
    void (*make)(void);
    bool needs_init;
};

struct fault {
    const char *label;
    const char *variables;
    const char *argument; /* an extended regular expression */
    void (*spoil)(void);
    bool concerns_target;
};

extern const struct call calls[];
extern const size_t call_count;
extern const struct fault faults[];
extern const size_t fault_count;

bool fault_applies(const struct fault *fault, const struct call *call);

/* Gives each variable a value without ARMCI_Init. */
void prepare_without_init(void);
/* Collective: makes rank 0's arguments valid for the call, with the last rank as the target. */
void prepare(const struct call *call);
/* Whether the bytes round the caller's buffers and blocks are as prepare left them. */
bool guards_are_intact(void);

#endif
