/* armci-info --check: joins the job, shows its shape and tries its paths. */
#ifndef LARM_TOOLS_INFO_CHECK_H
#define LARM_TOOLS_INFO_CHECK_H

#include "tools/info/deep/deep.h"

/*
 * Collective, between Init and Finalize. deep is NULL for the short check. Returns whether the job
 * is free of errors, on every rank.
 */
bool check_job(const struct deep_options *deep, struct report *report);

#endif
