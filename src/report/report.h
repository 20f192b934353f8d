/* The job's report: ARMCI_STATS's table and ARMCI_PROFILE's file. */
#ifndef LARM_REPORT_REPORT_H
#define LARM_REPORT_REPORT_H

/* Both are collective over all ranks if the settings ask for a report, and otherwise do nothing. */

/* Begins the profile. A job that ends before the stop leaves a partial report. */
void larm_report_start(const char *call);
/* Ends the profile, and has rank 0 write the whole job's report. */
void larm_report_stop(void);

#endif
