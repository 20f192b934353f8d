#include "remote/origin/handle.h"

#include <stdlib.h>

#include "base/system.h"

struct slot {
    uint32_t generation;
    uint32_t pending;
    uint32_t next_free;
};

static struct slot *slots;
static uint32_t capacity;
static uint32_t first_free;

bool larm_handle_is_pending(struct larm_handle handle)
{
    return handle.slot < capacity && slots[handle.slot].generation == handle.generation &&
           slots[handle.slot].pending > 0;
}

static void grow(void)
{
    const uint32_t old = capacity;

    capacity = old == 0 ? 256 : 2 * old;
    slots = larm_realloc(slots, capacity, sizeof *slots);
    for (uint32_t slot = old; slot < capacity; slot++)
        slots[slot] = (struct slot){.next_free = slot + 1 < capacity ? slot + 1 : 0};
    first_free = old == 0 ? 1 : old;
}

uint32_t larm_handle_add(struct larm_handle *handle)
{
    if (!larm_handle_is_pending(*handle)) {
        if (first_free == 0)
            grow();
        *handle = (struct larm_handle){first_free, ++slots[first_free].generation};
        first_free = slots[first_free].next_free;
    }
    slots[handle->slot].pending++;
    return handle->slot;
}

void larm_handle_finish_one(uint32_t slot)
{
    if (--slots[slot].pending > 0)
        return;
    slots[slot].next_free = first_free;
    first_free = slot;
}

void larm_handles_clear(void)
{
    free(slots);
    slots = NULL;
    capacity = first_free = 0;
}
