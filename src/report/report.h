/* The job's closing report: ARMCI_STATS's table and ARMCI_PROFILE's file. */
#ifndef LARM_REPORT_REPORT_H
#define LARM_REPORT_REPORT_H

/*
 * Collective over all ranks if the settings ask for a report, and otherwise does nothing. Call it
 * with larm_profiling switched off, before larm_profile_stop.
 */
void larm_report(void);

#endif
