/* Shared by the files that call PMIx. */
#ifndef LARM_BOOT_PMIX_CALLS_H
#define LARM_BOOT_PMIX_CALLS_H

#include <pmix.h>

#include "boot/launcher.h"

/* Between these, the loss of the launcher ends the process. */
struct larm_place larm_pmix_join(const void *comm);
void larm_pmix_leave(void);

/* Fatal unless status is PMIX_SUCCESS. */
void larm_pmix_check(const char *call, pmix_status_t status);

/* Never waits for another rank. The caller frees the value, and first whatever it points to. */
pmix_status_t larm_pmix_get(pmix_rank_t rank, const char *key, pmix_data_type_t type,
                            pmix_value_t **value);

/*
 * Waits for all ranks, and collects what they have committed. It fails if a rank ends in it, but
 * PMIx does not say which. So the caller judges by whose data has come: if all has, the fence has
 * served its purpose, and the next wait finds out who is gone.
 */
void larm_pmix_fence(void);

#endif
