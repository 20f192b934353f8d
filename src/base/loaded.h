/* The files that the dynamic linker has loaded: the program and its shared libraries. */
#ifndef LARM_BASE_LOADED_H
#define LARM_BASE_LOADED_H

#include "base/util.h"

/* The name of the one that holds this code. */
const char *larm_own_file(void);

/*
 * Whether any exports symbol; if so, stores its name in file. Unlike dlsym this sees those opened
 * with RTLD_LOCAL, and unlike dlopen it runs no constructor out of turn.
 */
bool larm_find_definition(const char *symbol, char *file, size_t capacity);

#endif
