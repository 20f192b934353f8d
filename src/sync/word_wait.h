/* Waits until a word of the caller's own, which others update, meets a condition. */
#ifndef LARM_SYNC_WORD_WAIT_H
#define LARM_SYNC_WORD_WAIT_H

#include "access/access.h"

/* The values are those of ARMCIX_CMP_*. */
enum larm_comparison {
    LARM_EQUAL,
    LARM_UNEQUAL,
    LARM_LESS,
    LARM_AT_MOST,
    LARM_GREATER,
    LARM_AT_LEAST,
    LARM_COMPARISON_COUNT
};

struct larm_condition {
    const void *word; /* signed, aligned, and in the caller's own block */
    size_t width;
    enum larm_comparison comparison;
    int64_t value;
};

/* Returns the word's value that met the condition. */
int64_t larm_word_await(const struct larm_access *access, const struct larm_condition *condition);

#endif
