/* The limit on locked memory, and who is exempt from it. */
#include <linux/capability.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"
#include "net/verbs/describe.h"

/* A container's root has every capability, but none that counts here. */
static bool is_in_user_namespace(void)
{
    char map[64];

    return larm_read_text("/proc/self/uid_map", map, sizeof map) && !strstr(map, "4294967295");
}

static bool is_exempt(void)
{
    struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

    return syscall(SYS_capget, &header, sets) == 0 && (sets[0].effective & (1U << CAP_IPC_LOCK)) &&
           !is_in_user_namespace();
}

uint64_t larm_verbs_lockable(void)
{
    struct rlimit limit;

    if (getrlimit(RLIMIT_MEMLOCK, &limit) != 0)
        larm_fatal_errno("getrlimit");
    return limit.rlim_cur == RLIM_INFINITY || is_exempt() ? UINT64_MAX : limit.rlim_cur;
}
