/* What the library says about the job and itself. */
#include "access/stopwatch.h"
#include "base/counters.h"
#include "core/core.h"

const char *larm_core_path_to(const char *call, int proc)
{
    larm_check_rank(call, "proc", proc);
    return larm_path_name(larm_path_to(proc));
}

bool larm_core_read_counter(const char *call, const char *name, uint64_t *value)
{
    larm_check_pointer(call, "name", name);
    larm_check_pointer(call, "value", value);
    return larm_counter_read(name, value) || larm_profile_read(name, value);
}

double larm_core_seconds(void)
{
    return (double)larm_now() / (double)LARM_SECOND;
}
