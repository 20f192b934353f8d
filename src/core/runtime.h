/* Starts and stops all the layers, and joins them where a lower one must call a higher. */
#ifndef LARM_CORE_RUNTIME_H
#define LARM_CORE_RUNTIME_H

/* Collective. comm is as for larm_boot_start. */
void larm_runtime_start(const void *comm);

/* Completes the caller's operations and meets every other rank; then stop may follow. */
void larm_runtime_quiesce(const char *call);
void larm_runtime_stop(void);

/* Lets a fatal error reach the launcher before the library has ever run. */
void larm_runtime_prepare_to_abort(void);

#endif
