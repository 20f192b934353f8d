/*
 * Checks of the library's own invariants, made in builds configured with --enable-assertions. What
 * a program or a peer can get wrong is checked in every build, and never with these.
 */
#ifndef LARM_BASE_ASSERT_H
#define LARM_BASE_ASSERT_H

#include "base/log.h"

/* condition is compiled in every build, and so must have no side effect. */
#define LARM_ASSERT(condition)                                                                     \
    (LARM_ASSERTIONS && !(condition)                                                               \
         ? larm_fatal(__func__,                                                                    \
                      "%s:%d: assertion failed: %s; please report this to Longarm's maintainers",  \
                      __FILE__, __LINE__, #condition)                                              \
         : (void)0)

#endif
