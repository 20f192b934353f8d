#include "remote/origin/handle.h"

#include <stdlib.h>

#include "base/assert.h"
#include "base/system.h"

#define FIRST_CHUNK_SHIFT 5

struct place {
    size_t chunk;
    size_t index;
};

static size_t slots_in(size_t chunk)
{
    return (size_t)1 << (chunk + FIRST_CHUNK_SHIFT);
}

static struct place place_of(uint32_t number)
{
    const uint64_t shifted = number + slots_in(0);
    const size_t chunk = (size_t)(63 - FIRST_CHUNK_SHIFT - __builtin_clzll(shifted));

    return (struct place){chunk, shifted - slots_in(chunk)};
}

static size_t slot_bytes(const struct larm_handles *handles)
{
    return sizeof(struct larm_handle_slot) + handles->origins * sizeof(struct larm_handle_part);
}

/* NULL if the table has not grown so far. */
static struct larm_handle_slot *find(const struct larm_handles *handles, uint32_t number)
{
    const struct place place = place_of(number);
    /* Acquire: we must see the zeroes with which another thread made it. */
    char *chunk = atomic_load_explicit(&handles->chunks[place.chunk], memory_order_acquire);

    return chunk ? (void *)(chunk + place.index * slot_bytes(handles)) : NULL;
}

static uint64_t join(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static uint32_t origins_in(uint64_t state, struct larm_handle handle)
{
    return state >> 32 == handle.generation ? (uint32_t)state : 0;
}

/* Acquire: who finds it complete, or in new use, must see the data that its operations brought. */
static uint64_t state_of(const struct larm_handle_slot *slot)
{
    return slot ? atomic_load_explicit(&slot->state, memory_order_acquire) : 0;
}

uint32_t larm_handle_origins(const struct larm_handles *handles, struct larm_handle handle)
{
    return origins_in(state_of(find(handles, handle.slot)), handle);
}

static LARM_NOINLINE struct larm_handle_slot *make_slot(struct larm_handles *handles)
{
    /* Relaxed: it only gives each caller another number. */
    const uint32_t number = 1 + atomic_fetch_add_explicit(&handles->made, 1, memory_order_relaxed);
    const size_t chunk = place_of(number).chunk;

    if (!find(handles, number)) {
        char *fresh = larm_calloc(slots_in(chunk), slot_bytes(handles));
        char *none = NULL;

        /* Release for find, which also serves the loser. */
        if (!atomic_compare_exchange_strong_explicit(&handles->chunks[chunk], &none, fresh,
                                                     memory_order_release, memory_order_relaxed))
            free(fresh);
    }
    struct larm_handle_slot *slot = find(handles, number);

    slot->number = number;
    return slot;
}

static uint64_t successor(uint64_t first_free, uint32_t number)
{
    return join((uint32_t)(first_free >> 32) + 1, number);
}

static struct larm_handle_slot *take_slot(struct larm_handles *handles)
{
    /* Acquire, here and below: we must see the slot as the thread that gave it back left it. */
    uint64_t first = atomic_load_explicit(&handles->first_free, memory_order_acquire);

    while ((uint32_t)first != 0) {
        struct larm_handle_slot *slot = find(handles, (uint32_t)first);
        /* Relaxed: if another thread has taken the slot meanwhile, the exchange fails. */
        const uint32_t next = atomic_load_explicit(&slot->next_free, memory_order_relaxed);

        if (atomic_compare_exchange_weak_explicit(&handles->first_free, &first,
                                                  successor(first, next), memory_order_acquire,
                                                  memory_order_acquire))
            return slot;
    }
    return make_slot(handles);
}

static void give_slot(struct larm_handles *handles, struct larm_handle_slot *slot)
{
    uint64_t first = atomic_load_explicit(&handles->first_free, memory_order_relaxed);

    /* Release, for take_slot. */
    do
        atomic_store_explicit(&slot->next_free, (uint32_t)first, memory_order_relaxed);
    while (!atomic_compare_exchange_weak_explicit(&handles->first_free, &first,
                                                  successor(first, slot->number),
                                                  memory_order_release, memory_order_relaxed));
}

static struct larm_handle_slot *replace(struct larm_handles *handles, uint32_t origin_bit,
                                        struct larm_handle *handle)
{
    struct larm_handle_slot *slot = take_slot(handles);
    const uint32_t mark = handle->generation >= LARM_SHORT_HANDLE_MARK ? LARM_SHORT_HANDLE_MARK : 0;

    *handle = (struct larm_handle){slot->number, ++slot->uses | mark};
    /* Release: it passes on what the slot's last use brought to holders of that stale handle. */
    atomic_store_explicit(&slot->state, join(handle->generation, origin_bit), memory_order_release);
    return slot;
}

/* False if it is complete. Only the caller can clear its own bit, but others may clear theirs. */
static bool take_part(struct larm_handle_slot *slot, uint32_t origin_bit, struct larm_handle handle)
{
    for (uint64_t state = state_of(slot); origins_in(state, handle) != 0;)
        /* Acquire, as state_of. */
        if (state & origin_bit ||
            atomic_compare_exchange_weak_explicit(&slot->state, &state, state | origin_bit,
                                                  memory_order_acquire, memory_order_acquire))
            return true;
    return false;
}

struct larm_handle_slot *larm_handle_add(struct larm_handles *handles, size_t origin,
                                         struct larm_handle *handle)
{
    struct larm_handle_slot *slot = find(handles, handle->slot);

    if (!take_part(slot, 1U << origin, *handle))
        slot = replace(handles, 1U << origin, handle);
    slot->parts[origin].pending++;
    return slot;
}

void larm_handle_finish_one(struct larm_handles *handles, size_t origin,
                            struct larm_handle_slot *slot)
{
    const uint64_t bit = UINT64_C(1) << origin;

    LARM_ASSERT(slot->parts[origin].pending > 0);
    if (--slot->parts[origin].pending > 0)
        return;
    /* Release for state_of, and acquire so that the last origin passes on what all have done. */
    if ((uint32_t)atomic_fetch_sub_explicit(&slot->state, bit, memory_order_acq_rel) == bit)
        give_slot(handles, slot);
}

void larm_handle_time_wait(struct larm_handles *handles, size_t origin, struct larm_handle handle,
                           uint64_t now)
{
    if (!(larm_handle_origins(handles, handle) >> origin & 1))
        return;
    struct larm_handle_part *part = &find(handles, handle.slot)->parts[origin];

    if (part->timed_until == 0) {
        part->timed_until = now;
        part->share = 0;
    }
}

uint64_t larm_handle_take_share(struct larm_handle_part *part, uint64_t now)
{
    part->share += (now - part->timed_until) / part->pending;
    part->timed_until = part->pending > 1 ? now : 0;
    return part->share;
}

void larm_handles_clear(struct larm_handles *handles)
{
    for (size_t chunk = 0; chunk < LARM_HANDLE_CHUNKS; chunk++)
        free(handles->chunks[chunk]);
    *handles = (struct larm_handles){0};
}
