/* The ABI that the core serves, and how it keeps a handle. Not for front ends. */
#ifndef LARM_CORE_ABI_H
#define LARM_CORE_ABI_H

#include "core/core.h"

/* Set as the library starts. */
extern LARM_HIDDEN struct larm_abi larm_served_abi;

static inline struct larm_handle larm_load_handle(const void *place)
{
    struct larm_handle handle;
    uint32_t word;

    if (larm_served_abi.has_short_handles) {
        memcpy(&word, place, sizeof word);
        return larm_handle_widen(word);
    }
    memcpy(&handle, place, sizeof handle);
    return handle;
}

static inline void larm_store_handle(void *place, struct larm_handle handle)
{
    const uint32_t word = larm_handle_shorten(handle);

    if (larm_served_abi.has_short_handles)
        memcpy(place, &word, sizeof word);
    else
        memcpy(place, &handle, sizeof handle);
}

/*
 * For a handle that is complete. Programs never reset a short one, which would keep it off the
 * shortcuts, and would soon name a later count.
 */
static inline void larm_retire_handle(void *place)
{
    if (larm_served_abi.has_short_handles)
        larm_store_handle(place, (struct larm_handle){0});
}

#endif
