/* The contract test on verbs, with devices from the richest to the poorest. */
#include "net/contract.h"

#include <string.h>

#include "boot/placement.h"
#include "rig.h"

static const struct device {
    const char *name;
    const char *profile;
    int depth;
    uint64_t pool_size;
} devices[] = {
    {"a full device", "", 64, 0},
    {"reversed writes, no shared receive queue", "reverse=2000,srq=0,inline=101", 64, 0},
    {"the smallest queues and pools", "depth=4,mtu=3", 4, 1},
    {"the poorest", "srq=0,inline=0,depth=4,sge=1,message=20000,reads=1", 4, 1},
};
static const struct device *device;

static void begin(void)
{
    verbs_fixture.begin();
    rig_set_profile(device->profile);
    larm_settings.verbs_queue_depth = device->depth;
    larm_settings.verbs_pool_size = device->pool_size;
}

int main(void)
{
    struct fixture on_device = verbs_fixture;

    on_device.begin = begin;
    larm_placement_load();
    for (device = devices; device < devices + COUNT_OF(devices); device++) {
        /* Holding writes back takes memory, which would be counted as the transport's. */
        on_device.allocations =
            strstr(device->profile, "reverse") ? NULL : verbs_fixture.allocations;
        contract_run(&on_device, device->name);
    }
    larm_placement_unload();
    return tap_done();
}
