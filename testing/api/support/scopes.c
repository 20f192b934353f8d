#include "scopes.h"

static int domain_of(int proc)
{
    return armci_domain_id(ARMCI_DOMAIN_SMP, proc);
}

static bool has_member_in(const struct scope *scope, int domain)
{
    for (int i = 0; i < scope->size; i++)
        if (domain_of(scope->members[i]) == domain)
            return true;
    return false;
}

struct scope scope_of(int scope, ARMCI_Group *group)
{
    struct scope result = {.rank = -1};

    REQUIRE(size_of(group) <= MAX_RANKS);
    for (int i = 0; i < size_of(group); i++) {
        const int proc = ARMCI_Absolute_id(group, i);

        if ((scope == SCOPE_NODE && domain_of(proc) != domain_of(me)) ||
            (scope == SCOPE_MASTERS && has_member_in(&result, domain_of(proc))))
            continue;
        if (proc == me)
            result.rank = result.size;
        result.members[result.size++] = proc;
    }
    return result;
}

size_t value_size(int type)
{
    static const size_t sizes[MESSAGE_TYPES] = {sizeof(int), sizeof(long), sizeof(long long),
                                                sizeof(float), sizeof(double)};

    return sizes[type];
}

void store_value(int type, void *place, long long value)
{
    if (type == ARMCI_INT)
        *(int *)place = (int)value;
    else if (type == ARMCI_LONG)
        *(long *)place = (long)value;
    else if (type == ARMCI_LONG_LONG)
        *(long long *)place = value;
    else if (type == ARMCI_FLOAT)
        *(float *)place = (float)value;
    else
        *(double *)place = (double)value;
}
