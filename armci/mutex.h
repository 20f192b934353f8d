/* The one set of mutexes that ARMCI_Lock works on. */
#ifndef LARM_ARMCI_MUTEX_H
#define LARM_ARMCI_MUTEX_H

/* For the last Finalize, which takes the set with it. */
void larm_forget_world_mutexes(void);

#endif
