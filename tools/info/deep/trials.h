/*
 * Seeded tests of what doc/memory-model.md promises. Each is collective, runs until its stage ends,
 * and adds the faults that the caller saw to its problems.
 */
#ifndef LARM_TOOLS_INFO_DEEP_TRIALS_H
#define LARM_TOOLS_INFO_DEEP_TRIALS_H

#include "tools/info/deep/stage.h"
#include "tools/info/deep/workspace.h"
#include "tools/info/problems.h"

/* Partners change this often in a trial, if the time allows. */
#define STEPS_IN_TRIAL 16

struct trial {
    struct workspace *workspace;
    struct stage stage;
    struct problems *problems;
    long long operations; /* the caller's */
    long long faults;
};

/* One thread's operations on the same bytes take effect in the order issued. */
void try_order(struct trial *trial);
/* Data is there once a signal, a flag or a fence says so. */
void try_visibility(struct trial *trial);
/* No update is lost or repeated when many ranks make them at once. */
void try_atomicity(struct trial *trial);

#endif
