/*
 * Which connections deserve a link, where the others can use lanes. Small operations earn only a
 * slot that is free, so they cannot make more links than the cap, however long the job runs.
 */
#ifndef LARM_REMOTE_ORIGIN_DEMAND_H
#define LARM_REMOTE_ORIGIN_DEMAND_H

#include "remote/origin/connection.h"

/* So many requests, with that much data, have been submitted. */
void larm_demand_note(struct larm_connection *connection, size_t requests, size_t bytes);
void larm_demand_note_refusal(struct larm_connection *connection);

/* Whether that request earns it a link: in a free slot, or in that of rival, which may be NULL. */
bool larm_demand_earns_link(const struct larm_connection *connection, size_t bytes,
                            const struct larm_connection *rival);

#endif
