#include "net/ofi/library.h"

#include <dlfcn.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>

#include "base/log.h"

/* Releases 1 and 2 share it. If MPI has loaded a file of this name, we get the same one. */
#define SONAME "libfabric.so.1"
#define OLDEST_VERSION FI_VERSION(1, 12)

struct larm_ofi_library larm_ofi;

/* Some builds depend on a library that takes these signals from the program as it is loaded. */
static void *open_keeping_handlers(void)
{
    static const int signals[] = {SIGABRT, SIGBUS, SIGILL, SIGINT, SIGSEGV, SIGTERM};
    struct sigaction handlers[LARM_COUNT_OF(signals)];

    for (size_t i = 0; i < LARM_COUNT_OF(signals); i++)
        if (sigaction(signals[i], NULL, &handlers[i]) != 0)
            larm_fatal_errno("sigaction");

    void *const handle = dlopen(SONAME, RTLD_NOW | RTLD_LOCAL);

    for (size_t i = 0; i < LARM_COUNT_OF(signals); i++)
        if (sigaction(signals[i], &handlers[i], NULL) != 0)
            larm_fatal_errno("sigaction");
    return handle;
}

/*
 * This is the newest version of the function, whose structures may be longer than our headers say.
 * They grow only at their ends, so that is harmless as long as libfabric allocates them all.
 */
static bool find(void *handle, const char *name, void *function)
{
    void *const symbol = dlsym(handle, name);

    memcpy(function, &symbol, sizeof symbol);
    return symbol != NULL;
}
#define FIND(member) find(handle, "fi_" #member, &found.member)

bool larm_ofi_load(char *why, size_t capacity)
{
    struct larm_ofi_library found;

    if (larm_ofi.version)
        return true;

    void *const handle = open_keeping_handlers();

    if (!handle || !FIND(version) || !FIND(getinfo) || !FIND(dupinfo) || !FIND(freeinfo) ||
        !FIND(fabric) || !FIND(strerror)) {
        snprintf(why, capacity,
                 "%s; load the libfabric module, or add its directory to LD_LIBRARY_PATH",
                 dlerror());
        return false;
    }
    if (found.version() < OLDEST_VERSION) {
        snprintf(why, capacity, "libfabric %u.%u is too old; use %d.%d or later",
                 FI_MAJOR(found.version()), FI_MINOR(found.version()), FI_MAJOR(OLDEST_VERSION),
                 FI_MINOR(OLDEST_VERSION));
        return false;
    }
    larm_ofi = found;
    return true;
}

struct fi_info *larm_ofi_copy_info(const struct fi_info *info)
{
    struct fi_info *const copy = larm_ofi.dupinfo(info);

    larm_ofi_check("fi_dupinfo", copy ? 0 : -FI_ENOMEM);
    return copy;
}

void larm_ofi_check(const char *call, long result)
{
    if (result < 0)
        larm_fatal(call, "%s; FI_LOG_LEVEL=warn makes libfabric say more",
                   larm_ofi.strerror((int)-result));
}
