#include "sync/mutex_set.h"

#include <stdio.h>
#include <stdlib.h>

#include "access/access.h"
#include "base/log.h"
#include "base/map.h"
#include "base/system.h"
#include "node/mutex.h"
#include "sync/allocation.h"
#include "sync/collective.h"

#define HOLDER_POLL (500 * LARM_MILLISECOND)

struct larm_mutex_set {
    struct larm_team *team; /* its own, since the set may outlive the group */
    void **blocks;          /* by index in the team */
    int32_t *counts;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct larm_map live_sets;
static struct larm_map far_holds; /* by hold_key: the thread that took it */

static void free_set(struct larm_mutex_set *set)
{
    larm_team_destroy(set->team);
    free(set->blocks);
    free(set->counts);
    free(set);
}

struct larm_mutex_set *larm_mutex_set_create(const char *call, struct larm_team *team, int count)
{
    const size_t members = (size_t)team->members->size;
    const size_t bytes = (size_t)count * sizeof(struct larm_mutex);
    const struct larm_collective collective = {call, team, LARM_FOR_MUTEXES};
    struct larm_mutex_set *set = larm_malloc(sizeof *set);

    set->blocks = larm_calloc(members, sizeof *set->blocks);
    set->counts = larm_calloc(members, sizeof *set->counts);
    set->counts[team->index] = count;
    larm_allgather(&collective, set->counts, members * sizeof *set->counts);
    set->team =
        larm_team_form(team->messenger, team->members, larm_mix(~team->context, team->sequence));
    if (!larm_allocate(call, team, bytes, set->blocks)) {
        free_set(set);
        return NULL;
    }
    for (size_t i = 0; i < bytes / sizeof(struct larm_mutex); i++)
        larm_mutex_init((struct larm_mutex *)set->blocks[team->index] + i);
    larm_barrier(&collective);
    larm_lock(&lock);
    larm_map_insert(&live_sets, (uintptr_t)set)->pointer = set;
    larm_unlock(&lock);
    return set;
}

/* A mutex's address has 47 bits, of which the lowest 6 are zero. */
static uint64_t hold_key(const struct larm_mutex *mutex, int owner)
{
    return (uintptr_t)mutex / sizeof *mutex << LARM_OWNER_BITS | (uint64_t)owner;
}

/* A later set may lie at the same addresses. */
static void forget_holds_locked(const struct larm_mutex_set *set)
{
    const struct larm_members *members = set->team->members;

    for (int i = 0; far_holds.count > 0 && i < members->size; i++) {
        for (int index = 0; index < set->counts[i]; index++) {
            struct larm_map_entry *hold =
                larm_map_find(&far_holds, hold_key((struct larm_mutex *)set->blocks[i] + index,
                                                   members->ranks[i]));

            if (hold)
                larm_map_remove(&far_holds, hold);
        }
    }
}

void larm_mutex_set_destroy(const char *call, struct larm_mutex_set *set)
{
    larm_deallocate(call, set->team, set->blocks[set->team->index], false);
    larm_lock(&lock);
    larm_map_remove(&live_sets, larm_map_find(&live_sets, (uintptr_t)set));
    forget_holds_locked(set);
    larm_unlock(&lock);
    free_set(set);
}

bool larm_mutex_set_is_live(const struct larm_mutex_set *set)
{
    larm_lock(&lock);
    const bool live = larm_map_find(&live_sets, (uintptr_t)set) != NULL;

    larm_unlock(&lock);
    return live;
}

void larm_mutex_sets_stop(void)
{
    for (size_t i = 0; i < live_sets.capacity; i++)
        if (live_sets.entries[i].key != 0)
            free_set(live_sets.entries[i].pointer);
    larm_map_clear(&live_sets);
    larm_map_clear(&far_holds);
}

static struct larm_mutex *find(const char *call, const struct larm_mutex_set *set, int index,
                               int owner)
{
    const int member = larm_members_index(set->team->members, owner);

    if (member == LARM_NOT_A_MEMBER)
        larm_fatal(call, "proc is %d, but must be a member of the group that made the set", owner);
    if (index < 0 || index >= set->counts[member])
        larm_fatal(call, "mutex is %d, but must be from 0 to %d: rank %d created %d", index,
                   set->counts[member] - 1, owner, set->counts[member]);
    return (struct larm_mutex *)set->blocks[member] + index;
}

static bool is_in_a_set_locked(int owner, uint64_t address)
{
    for (size_t i = 0; i < live_sets.capacity; i++) {
        if (live_sets.entries[i].key == 0)
            continue;
        const struct larm_mutex_set *set = live_sets.entries[i].pointer;
        const int member = larm_members_index(set->team->members, owner);

        if (member != LARM_NOT_A_MEMBER &&
            address - (uintptr_t)set->blocks[member] <
                (size_t)set->counts[member] * sizeof(struct larm_mutex))
            return address % sizeof(struct larm_mutex) == 0;
    }
    return false;
}

bool larm_mutex_set_holds(int owner, uint64_t address)
{
    const struct larm_mutex *mutex = (const struct larm_mutex *)(uintptr_t)address;

    larm_lock(&lock);
    const bool holds = is_in_a_set_locked(owner, address) &&
                       (larm_is_near(&larm_topology, owner)
                            ? larm_mutex_is_held_by(mutex, larm_topology.rank)
                            : larm_map_find(&far_holds, hold_key(mutex, owner)) != NULL);

    larm_unlock(&lock);
    return holds;
}

struct lock_vigil {
    struct larm_vigil vigil;
    struct larm_label label;
    uint64_t next_poll; /* in time waited */
    int last_holder;
    int index;
    char what[80];
};

static int find_holder(const struct larm_label *label)
{
    const struct larm_word_update read = {LARM_FETCH_ADD, sizeof(uint32_t), 0, 0};
    struct larm_mutex *mutex = (struct larm_mutex *)(uintptr_t)label->context;

    return larm_mutex_holder((uint32_t)larm_access_word(&larm_access, label->call, "mutex",
                                                        label->tag, (void *)&mutex->state, read));
}

static void note_holder(struct lock_vigil *v, int holder)
{
    const int owner = v->label.tag;

    v->last_holder = holder;
    if (holder >= 0)
        snprintf(v->what, sizeof v->what, "mutex %d of rank %d, which is held by rank %d", v->index,
                 owner, holder);
    else
        snprintf(v->what, sizeof v->what, "mutex %d of rank %d, which is changing hands", v->index,
                 owner);
}

/* A mutex that changes hands is only busy, and its holders are not troubled. */
static bool look_at_holder(struct larm_wait_watch *watch, struct larm_wait *wait)
{
    struct lock_vigil *v = LARM_CONTAINER_OF(watch, struct lock_vigil, vigil.watch);

    if (wait->waited >= v->next_poll || larm_wait_is_stalled(wait)) {
        larm_wait_suspend(wait);
        const int holder = find_holder(&v->label);

        v->vigil.peer = holder >= 0 && holder == v->last_holder ? holder : LARM_UNKNOWN_PEER;
        note_holder(v, holder);
        v->next_poll = wait->waited + larm_max(wait->waited / 4, HOLDER_POLL);
    }
    if (v->what[0] != '\0') {
        wait->what = v->what;
        wait->peer = LARM_NO_PEER;
    }
    /* It may be on its way to us, or another thread of ours may have released it and ended. */
    if (v->vigil.peer == larm_topology.rank &&
        !larm_mutex_set_holds(v->label.tag, v->label.context))
        v->vigil.peer = LARM_UNKNOWN_PEER;
    return larm_vigil_look(watch, wait);
}

static LARM_NOINLINE bool acquire(const char *call, const struct larm_mutex_set *set,
                                  struct larm_mutex *mutex, int index, int owner, bool may_wait)
{
    struct lock_vigil v;

