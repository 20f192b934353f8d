#include "base/counters.h"

#include <string.h>

#define DESCRIPTION(id, name, help) {name, help},

static const struct {
    const char *name;
    const char *help;
} descriptions[] = {LARM_COUNTERS(DESCRIPTION)};

_Atomic uint64_t larm_counters[LARM_COUNTER_COUNT];

void larm_counters_reset(void)
{
    for (size_t i = 0; i < LARM_COUNTER_COUNT; i++)
        atomic_store_explicit(&larm_counters[i], 0, memory_order_relaxed);
}

const char *larm_counter_name(enum larm_counter counter)
{
    return descriptions[counter].name;
}

const char *larm_counter_help(enum larm_counter counter)
{
    return descriptions[counter].help;
}

bool larm_counter_read(const char *name, uint64_t *value)
{
    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++) {
        if (strcmp(name, descriptions[counter].name) == 0) {
            *value = larm_counter_value(counter);
            return true;
        }
    }
    return false;
}
