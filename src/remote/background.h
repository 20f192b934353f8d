/*
 * The one thread that each rank of a multi-node job has besides the program's, and the descriptors
 * on which threads sleep. It does as origins.c says, and is asleep when idle.
 */
#ifndef LARM_REMOTE_BACKGROUND_H
#define LARM_REMOTE_BACKGROUND_H

#include "remote/origins.h"

/* server is NULL in a rank that is none. */
void larm_background_start(struct larm_origins *origins, struct larm_server *server,
                           const char *device_path);
/* Where this rank's server runs, between start and stop. */
enum larm_seat larm_background_seat(void);
void larm_background_stop(void);

#endif
