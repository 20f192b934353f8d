/*
 * The counts that handles name. A slot is freed as its count falls to zero, so nothing points at a
 * handle. Guarded by the origin's lock.
 */
#ifndef LARM_REMOTE_ORIGIN_HANDLE_H
#define LARM_REMOTE_ORIGIN_HANDLE_H

#include "remote/transfer.h"

struct larm_handle_slot {
    uint32_t uses;
    uint32_t generation;
    uint32_t pending;
    uint32_t next_free;
};

/* All zeroes is an empty table. */
struct larm_handles {
    struct larm_handle_slot *slots;
    uint32_t capacity;
    uint32_t first_free;
};

static inline bool larm_handle_is_pending(const struct larm_handles *handles,
                                          struct larm_handle handle)
{
    return handle.slot < handles->capacity &&
           handles->slots[handle.slot].generation == handle.generation &&
           handles->slots[handle.slot].pending > 0;
}

/* Counts one more operation on the handle, which is replaced if complete. Returns its slot. */
uint32_t larm_handle_add(struct larm_handles *handles, struct larm_handle *handle);
void larm_handle_finish_one(struct larm_handles *handles, uint32_t slot);
void larm_handles_clear(struct larm_handles *handles);

#endif
