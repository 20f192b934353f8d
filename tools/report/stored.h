/* Reads a profile that any release has stored as JSON. */
#ifndef TOOLS_REPORT_STORED_H
#define TOOLS_REPORT_STORED_H

#include "report/summary.h"

struct stored_profile {
    const char *file;
    struct larm_report_job job; /* with no host_of */
    struct larm_report report;
    struct json_t *root; /* holds the job's text */
};

/* Ends the program with a message if the file is not a sound profile. */
struct stored_profile *stored_profile_read(const char *file);
void stored_profile_free(struct stored_profile *profile);

/* The host of one of its waiters, or NULL if rank is none of those. */
const char *stored_profile_host(const struct stored_profile *profile, int rank);

/* Says what is wrong with a file, and ends the program. */
_Noreturn void reject(const char *file, const char *format, ...) LARM_PRINTF(2, 3);

#endif
