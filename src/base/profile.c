#include "base/profile.h"

#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include "base/settings.h"
#include "base/system.h"

bool larm_profiling;
static struct larm_profile *profile;
static struct larm_usage usage_before;
static atomic_flag is_closing;
static _Thread_local bool has_waited;

static uint64_t nanoseconds_in(struct timeval time)
{
    return (uint64_t)time.tv_sec * LARM_SECOND + (uint64_t)time.tv_usec * LARM_MICROSECOND;
}

/* The second number in that file. 0 where the kernel does not count it. */
static uint64_t time_queued(void)
{
    char text[80];
    const char *space =
        larm_read_text("/proc/self/schedstat", text, sizeof text) ? strchr(text, ' ') : NULL;

    return space ? strtoull(space, NULL, 10) : 0;
}

static struct larm_usage usage_so_far(void)
{
    struct rusage usage;

    if (getrusage(RUSAGE_SELF, &usage) != 0)
        larm_fatal_errno("getrusage");
    return (struct larm_usage){.processor =
                                   nanoseconds_in(usage.ru_utime) + nanoseconds_in(usage.ru_stime),
                               .queued = time_queued(),
                               .switches = (uint64_t)usage.ru_nivcsw};
}

bool larm_profile_is_wanted(void)
{
    return larm_settings.stats || larm_settings.profile[0] != '\0';
}

void larm_profile_start(struct larm_profile *storage)
{
    profile = storage;
    atomic_flag_clear(&is_closing);
    atomic_store(&profile->start, larm_now());
    usage_before = usage_so_far();
    larm_profiling = true;
}

void larm_profile_close(uint64_t peak_heap)
{
    if (atomic_flag_test_and_set(&is_closing))
        return;
    const struct larm_usage usage = usage_so_far();

    profile->usage = (struct larm_usage){usage.processor - usage_before.processor,
                                         usage.queued - larm_min(usage.queued, usage_before.queued),
                                         usage.switches - usage_before.switches, peak_heap};
    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        profile->counters[counter] = larm_counter_value(counter);
    /* Whoever sees this must see those. */
    atomic_store(&profile->is_closed, true);
}

void larm_profile_stop(void)
{
    larm_profiling = false;
    profile = NULL;
}

/* Of calls that overlap, the first is the one under way. Relaxed: it is only a number. */
uint64_t larm_profile_enter(void)
{
    const uint64_t now = larm_now();

    has_waited = false;
    if (atomic_load_explicit(&profile->call_start, memory_order_relaxed) == 0)
        atomic_store_explicit(&profile->call_start, now, memory_order_relaxed);
    return now;
}

void larm_profile_note_wait(void)
{
    has_waited = true;
}

bool larm_profile_leave(uint64_t start)
{
    if (atomic_load_explicit(&profile->call_start, memory_order_relaxed) == start)
        atomic_store_explicit(&profile->call_start, 0, memory_order_relaxed);
    return has_waited;
}

static void add(_Atomic uint64_t *count, uint64_t amount)
{
    if (amount > 0)
        atomic_fetch_add_explicit(count, amount, memory_order_relaxed);
}

static void add_tally(struct larm_live_tally *sum, struct larm_tally tally)
{
    add(&sum->calls, tally.calls);
    add(&sum->bytes, tally.bytes);
    add(&sum->nanoseconds, tally.nanoseconds);
}

struct larm_tally larm_tally_load(const struct larm_live_tally *tally)
{
    return (struct larm_tally){atomic_load_explicit(&tally->calls, memory_order_relaxed),
                               atomic_load_explicit(&tally->bytes, memory_order_relaxed),
                               atomic_load_explicit(&tally->nanoseconds, memory_order_relaxed)};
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

bool larm_activity_waits(enum larm_activity activity)
{
    return activity >= LARM_SIZED_ACTIVITIES && activity != LARM_ACTIVITY_UNLOCK &&
           activity != LARM_ACTIVITY_SEND;
}

/* How long a lock or a message takes is up to the program, and says nothing of the way there. */
static void record_target(const struct larm_profiled_call *call, struct larm_tally tally)
{
    const enum larm_activity activity = call->activity;
    struct larm_live_tally *uses = profile->uses[call->bin];
    struct larm_live_tally *way = &uses[call->path == LARM_PATH_SHM ? LARM_USE_NEAR : LARM_USE_FAR];

    /* A receive is its sender's traffic, and fences and waits are none. */
    if (activity <= LARM_ACTIVITY_UNLOCK || activity == LARM_ACTIVITY_SEND)
        add_tally(&profile->traffic[call->bin], (struct larm_tally){1, tally.bytes, 0});
    if (activity <= LARM_ACTIVITY_RMW)
        add_tally(way, tally);
    if (activity == LARM_ACTIVITY_RMW || activity == LARM_ACTIVITY_LOCK)
        add_tally(&uses[LARM_USE_ATOMIC], tally);
}

void larm_profile_record_share(int bin, uint64_t nanoseconds)
{
    add(&profile->uses[bin][LARM_USE_FAR].nanoseconds, nanoseconds);
}

void larm_profile_record(const struct larm_profiled_call *call)
{
    const struct larm_tally tally = {1, call->bytes, call->nanoseconds};

    add_tally(&profile->tallies[call->activity][call->path], tally);
    if (call->activity < LARM_SIZED_ACTIVITIES)
        add(&profile->sizes[call->activity][size_class_of(call->bytes)], 1);
    if (call->has_waited || larm_activity_waits(call->activity))
        add(&profile->waiting, call->nanoseconds);
    if (call->bin != LARM_NO_BIN)
        record_target(call, tally);
}

const char *larm_path_name(enum larm_path path)
{
    static const char *const names[LARM_PATH_COUNT] = {"shm", "verbs", "tcp", "ofi"};

    return names[path];
}

const char *larm_activity_name(enum larm_activity activity)
{
    static const char *const names[] = {
        "put",     "get",       "acc",    "rmw",  "lock",    "unlock", "wait", "fence",
        "barrier", "broadcast", "reduce", "send", "receive", "malloc", "free", "gather"};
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

static bool read_measure(struct larm_tally tally, const char *name, uint64_t *value)
{
    static const char *const names[] = {"calls", "bytes", "nanoseconds"};
    const uint64_t values[] = {tally.calls, tally.bytes, tally.nanoseconds};

    for (size_t measure = 0; measure < LARM_COUNT_OF(names); measure++) {
        if (strcmp(name, names[measure]) == 0) {
            *value = values[measure];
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
                return read_measure(larm_tally_load(&profile->tallies[activity][path]), measure,
                                    value);
        }
    }
    return false;
}
