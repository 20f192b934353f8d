/* One rank's counts, bytes and time by operation and path, kept under ARMCI_STATS or _PROFILE. */
#ifndef LARM_BASE_PROFILE_H
#define LARM_BASE_PROFILE_H

#include "base/clock.h"
#include "base/util.h"

#define LARM_NO_PEER (-1)

enum larm_path { LARM_PATH_SHM, LARM_PATH_VERBS, LARM_PATH_TCP, LARM_PATH_OFI, LARM_PATH_COUNT };

enum larm_activity {
    LARM_ACTIVITY_PUT,
    LARM_ACTIVITY_GET,
    LARM_ACTIVITY_ACC,
    LARM_ACTIVITY_RMW,
    LARM_ACTIVITY_LOCK,
    LARM_ACTIVITY_UNLOCK,
    LARM_ACTIVITY_WAIT,
    LARM_ACTIVITY_FENCE,
    LARM_ACTIVITY_BARRIER,
    LARM_ACTIVITY_BROADCAST,
    LARM_ACTIVITY_REDUCE,
    LARM_ACTIVITY_SEND,
    LARM_ACTIVITY_RECEIVE,
    LARM_ACTIVITY_MALLOC,
    LARM_ACTIVITY_FREE,
    LARM_ACTIVITY_COUNT
};

extern LARM_HIDDEN bool larm_profiling;

/* Starts afresh, and sets larm_profiling if the settings ask for it. */
void larm_profile_start(int ranks);
void larm_profile_stop(void);

/* Thread-safe. Call only while larm_profiling; peer is a rank or LARM_NO_PEER. */
void larm_profile_record(enum larm_activity activity, enum larm_path path, int peer, uint64_t bytes,
                         uint64_t duration);

const char *larm_path_name(enum larm_path path);
/* Reads "PATH.ACTIVITY.calls", ".bytes" or ".nanoseconds", as in "shm.put.calls". */
bool larm_profile_read(const char *name, uint64_t *value);

/* Class 0 is no bytes, and class k up to 2^(k-1) of them. The last has no upper limit. */
#define LARM_SIZE_CLASSES 34
/* Sizes are kept for the first activities: put, get and accumulate. */
#define LARM_SIZED_ACTIVITIES (LARM_ACTIVITY_ACC + 1)

struct larm_tally {
    uint64_t calls;
    uint64_t bytes;
    uint64_t nanoseconds;
};

struct larm_traffic {
    uint64_t calls;
    uint64_t bytes;
};

/* What has been recorded. Valid between start and stop, if the settings asked for a profile. */
struct larm_tally larm_profile_tally(enum larm_activity activity, enum larm_path path);
uint64_t larm_profile_sizes(enum larm_activity activity, unsigned size_class);
struct larm_traffic larm_profile_traffic(int peer);
uint64_t larm_profile_elapsed(void);

const char *larm_activity_name(enum larm_activity activity);
/* The most bytes in a size class. */
uint64_t larm_size_class_limit(unsigned size_class);

#endif
