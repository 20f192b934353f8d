/* The machine's layout, from hwloc. Only jobs of several nodes, and the tools, load it. */
#ifndef LARM_BOOT_PLACEMENT_H
#define LARM_BOOT_PLACEMENT_H

#include <sched.h>

#include "base/util.h"

struct hwloc_bitmap_s;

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

/* What a job has put on one host. */
struct larm_occupancy {
    const cpu_set_t *bound; /* the processors that any of its ranks may run on */
    int ranks;
    int servers;
    int quota; /* the processors that it may keep busy */
    int spare; /* how many of those the library may have, or negative for all that no rank needs */
};

/* Where a server runs. */
enum larm_seat {
    LARM_SEAT_SHARED,   /* on processors that ranks need */
    LARM_SEAT_BORROWED, /* among the ranks' processors, which outnumber them */
    LARM_SEAT_OWN       /* on a core or hardware thread to which no rank is bound */
};

/* What a rank's background thread can count on. */
struct larm_berth {
    enum larm_seat seat;
    bool has_spare_core; /* as every rank of the host has */
};

/* server numbers the rank among the host's servers, and is negative if it is none. */
struct larm_berth larm_placement_berth(const struct larm_occupancy *host, int server);

/*
 * The processors for the background thread of a rank that is bound to those in rank, as an hwloc
 * bitmap that the caller frees. Needs a load that succeeded. For a seat of its own they are the
 * nearest that no rank is bound to. Otherwise they are all that are allowed in the rank's NUMA
 * domain, or in its package if the domain has only one, so that the thread need not wait for its
 * rank's core. Of those, the ones near device are preferred. device may be NULL.
 */
struct hwloc_bitmap_s *larm_placement_choose(const struct larm_occupancy *host, enum larm_seat seat,
                                             const struct hwloc_bitmap_s *rank, const char *device);

/* Moves the calling thread to those of its own rank. */
void larm_placement_bind_thread(const struct larm_occupancy *host, enum larm_seat seat,
                                const char *device);

/* The caller's binding as a list of processors, such as "0-3,8". Needs no load. */
void larm_placement_describe(char *text, size_t capacity);

#endif
