/*
 * What a handle holds: a slot in a table of counts, and that slot's generation. A slot is freed as
 * its count falls to zero, so nothing points at a handle, and any stale or unset one is complete.
 * The caller holds the origin's lock.
 */
#ifndef LARM_REMOTE_ORIGIN_HANDLE_H
#define LARM_REMOTE_ORIGIN_HANDLE_H

#include "base/util.h"

struct larm_handle {
    uint32_t slot; /* 0 names nothing */
    uint32_t generation;
};

bool larm_handle_is_pending(struct larm_handle handle);
/* Counts one more operation on the handle, which is replaced if complete. Returns its slot. */
uint32_t larm_handle_add(struct larm_handle *handle);
void larm_handle_finish_one(uint32_t slot);
void larm_handles_clear(void);

#endif
