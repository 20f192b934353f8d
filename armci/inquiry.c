/* What the library says about itself. */
#include "access/stopwatch.h"
#include "api.h"
#include "base/counters.h"

const char *ARMCIX_Version(void)
{
    return LONGARM_VERSION;
}

const char *ARMCIX_Path(int proc)
{
    larm_check_rank(__func__, "proc", proc);
    return larm_path_name(larm_path_to(proc));
}

int ARMCIX_Counter(const char *name, uint64_t *value)
{
    larm_check_pointer(__func__, "name", name);
    larm_check_pointer(__func__, "value", value);
    return !larm_counter_read(name, value) && !larm_profile_read(name, value);
}

double armci_timer(void)
{
    return (double)larm_now() / (double)LARM_SECOND;
}
