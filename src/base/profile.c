#include "base/profile.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "base/system.h"

enum measure { CALLS, BYTES, NANOSECONDS, MEASURES };

struct peer {
    _Atomic uint64_t calls;
    _Atomic uint64_t bytes;
};

struct profile {
    uint64_t start;
    _Atomic uint64_t tallies[LARM_ACTIVITY_COUNT][LARM_PATH_COUNT][MEASURES];
    _Atomic uint64_t sizes[LARM_SIZED_ACTIVITIES][LARM_SIZE_CLASSES];
    struct peer peers[]; /* pages of ranks that are never addressed stay untouched */
};

bool larm_profiling;
static struct profile *profile;

void larm_profile_start(int ranks)
{
    larm_profile_stop();
    if (!larm_settings.stats && larm_settings.profile[0] == '\0')
        return;
    profile = larm_calloc(1, sizeof *profile + (size_t)ranks * sizeof(struct peer));
    profile->start = larm_now();
    larm_profiling = true;
}

void larm_profile_stop(void)
{
    larm_profiling = false;
    free(profile);
    profile = NULL;
}

/* Relaxed, as is load: a count orders nothing. */
static void add(_Atomic uint64_t *count, uint64_t amount)
{
    atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

static uint64_t load(_Atomic uint64_t *count)
{
    return atomic_load_explicit(count, memory_order_relaxed);
}

static unsigned size_class_of(uint64_t bytes)
{
    if (bytes <= 1)
        return (unsigned)bytes;
    return (unsigned)larm_min(65U - (unsigned)__builtin_clzll(bytes - 1), LARM_SIZE_CLASSES - 1);
}

uint64_t larm_size_class_limit(unsigned size_class)
{
    return size_class == 0 ? 0 : (uint64_t)1 << (size_class - 1);
}

void larm_profile_record(enum larm_activity activity, enum larm_path path, int peer, uint64_t bytes,
                         uint64_t duration)
{
    _Atomic uint64_t *tally = profile->tallies[activity][path];

    add(&tally[CALLS], 1);
    add(&tally[BYTES], bytes);
    add(&tally[NANOSECONDS], duration);
    if (activity < LARM_SIZED_ACTIVITIES)
        add(&profile->sizes[activity][size_class_of(bytes)], 1);
    /* A receive is its sender's traffic, and fences and waits are none. */
    if (peer != LARM_NO_PEER &&
        (activity <= LARM_ACTIVITY_UNLOCK || activity == LARM_ACTIVITY_SEND)) {
        add(&profile->peers[peer].calls, 1);
        add(&profile->peers[peer].bytes, bytes);
    }
}

struct larm_tally larm_profile_tally(enum larm_activity activity, enum larm_path path)
{
    _Atomic uint64_t *tally = profile->tallies[activity][path];

    return (struct larm_tally){load(&tally[CALLS]), load(&tally[BYTES]), load(&tally[NANOSECONDS])};
}

uint64_t larm_profile_sizes(enum larm_activity activity, unsigned size_class)
{
    return load(&profile->sizes[activity][size_class]);
}

struct larm_traffic larm_profile_traffic(int peer)
{
    return (struct larm_traffic){load(&profile->peers[peer].calls),
                                 load(&profile->peers[peer].bytes)};
}

uint64_t larm_profile_elapsed(void)
{
    return larm_now() - profile->start;
}

const char *larm_path_name(enum larm_path path)
{
    static const char *const names[LARM_PATH_COUNT] = {"shm", "verbs", "tcp", "ofi"};

    return names[path];
}

const char *larm_activity_name(enum larm_activity activity)
{
    static const char *const names[] = {"put",    "get",  "acc",     "rmw",     "lock",
                                        "unlock", "wait", "fence",   "barrier", "broadcast",
                                        "reduce", "send", "receive", "malloc",  "free"};
    _Static_assert(LARM_COUNT_OF(names) == LARM_ACTIVITY_COUNT, "every activity has a name");

    return names[activity];
}

/* The text after word and a dot, or NULL if name does not start with them. */
static const char *after(const char *name, const char *word)
{
    const size_t length = strlen(word);

    return name && strncmp(name, word, length) == 0 && name[length] == '.' ? name + length + 1
                                                                           : NULL;
}

static bool read_measure(_Atomic uint64_t *tally, const char *name, uint64_t *value)
{
    static const char *const names[MEASURES] = {"calls", "bytes", "nanoseconds"};

    for (size_t measure = 0; measure < MEASURES; measure++) {
        if (strcmp(name, names[measure]) == 0) {
            *value = load(&tally[measure]);
            return true;
        }
    }
    return false;
}

bool larm_profile_read(const char *name, uint64_t *value)
{
    if (!profile)
        return false;
    for (enum larm_path path = 0; path < LARM_PATH_COUNT; path++) {
        const char *rest = after(name, larm_path_name(path));

        for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++) {
            const char *measure = after(rest, larm_activity_name(activity));

            if (measure)
                return read_measure(profile->tallies[activity][path], measure, value);
        }
    }
    return false;
}
