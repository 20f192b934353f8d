/* Text for a terminal. */
#ifndef LARM_TOOLS_INFO_TEXT_H
#define LARM_TOOLS_INFO_TEXT_H

#include "base/util.h"

/* Prints a paragraph, broken at spaces to fit the screen. */
void print_wrapped(int indent, const char *format, ...) LARM_PRINTF(2, 3);

/* The ending of a noun for that many. */
static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

static inline const char *outcome_word(bool has_failed, bool covers_all_nodes)
{
    return has_failed ? "FAILED" : covers_all_nodes ? "verified" : "INCOMPLETE";
}

#endif
