/* Has each node report what it knows when a job ends without ARMCI_Finalize. */
#ifndef LARM_REPORT_PARTIAL_H
#define LARM_REPORT_PARTIAL_H

#include "report/summary.h"

/* Both run on a thread of their own, while the program's may be anywhere. */
struct larm_partial_steps {
    void (*close_profile)(void);                  /* in every rank of the node that still lives */
    void (*report_node)(enum larm_ending ending); /* then in one of them */
};

/* From start to stop, exit has the steps taken. So has SIGTERM, if the program leaves it alone. */
void larm_partial_start(const struct larm_partial_steps *steps);
void larm_partial_stop(void);

/* Has them taken because of an error, and waits a few seconds at most. Safe on any thread. */
void larm_partial_report_error(void);

#endif