    v.label = (struct larm_label){
        .call = call, .context = (uintptr_t)mutex, .tag = owner, .purpose = LARM_FOR_LOCK};
    v.next_poll = HOLDER_POLL;
    v.last_holder = LARM_NO_PEER;
    v.index = index;
    v.what[0] = '\0';
    larm_vigil_begin(&v.vigil, set->team->messenger, &v.label, LARM_UNKNOWN_PEER);
    v.vigil.watch.look = look_at_holder;
    const bool acquired = larm_access_lock(&larm_access, owner, mutex, may_wait, &v.vigil.watch);

    larm_vigil_end(&v.vigil);
    return acquired;
}

static _Noreturn void reject_relock(const char *call, int index, int owner)
{
    larm_fatal(call,
               "mutex %d of rank %d is already held by this thread, which would wait for "
               "ever; unlock it first",
               index, owner);
}

static bool lock_near(const char *call, const struct larm_mutex_set *set, struct larm_mutex *mutex,
                      int index, int owner, bool may_wait)
{
    if (!larm_mutex_try(&larm_node, mutex)) {
        /* Relaxed: it equals our own thread only if we stored it and have not released since. */
        if (may_wait && larm_mutex_is_held_by(mutex, larm_topology.rank) &&
            atomic_load_explicit(&mutex->thread, memory_order_relaxed) == pthread_self())
            reject_relock(call, index, owner);
        if (!acquire(call, set, mutex, index, owner, may_wait))
            return false;
    }
    atomic_store_explicit(&mutex->thread, pthread_self(), memory_order_relaxed);
    return true;
}

static bool lock_far(const char *call, const struct larm_mutex_set *set, struct larm_mutex *mutex,
                     int index, int owner, bool may_wait)
{
    larm_lock(&lock);
    const struct larm_map_entry *hold = larm_map_find(&far_holds, hold_key(mutex, owner));
    const bool is_ours = hold && hold->number == pthread_self();

    larm_unlock(&lock);
    if (is_ours && may_wait)
        reject_relock(call, index, owner);
    if (!acquire(call, set, mutex, index, owner, may_wait))
        return false;
    larm_lock(&lock);
    larm_map_insert(&far_holds, hold_key(mutex, owner))->number = pthread_self();
    larm_unlock(&lock);
    return true;
}

bool larm_mutex_set_lock(const char *call, const struct larm_mutex_set *set, int index, int owner,
                         bool may_wait)
{
    struct larm_mutex *mutex = find(call, set, index, owner);

    return (larm_is_near(&larm_topology, owner) ? lock_near : lock_far)(call, set, mutex, index,
                                                                        owner, may_wait);
}

static bool unlock_near(struct larm_mutex *mutex, int owner)
{
    if (!larm_mutex_is_held_by(mutex, larm_topology.rank))
        return false;
    atomic_store_explicit(&mutex->thread, 0, memory_order_relaxed);
    larm_access_unlock(&larm_access, owner, mutex);
    return true;
}

static bool unlock_far(struct larm_mutex *mutex, int owner)
{
    larm_lock(&lock);
    struct larm_map_entry *hold = larm_map_find(&far_holds, hold_key(mutex, owner));

    if (hold)
        larm_map_remove(&far_holds, hold);
    larm_unlock(&lock);
    if (!hold)
        return false;
    larm_access_unlock(&larm_access, owner, mutex);
    return true;
}

void larm_mutex_set_unlock(const char *call, const struct larm_mutex_set *set, int index, int owner)
{
    struct larm_mutex *mutex = find(call, set, index, owner);

    if (!(larm_is_near(&larm_topology, owner) ? unlock_near : unlock_far)(mutex, owner))
        larm_fatal(call, "mutex %d of rank %d is not held by this rank; lock it first", index,
                   owner);
}
