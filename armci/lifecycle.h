/* Counted start and end. comm points to a communicator. */
#ifndef LARM_ARMCI_LIFECYCLE_H
#define LARM_ARMCI_LIFECYCLE_H

#include "api.h"

void larm_check_thread_level(const char *call, int level);
/* Counts one Init. If the library is not running it starts, on comm unless that is NULL. */
void larm_initialize(const armci_comm_t *comm);
/* If a plain Init comes next it is not counted: Global Arrays makes one after Init_mpi_comm. */
void larm_excuse_next_init(void);
/* Has later Inits that name no communicator use this one, until armci_msg_finalize. */
void larm_set_default_comm(const armci_comm_t *comm);

#endif
