#include "core/abi.h"

#include <limits.h>

#include "base/loaded.h"

struct larm_abi larm_served_abi;

/* Their functions have the same names, so each caller would get whichever library came first. */
void larm_core_refuse_rival(const char *call, const struct larm_abi *abi)
{
    char rival[PATH_MAX];

    if (larm_find_definition(abi->rival_symbol, rival, sizeof rival))
        larm_fatal(call,
                   "%s has %s and %s has %s, and one process cannot hold both; give a program "
                   "that was built on ComEx only longarm/comex/libarmci.so.0, and give any other "
                   "neither that nor ComEx (see LD_PRELOAD and ldd)",
                   larm_own_file(), abi->name, rival, abi->rival_name);
}
