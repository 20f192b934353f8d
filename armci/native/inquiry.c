/* What the library says about itself. */
#include "api.h"

const char *ARMCIX_Version(void)
{
    return LONGARM_VERSION;
}

const char *ARMCIX_Path(int proc)
{
    return larm_core_path_to(__func__, proc);
}

int ARMCIX_Counter(const char *name, uint64_t *value)
{
    return !larm_core_read_counter(__func__, name, value);
}
