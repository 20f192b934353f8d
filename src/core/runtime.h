/* Starts and stops all the layers, and joins them where a lower one must call a higher. */
#ifndef LARM_CORE_RUNTIME_H
#define LARM_CORE_RUNTIME_H

#include "base/util.h"

/* The objects of the process's rank, while the library runs. */
struct larm_runtime {
    struct larm_messenger *messenger;
    struct larm_notifier *notifier;
    struct larm_completions *completions;
};

extern LARM_HIDDEN struct larm_runtime larm_runtime;

/* Collective. comm is as for larm_boot_start, and is_threaded as for larm_network_start. */
void larm_runtime_start(const void *comm, bool is_threaded);

/* Completes the caller's operations and meets every other rank; then stop may follow. */
void larm_runtime_quiesce(const char *call);
void larm_runtime_stop(void);

/* Lets a fatal error reach the launcher before the library has ever run. */
void larm_runtime_prepare_to_abort(void);

#endif
