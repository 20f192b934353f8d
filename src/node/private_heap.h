/* Private memory that the library owns, and so may keep registered. It outlives every job. */
#ifndef LARM_NODE_PRIVATE_HEAP_H
#define LARM_NODE_PRIVATE_HEAP_H

#include "node/arena.h"

extern LARM_HIDDEN struct larm_arena larm_private_arena;

#endif
