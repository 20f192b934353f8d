/* The machine's layout, from hwloc. Only jobs of several nodes, and the tools, load it. */
#ifndef LARM_BOOT_PLACEMENT_H
#define LARM_BOOT_PLACEMENT_H

#include "base/util.h"

/* If hwloc cannot describe the machine, it is taken to be one package with every device near. */
void larm_placement_load(void);
void larm_placement_unload(void);

int larm_placement_packages(void);

/* device is a sysfs directory, such as a verbs device's ibdev_path. */
bool larm_placement_is_near(const char *device);

/*
 * Lets the calling thread run on every allowed core of the rank's package, narrowed to those near
 * device if there are any, so that it need not wait for its rank's core. device may be NULL.
 */
void larm_placement_bind_thread(const char *device);

/* The caller's binding as a list of processors, such as "0-3,8". Needs no load. */
void larm_placement_describe(char *text, size_t capacity);

#endif
