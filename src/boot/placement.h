/* The machine's layout, from hwloc. Only jobs of several nodes, and the tools, load it. */
#ifndef LARM_BOOT_PLACEMENT_H
#define LARM_BOOT_PLACEMENT_H

#include "base/util.h"

/* If hwloc cannot describe the machine, it is taken to be one package with every device near. */
void larm_placement_load(void);
void larm_placement_unload(void);

#define LARM_SPREAD (-1)

/* Where some processors are. Each number only tells one part of the host from another. */
struct larm_locality {
    int package;  /* or LARM_SPREAD, if no one holds them all */
    int numa;     /* likewise */
    int packages; /* that hold any of them: at least 1 */
};

/* Of a list of processors such as "0-3,8", or with NULL of those that the rank is bound to. */
struct larm_locality larm_placement_locate(const char *processors);

/* device is a sysfs directory, such as a verbs device's ibdev_path. */
bool larm_placement_is_near(const char *device);

/*
 * Lets the calling thread run on every allowed core of the rank's NUMA domain, or of its package if
 * the domain has only one, so that it need not wait for its rank's core. Narrows those to the ones
 * near device, if there are any. device may be NULL.
 */
void larm_placement_bind_thread(const char *device);

/* The caller's binding as a list of processors, such as "0-3,8". Needs no load. */
void larm_placement_describe(char *text, size_t capacity);

#endif
