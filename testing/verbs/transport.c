/* Tests of the verbs transport alone. They need a device, so a script starts them. */
#include <string.h>

#include "boot/placement.h"
#include "rig.h"

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } groups[] = {{"resources", run_resource_cases}, /* first: nothing is registered yet */
                  {"traffic", run_traffic_cases},
                  {"connections", run_connection_cases},
                  {"faults", run_fault_cases}};

    larm_placement_load();
    for (size_t i = 0; i < COUNT_OF(groups); i++) {
        if (argc < 2 || strcmp(argv[1], groups[i].name) == 0)
            groups[i].run();
    }
    larm_placement_unload();
    return tap_done();
}
