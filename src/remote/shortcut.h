/* The quickest way to another node, inlined into its caller. */
#ifndef LARM_REMOTE_SHORTCUT_H
#define LARM_REMOTE_SHORTCUT_H

#include "remote/origins.h"
#include "remote/remote.h"

/*
 * Puts 8 bytes, or with a plain scale accumulates them, if they continue a burst. target is any
 * rank, and dst any address: unless both are right it does nothing, and returns false.
 */
LARM_INLINE bool larm_remote_append_word(const struct larm_remote *remote, const void *src,
                                         void *dst, int target, const struct larm_scale *scale)
{
    uint64_t word;

    memcpy(&word, src, sizeof word);
    return larm_append_word(&larm_progress_to(remote->origins, target)->origin->appender, target,
                            dst, word, scale);
}

#endif
