#include "tools/invented.h"

#include <stdlib.h>
#include <string.h>

struct larm_profile invented_profile;
static struct larm_report_job described;
static int acting_rank;

static int node_of(int rank)
{
    return rank % described.nodes;
}

static int bin_of(int rank)
{
    return larm_bin_of(described.nodes_per_bin, rank, node_of(rank));
}

static const char *host_of(int rank)
{
    return described.bin_hosts[bin_of(rank)];
}

static void describe(const struct invented_job *job)
{
    static char names[LARM_BINS][16];

    described = (struct larm_report_job){.version = PACKAGE_VERSION,
                                         .run = "invented",
                                         .transport = "verbs",
                                         .ranks = job->ranks,
                                         .nodes = job->nodes,
                                         .arguments = job->host,
                                         .argument_bytes = job->host ? strlen(job->host) + 1 : 0,
                                         .host_of = host_of};
    larm_report_choose_bins(&described);
    for (int bin = 0; bin < described.bins; bin++) {
        described.bin_nodes[bin] =
            described.nodes_per_bin ? bin * described.nodes_per_bin : node_of(bin);
        snprintf(names[bin], sizeof names[bin], "host%d", described.bin_nodes[bin]);
        described.bin_hosts[bin] = job->host ? job->host : names[bin];
    }
}

void invented_calls(int count, enum larm_activity activity, int target, uint64_t bytes,
                    uint64_t nanoseconds)
{
    const bool is_far = target == LARM_NO_PEER || node_of(target) != node_of(acting_rank);
    const struct larm_profiled_call call = {activity,
                                            is_far ? LARM_PATH_VERBS : LARM_PATH_SHM,
                                            target == LARM_NO_PEER ? LARM_NO_BIN : bin_of(target),
                                            bytes,
                                            nanoseconds,
                                            is_far && activity == LARM_ACTIVITY_GET};

    for (int i = 0; i < count; i++)
        larm_profile_record(&call);
}

struct larm_report invented_report(const struct invented_job *job, int first, int last)
{
    describe(job);
    struct larm_report report = larm_report_begin(&described);

    for (acting_rank = first; acting_rank <= last; acting_rank++) {
        const struct larm_report_rank rank = {acting_rank, node_of(acting_rank),
                                              job->ranks / job->nodes, 128, &invented_profile};

        memset(&invented_profile, 0, sizeof invented_profile);
        larm_profile_start(&invented_profile);
        invented_profile.start = 1;
        invented_profile.is_closed = true;
        job->act(acting_rank);
        larm_profile_stop();
        larm_report_add(&report, &rank, 1 + job->elapsed);
    }
    return report;
}
