/* One rank's counts, bytes and time, kept under ARMCI_STATS or ARMCI_PROFILE. */
#ifndef LARM_BASE_PROFILE_H
#define LARM_BASE_PROFILE_H

#include "base/clock.h"
#include "base/counters.h"
#include "base/eventcount.h"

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
    LARM_ACTIVITY_GATHER,
    LARM_ACTIVITY_COUNT
};

/* Class 0 is no bytes, and class k up to 2^(k-1) of them. The last has no upper limit. */
#define LARM_SIZE_CLASSES 34
/* Sizes are kept for the first activities: put, get and accumulate. */
#define LARM_SIZED_ACTIVITIES (LARM_ACTIVITY_ACC + 1)

/* Ranks are told apart in so many bins: a rank each if they fit, else a node, else several. */
#define LARM_BINS 128
#define LARM_NO_BIN (-1)

/* 0 if each bin is a rank. */
static inline int larm_nodes_per_bin(int ranks, int nodes)
{
    return ranks <= LARM_BINS ? 0 : (nodes - 1) / LARM_BINS + 1;
}

static inline int larm_bin_of(int nodes_per_bin, int rank, int node)
{
    return nodes_per_bin > 0 ? node / nodes_per_bin : rank;
}

/* The ways in which calls use a target. Waits and fences add their time, but are no calls. */
enum larm_use {
    LARM_USE_NEAR,   /* transfers and atomics within the node */
    LARM_USE_FAR,    /* and from other nodes */
    LARM_USE_ATOMIC, /* the atomics again, and locks */
    LARM_USE_COUNT
};

struct larm_tally {
    uint64_t calls;
    uint64_t bytes;
    uint64_t nanoseconds;
};

/* Relaxed throughout: a count orders nothing. */
struct larm_live_tally {
    _Atomic uint64_t calls;
    _Atomic uint64_t bytes;
    _Atomic uint64_t nanoseconds;
};

/* What a rank has had from its host since its profile began. */
struct larm_usage {
    uint64_t processor; /* nanoseconds, of all its threads */
    uint64_t queued;    /* nanoseconds for which its main thread could run but had no core */
    uint64_t switches;  /* involuntary ones */
    uint64_t peak_heap;
};

/* Has no pointers, so that a neighbour can report it if its rank cannot. */
struct larm_profile {
    _Alignas(LARM_CACHE_LINE) _Atomic uint64_t start; /* 0 if it has not begun */
    _Atomic uint64_t call_start;                      /* of a call under way, or 0 */
    _Atomic uint64_t waiting;
    struct larm_live_tally tallies[LARM_ACTIVITY_COUNT][LARM_PATH_COUNT];
    _Atomic uint64_t sizes[LARM_SIZED_ACTIVITIES][LARM_SIZE_CLASSES];
    struct larm_live_tally traffic[LARM_BINS]; /* with no time */
    struct larm_live_tally uses[LARM_BINS][LARM_USE_COUNT];

    _Atomic bool is_closed; /* set after the rest of these, which only the rank itself knows */
    struct larm_usage usage;
    uint64_t counters[LARM_COUNTER_COUNT];
};

/* In the node's segment, where all zeroes is valid. report/partial.c explains the rest. */
struct larm_node_profile {
    _Atomic int ending;
    struct larm_eventcount event;
    _Atomic bool is_claimed;
    _Atomic bool is_written;
    struct larm_profile ranks[]; /* by local rank */
};

extern LARM_HIDDEN bool larm_profiling;

/* Whether the settings ask for a profile. */
bool larm_profile_is_wanted(void);
/* Records in storage, which is all zeroes, and sets larm_profiling. */
void larm_profile_start(struct larm_profile *storage);
/* Adds the rank's usage and counters, if that has not been done. Thread-safe. */
void larm_profile_close(uint64_t peak_heap);
void larm_profile_stop(void);

struct larm_profiled_call {
    enum larm_activity activity;
    enum larm_path path;
    int bin; /* of its target, or LARM_NO_BIN */
    uint64_t bytes;
    uint64_t nanoseconds;
    bool has_waited; /* for the network */
};

/* These five are thread-safe, and only for use while larm_profiling. */

/* The thread begins a call, at the time that is returned. */
uint64_t larm_profile_enter(void);
/* The call has had to wait for the network. */
void larm_profile_note_wait(void);
/* It ends. Returns whether it had to. */
bool larm_profile_leave(uint64_t start);
/* A far target's share of a wait or a fence, whose whole time is recorded as a call. */
void larm_profile_record_share(int bin, uint64_t nanoseconds);
void larm_profile_record(const struct larm_profiled_call *call);

/* Reads "PATH.ACTIVITY.calls", ".bytes" or ".nanoseconds", as in "shm.put.calls". */
bool larm_profile_read(const char *name, uint64_t *value);

struct larm_tally larm_tally_load(const struct larm_live_tally *tally);

const char *larm_path_name(enum larm_path path);
const char *larm_activity_name(enum larm_activity activity);
/* Whether all its time counts as waiting. Of the others, only calls that waited do. */
bool larm_activity_waits(enum larm_activity activity);
/* The most bytes in a size class. */
uint64_t larm_size_class_limit(unsigned size_class);

#endif
