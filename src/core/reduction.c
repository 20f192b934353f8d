/* Reductions and selections. */
#include <stdlib.h>

#include "access/stopwatch.h"
#include "base/system.h"
#include "core/state.h"
#include "sync/collective.h"

struct spelling {
    char name[8];
    enum larm_operator op;
};

/*
 * Global Arrays passes on Fortran's strings with neither an end nor a length, so any bytes may
 * follow these. "&&" must therefore come before "&".
 */
static const struct spelling prefixes[] = {
    {"+", LARM_SUM},          {"*", LARM_PRODUCT},        {"max", LARM_MAX},
    {"min", LARM_MIN},        {"absmax", LARM_ABS_MAX},   {"absmin", LARM_ABS_MIN},
    {"&&", LARM_LOGICAL_AND}, {"land", LARM_LOGICAL_AND}, {"||", LARM_LOGICAL_OR},
    {"lor", LARM_LOGICAL_OR}, {"&", LARM_BIT_AND},        {"band", LARM_BIT_AND},
    {"|", LARM_BIT_OR},       {"bor", LARM_BIT_OR},       {"or", LARM_BIT_OR},
};

/* What follows prefix in text, or NULL if text does not start with it. */
static const char *after(const char *text, const char *prefix)
{
    for (; *prefix; prefix++, text++)
        if (*text != *prefix)
            return NULL;
    return text;
}

/* Whether text is word and then plainly ends. A single blank may lie inside some other string. */
static bool is_whole(const char *text, const char *word)
{
    const char *rest = after(text, word);

    return rest && (rest[0] == '\0' || (rest[0] == ' ' && (rest[1] == '\0' || rest[1] == ' ')));
}

static enum larm_operator check_operator(const char *call, const char *op)
{
    larm_check_pointer(call, "op", op);
    for (size_t i = 0; i < LARM_COUNT_OF(prefixes); i++) {
        const enum larm_operator found = prefixes[i].op;
        const char *rest = after(op, prefixes[i].name);

        if (!rest)
            continue;
        if (found != LARM_MAX && found != LARM_MIN)
            return found;
        /* These begin the names of other operators too. NWChem writes "maxabs". */
        if (is_whole(rest, "abs"))
            return found == LARM_MAX ? LARM_ABS_MAX : LARM_ABS_MIN;
        if (!is_whole(rest, "loc"))
            return found;
    }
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
    larm_allreduce(
        &(struct larm_collective){call, team, purpose_of(LARM_FOR_REDUCTION, &reduction)}, x, bytes,
        &reduction);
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
    larm_allreduce(
        &(struct larm_collective){call, team, purpose_of(LARM_FOR_SELECTION, &selection)}, entry,
        selection.unit, &selection);
    if (entry[bytes])
        memcpy(record, entry, (size_t)bytes);
    free(entry);
    larm_stopwatch_stop(start, LARM_ACTIVITY_REDUCE, LARM_NO_PEER, (size_t)bytes);
}
