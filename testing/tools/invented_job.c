/*
 * Prints the report of a job that never ran.
 *
 *     invented_job json|html RANKS NODES HOST
 */
#include <stdlib.h>
#include <string.h>

#include "tools/invented.h"

static struct invented_job job;

/* Each rank gets from all, more from those nearby, and spends most time on rank 0's counter. */
static void act(int rank)
{
    for (int peer = 0; peer < job.ranks; peer++)
        invented_calls(1, LARM_ACTIVITY_GET, peer, LARM_MIB / (size_t)(1 + abs(peer - rank)), 90);
    invented_calls(1, LARM_ACTIVITY_RMW, 0, 8, LARM_SECOND / 2);
    invented_calls(1, LARM_ACTIVITY_BARRIER, LARM_NO_PEER, 0, 100 * (uint64_t)rank);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return EXIT_FAILURE;
    job = (struct invented_job){(int)strtol(argv[2], NULL, 10), (int)strtol(argv[3], NULL, 10),
                                argv[4], LARM_SECOND, act};
    const struct larm_report report = invented_report(&job, 0, job.ranks - 1);

    if (strcmp(argv[1], "json") == 0)
        larm_report_write_json(&report, stdout);
    else
        larm_report_write_html(&report, stdout);
    free(report.summary);
    return EXIT_SUCCESS;
}
