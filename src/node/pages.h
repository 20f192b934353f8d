/*
 * The pages behind this rank's chunks. They are taken by faults in their owner, so that they lie
 * near it and neighbours take theirs at the same time. They are huge wherever Linux allows, since
 * every rank of the node needs page tables for all the small pages that it touches.
 *
 * One thread at a time may commit or release.
 */
#ifndef LARM_NODE_PAGES_H
#define LARM_NODE_PAGES_H

#include "node/segment.h"

/* root is "" but in tests. */
void larm_pages_start(const char *root);
void larm_pages_stop(void);

/* A chunk has huge pages only between multiples of this, which is at least LARM_CHUNK_UNIT. */
size_t larm_pages_grain(void);
/* Tells Linux what pages a new mapping of the heap is to have. */
void larm_pages_advise(char *mapping, size_t bytes);

/* Gives a mapped chunk the pages that it lacks. A shortage is an error now, not a signal later. */
bool larm_pages_commit(struct larm_span chunk, char why[LARM_WHY_BYTES]);
/* Whole pages of the system's. They need not be mapped. */
void larm_pages_release(struct larm_span pages);

#endif
