/* A simulated rank's background thread, and what stands for its descriptors. */
#ifndef TESTING_SIM_BACKGROUND_H
#define TESTING_SIM_BACKGROUND_H

#include "remote/origins.h"
#include "sim/scheduler.h"

struct sim_background;

/*
 * Starts progress too. A tick would hide a lost wake-up, so there is one only where the protocol
 * relies on it: an idle origin learns no other way that a full server wants its link back.
 */
struct sim_background *sim_background_start(struct sim_process *process,
                                            struct larm_origins *origins,
                                            struct larm_server *server,
                                            struct larm_waiting *waiting);
/* It does nothing for so long, as if its process were stopped. */
void sim_background_pause(struct sim_background *background, uint64_t duration);
void sim_background_stop(struct sim_background *background);
/* Once its endpoints are closed, and no neighbour can knock. */
void sim_background_free(struct sim_background *background);

/* As a neighbour's datagram would. */
void sim_background_knock(struct sim_background *background);

#endif
