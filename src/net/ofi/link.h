/* A link's life, its share of the pool, and the posting of its work. */
#ifndef LARM_NET_OFI_LINK_H
#define LARM_NET_OFI_LINK_H

#include "net/ofi/state.h"

/* Resolves the peer's name, unless that is NULL. */
struct larm_ofi_link *larm_ofi_link_create(struct larm_ofi_endpoint *endpoint, uint64_t token,
                                           int rank, const struct larm_ofi_name *name);
/* Its closed event follows at the end of the next progress. Only the first failure counts. */
void larm_ofi_link_fail(struct larm_ofi_link *link, const char *format, ...) LARM_PRINTF(2, 3);
/* For the positive error of a call or a completion. If the fault is local, it ends the job. */
void larm_ofi_link_report(struct larm_ofi_link *link, enum larm_ofi_task task, int error,
                          const char *detail);

/* Work with room for so many bytes at its data, or NULL if the link has had its share for now. */
struct larm_ofi_work *larm_ofi_link_take(struct larm_ofi_link *link, enum larm_ofi_task task,
                                         size_t bytes);
void larm_ofi_work_release(struct larm_ofi_work *work);
/* Moves the work's data to its own small space, if it fits, and gives its buffer back. */
void larm_ofi_work_shrink(struct larm_ofi_work *work);

/* Fills the header at the start of a message, and so returns the credits that are owed. */
void larm_ofi_work_stamp(struct larm_ofi_work *work, enum larm_ofi_kind kind);
/* Posts the work, now or after what its link has queued. */
void larm_ofi_work_start(struct larm_ofi_work *work);
/* Releases work that was posted, and has ended. */
void larm_ofi_work_retire(struct larm_ofi_work *work);

void larm_ofi_link_owe(struct larm_ofi_link *link, enum larm_ofi_errand errand);
/* Goes on with its queue and its errands. True if it got any further. */
bool larm_ofi_link_attend(struct larm_ofi_link *link);

#endif
