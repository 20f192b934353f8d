/* armci-info --check: joins the job, shows its shape and tries its paths. */
#ifndef LARM_TOOLS_INFO_CHECK_H
#define LARM_TOOLS_INFO_CHECK_H

#include "tools/info/problems.h"

/*
 * Collective, between Init and Finalize. Rank 0 reports, into json's open object if that is not
 * NULL. Returns whether the job is free of errors, on every rank.
 */
bool check_job(struct larm_json *json);

#endif
