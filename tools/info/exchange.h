/* Moves data between every pair of nodes, and verifies it. */
#ifndef LARM_TOOLS_INFO_EXCHANGE_H
#define LARM_TOOLS_INFO_EXCHANGE_H

#include "tools/info/problems.h"

/* Sums over the job. */
struct exchange {
    long long pairs; /* of nodes, in each direction, and each node with itself */
    long long bytes;
    long long faults;
};

/* Collective. Adds the faults that the caller saw to its problems. */
struct exchange exchange_data(struct problems *problems);

#endif
