/* Reductions and selections. */
#include <stdlib.h>

#include "access/stopwatch.h"
#include "base/system.h"
#include "core/state.h"
#include "sync/collective.h"

/* Matched by prefix, since Fortran's strings are not terminated; so "&&" comes before "&". */
static const struct {
    char name[8];
    size_t length;
    enum larm_operator op;
} operators[] = {
    {"+", 1, LARM_SUM},          {"*", 1, LARM_PRODUCT},        {"max", 3, LARM_MAX},
    {"min", 3, LARM_MIN},        {"absmax", 6, LARM_ABS_MAX},   {"absmin", 6, LARM_ABS_MIN},
    {"&&", 2, LARM_LOGICAL_AND}, {"land", 4, LARM_LOGICAL_AND}, {"||", 2, LARM_LOGICAL_OR},
    {"lor", 3, LARM_LOGICAL_OR}, {"&", 1, LARM_BIT_AND},        {"band", 4, LARM_BIT_AND},
    {"|", 1, LARM_BIT_OR},       {"bor", 3, LARM_BIT_OR},       {"or", 2, LARM_BIT_OR},
};

static enum larm_operator check_operator(const char *call, const char *op)
{
    larm_check_pointer(call, "op", op);
    for (size_t i = 0; i < LARM_COUNT_OF(operators); i++)
        if (strncmp(op, operators[i].name, operators[i].length) == 0)
            return operators[i].op;
    larm_fatal(call,
               "op is \"%.16s\", but must be one of + * max min absmax absmin && land || lor "
               "& band | bor or",
               op);
}

static uint16_t purpose_of(enum larm_purpose purpose, const struct larm_reduction *reduction)
{
    return larm_purpose_with(purpose, reduction->op * LARM_ELEMENT_COUNT + reduction->element);
}

void larm_core_reduce(const struct larm_party *party, void *x, int n, const char *op,
                      enum larm_element element)
{
    const char *call = party->call;
    const uint64_t start = larm_stopwatch_start();
    struct larm_team *team = larm_team_of_party(party);
    const struct larm_reduction reduction = larm_reduction_of(check_operator(call, op), element);
    const size_t bytes = larm_check_count(call, "n", n) * reduction.unit;

    larm_check_buffer(call, "x", x, bytes);
    if (reduction.op >= LARM_BIT_AND && reduction.element >= LARM_FLOAT)
        larm_fatal(call, "op is \"%.16s\", which is bitwise; it must be given integers", op);
    if (!team)
        return;
    larm_reduction_prepare(&reduction, x, bytes);
    larm_allreduce((struct larm_collective){call, team, purpose_of(LARM_FOR_REDUCTION, &reduction)},
                   x, bytes, &reduction);
    larm_stopwatch_stop(start, LARM_ACTIVITY_REDUCE, LARM_NO_PEER, bytes);
}

/* If nobody contributes, every record is left as it is. */
void larm_core_select(const struct larm_party *party, void *record, int bytes, const char *op,
                      enum larm_element key, bool contributes)
{
    const char *call = party->call;
    const uint64_t start = larm_stopwatch_start();
    struct larm_team *team = larm_team_of_party(party);
    const enum larm_operator choice = check_operator(call, op);

    larm_check_pointer(call, "record", record);
    larm_check_range(call, "bytes", bytes, (int64_t)larm_element_size(key), INT32_MAX);
    if (choice != LARM_MIN && choice != LARM_MAX)
        larm_fatal(call, "op is \"%.16s\", but must be min or max", op);
    if (!team)
        return;
    const struct larm_reduction selection = larm_selection_of(choice, key, (size_t)bytes);
    char *entry = larm_calloc(1, selection.unit);

    if (contributes) {
        memcpy(entry, record, (size_t)bytes);
        entry[bytes] = 1;
    }
    larm_allreduce((struct larm_collective){call, team, purpose_of(LARM_FOR_SELECTION, &selection)},
                   entry, selection.unit, &selection);
    if (entry[bytes])
        memcpy(record, entry, (size_t)bytes);
    free(entry);
    larm_stopwatch_stop(start, LARM_ACTIVITY_REDUCE, LARM_NO_PEER, (size_t)bytes);
}
