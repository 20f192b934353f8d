/*
 * Prints the report of a job that never ran, to reach sizes and host names that tests cannot have.
 *
 *     invented_job json|html RANKS NODES HOST
 */
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "report/summary.h"

static struct larm_report_job job;
static const char *host;

static int node_of(int rank)
{
    return rank / (job.ranks / job.nodes);
}

static const char *host_of(int rank)
{
    (void)rank;
    return host;
}

/* Each rank gets from all, more from those nearby, and draws tasks from rank 0. */
static struct larm_report report_of(int rank)
{
    larm_profile_start(job.ranks);
    for (int peer = 0; peer < job.ranks; peer++) {
        const enum larm_path path =
            node_of(peer) == node_of(rank) ? LARM_PATH_SHM : LARM_PATH_VERBS;

        larm_profile_record(LARM_ACTIVITY_GET, path, peer,
                            LARM_MIB / (size_t)(1 + abs(peer - rank)), 90);
    }
    larm_profile_record(LARM_ACTIVITY_RMW, LARM_PATH_VERBS, 0, 8, 50);
    larm_profile_record(LARM_ACTIVITY_BARRIER, LARM_PATH_VERBS, LARM_NO_PEER, 0,
                        100 * (uint64_t)rank);
    return larm_report_begin(&job, rank);
}

int main(int argc, char **argv)
{
    if (argc != 5)
        return EXIT_FAILURE;
    larm_settings_load();
    larm_settings.stats = true;
    host = argv[4];
    job = (struct larm_report_job){.version = PACKAGE_VERSION,
                                   .transport = "verbs",
                                   .ranks = (int)strtol(argv[2], NULL, 10),
                                   .nodes = (int)strtol(argv[3], NULL, 10),
                                   .node_of = node_of,
                                   .host_of = host_of,
                                   .arguments = host,
                                   .argument_bytes = strlen(host) + 1};
    struct larm_report report = report_of(0);

    for (int rank = 1; rank < job.ranks; rank++) {
        const struct larm_report other = report_of(rank);

        larm_report_merge(&report, other.summary);
        free(other.summary);
    }
    if (strcmp(argv[1], "json") == 0)
        larm_report_write_json(&report, stdout);
    else
        larm_report_write_html(&report, stdout);
    free(report.summary);
    larm_profile_stop();
    return EXIT_SUCCESS;
}
