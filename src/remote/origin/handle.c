#include "remote/origin/handle.h"

#include <stdlib.h>

#include "base/assert.h"
#include "base/system.h"

#define FIRST_CAPACITY 32

static void grow(struct larm_handles *handles)
{
    const uint32_t old = handles->capacity;
    const uint32_t capacity = old == 0 ? FIRST_CAPACITY : 2 * old;

    handles->slots = larm_realloc(handles->slots, capacity, sizeof *handles->slots);
    for (uint32_t slot = old; slot < capacity; slot++)
        handles->slots[slot] =
            (struct larm_handle_slot){.next_free = slot + 1 < capacity ? slot + 1 : 0};
    handles->capacity = capacity;
    handles->first_free = old == 0 ? 1 : old;
}

uint32_t larm_handle_add(struct larm_handles *handles, struct larm_handle *handle)
{
    if (!larm_handle_is_pending(handles, *handle)) {
        if (handles->first_free == 0)
            grow(handles);
        struct larm_handle_slot *slot = &handles->slots[handles->first_free];

        slot->generation = ++slot->uses;
        if (handle->generation >= LARM_SHORT_HANDLE_MARK)
            slot->generation |= LARM_SHORT_HANDLE_MARK;
        *handle = (struct larm_handle){handles->first_free, slot->generation};
        handles->first_free = slot->next_free;
    }
    handles->slots[handle->slot].pending++;
    return handle->slot;
}

void larm_handle_finish_one(struct larm_handles *handles, uint32_t slot)
{
    LARM_ASSERT(handles->slots[slot].pending > 0);
    if (--handles->slots[slot].pending > 0)
        return;
    handles->slots[slot].next_free = handles->first_free;
    handles->first_free = slot;
}

void larm_handle_time_wait(struct larm_handles *handles, struct larm_handle handle, uint64_t now)
{
    if (larm_handle_is_pending(handles, handle) && handles->slots[handle.slot].timed_until == 0) {
        handles->slots[handle.slot].timed_until = now;
        handles->slots[handle.slot].share = 0;
    }
}

uint64_t larm_handle_take_share(struct larm_handle_slot *slot, uint64_t now)
{
    slot->share += (now - slot->timed_until) / slot->pending;
    slot->timed_until = slot->pending > 1 ? now : 0;
    return slot->share;
}

void larm_handles_clear(struct larm_handles *handles)
{
    free(handles->slots);
    *handles = (struct larm_handles){0};
}
