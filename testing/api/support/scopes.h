/* Who takes part in a scoped collective, worked out from the domain calls alone. */
#ifndef TESTING_API_SCOPES_H
#define TESTING_API_SCOPES_H

#include "common.h"

enum { SCOPES = 3, MAX_RANKS = 256, MESSAGE_TYPES = 5 };

struct scope {
    int size;
    int rank; /* the caller's, or -1 */
    int members[MAX_RANKS];
};

/* The caller must be in the group. */
struct scope scope_of(int scope, ARMCI_Group *group);

/* Values of the types ARMCI_INT to ARMCI_DOUBLE. */
size_t value_size(int type);
void store_value(int type, void *place, long long value);

#endif
