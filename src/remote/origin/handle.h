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
    uint64_t timed_until; /* for the profile; 0 unless a wait for it is being timed */
    uint64_t share;       /* of that wait so far, for each pending operation */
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
/* Times a wait for the handle, whose every moment the operations that are pending share equally. */
void larm_handle_time_wait(struct larm_handles *handles, struct larm_handle handle, uint64_t now);
/* The share of one that is about to finish. */
uint64_t larm_handle_take_share(struct larm_handle_slot *slot, uint64_t now);
void larm_handles_clear(struct larm_handles *handles);

#endif
