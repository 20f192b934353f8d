/*
 * The counts that handles name. A handle may collect operations of several origins, so a rank has
 * one table, which needs no lock of its own. Each origin counts its part of a slot under its lock.
 * A slot is freed as its last part falls to zero, so nothing points at a handle.
 */
#ifndef LARM_REMOTE_ORIGIN_HANDLE_H
#define LARM_REMOTE_ORIGIN_HANDLE_H

#include <stdatomic.h>

#include "remote/transfer.h"

/* Each is twice as long as the one before, and never moves. */
#define LARM_HANDLE_CHUNKS 28

struct larm_handle_part {
    uint64_t pending;
    uint64_t timed_until; /* for the profile; 0 unless a wait for it is being timed */
    uint64_t share;       /* of that wait so far, for each pending operation */
};

struct larm_handle_slot {
    _Atomic uint64_t state; /* the generation, above a bit for each origin whose part is pending */
    _Atomic uint32_t next_free;
    uint32_t number;
    uint32_t uses;
    struct larm_handle_part parts[]; /* by origin */
};

/* All zeroes but for origins is an empty table. */
struct larm_handles {
    size_t origins;
    char *_Atomic chunks[LARM_HANDLE_CHUNKS];
    _Atomic uint32_t made;
    _Atomic uint64_t first_free; /* a number, below a count of changes that tells reuses apart */
};

/* The set of origins at which it is pending. If that is empty, the caller sees what they brought.
 */
uint32_t larm_handle_origins(const struct larm_handles *handles, struct larm_handle handle);

/* The caller of these holds that origin's lock. */

/* Counts one more operation on the handle, which is replaced if complete. */
struct larm_handle_slot *larm_handle_add(struct larm_handles *handles, size_t origin,
                                         struct larm_handle *handle);
void larm_handle_finish_one(struct larm_handles *handles, size_t origin,
                            struct larm_handle_slot *slot);
/* Times a wait for its part, whose every moment the operations that are pending share equally. */
void larm_handle_time_wait(struct larm_handles *handles, size_t origin, struct larm_handle handle,
                           uint64_t now);
/* The share of one that is about to finish. */
uint64_t larm_handle_take_share(struct larm_handle_part *part, uint64_t now);

void larm_handles_clear(struct larm_handles *handles);

#endif
