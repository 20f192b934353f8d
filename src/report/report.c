#include "report/report.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "access/stopwatch.h"
#include "base/settings_table.h"
#include "base/standard_fds.h"
#include "base/system.h"
#include "node/heap.h"
#include "report/output.h"
#include "report/partial.h"
#include "sync/collective.h"

#define MOST_ARGUMENT_BYTES 4096
/* A job that fails has a table from each of its first nodes: more would bury its error. */
#define MOST_PARTIAL_TABLES 4

/* Gathered at Init, so that a job that fails has little left to do. */
static struct description {
    struct {
        char run[17];
        struct larm_file_name file;
    } agreed; /* rank 0's choice */
    struct larm_report_job job;
    char arguments[MOST_ARGUMENT_BYTES];
    struct larm_report_setting settings[];
} * description;

/* Returns their length, with a zero byte after each. That is 0 without /proc. */
static size_t read_arguments(char arguments[MOST_ARGUMENT_BYTES])
{
    FILE *file = fopen("/proc/self/cmdline", "re");

    if (!file)
        return 0;
    size_t bytes = fread(arguments, 1, MOST_ARGUMENT_BYTES - 1, file);

    if (bytes > 0 && arguments[bytes - 1] != '\0')
        arguments[bytes++] = '\0';
    return fclose(file) == 0 ? bytes : 0;
}

static const char *host_of(int rank)
{
    return larm_host_of(&larm_topology, rank);
}

static void describe_settings(void)
{
    for (size_t i = 0; i < larm_setting_count; i++) {
        const struct larm_setting *setting = &larm_setting_table[i];
        const struct larm_setting_text value = larm_setting_value(setting, &larm_settings);
        const size_t bytes = strlen(value.text) + 1;

        description->settings[i] = (struct larm_report_setting){
            setting->name, memcpy(larm_malloc(bytes), value.text, bytes)};
    }
}

static void describe_job(void)
{
    const struct larm_topology *t = &larm_topology;
    struct larm_report_job *job = &description->job;

    *job = (struct larm_report_job){
        .version = PACKAGE_VERSION,
        .run = description->agreed.run,
        .transport = t->nodes > 1 ? larm_path_name(larm_path_to(LARM_NO_PEER)) : NULL,
        .ranks = t->size,
        .nodes = t->nodes,
        .arguments = description->arguments,
        .argument_bytes = read_arguments(description->arguments),
        .settings = description->settings,
        .setting_count = larm_setting_count,
        .host_of = host_of,
    };
    larm_report_choose_bins(job);
    for (int rank = t->size - 1; rank >= 0; rank--) {
        const int bin = larm_bin_of(job->nodes_per_bin, rank, t->node_of[rank]);

        job->bin_hosts[bin] = host_of(rank);
        job->bin_nodes[bin] = t->node_of[rank];
    }
}

static void agree_on_names(const struct larm_collective *collective)
{
    if (larm_topology.rank == 0) {
        uint64_t run;

        larm_random(&run, sizeof run);
        snprintf(description->agreed.run, sizeof description->agreed.run, "%016" PRIx64, run);
        description->agreed.file = larm_output_choose(larm_settings.profile);
    }
    larm_broadcast(collective, &description->agreed, sizeof description->agreed, 0);
}

static void close_profile(void)
{
    larm_profile_close(larm_arena_peak(&larm_heap_arena));
}

static void add_neighbour(struct larm_report *report, int local_rank)
{
    const struct larm_topology *t = &larm_topology;
    const struct larm_report_rank rank = {larm_neighbour_rank(t, local_rank), t->node, t->host_size,
                                          t->host_cores, &larm_segment.profile->ranks[local_rank]};

    larm_report_add(report, &rank, larm_now());
}

static void write_part(const struct larm_report *report, const struct larm_file_name *whole)
{
    char node[16];

    snprintf(node, sizeof node, "%d", report->part);
    const struct larm_file_name name = larm_output_part(whole, node);

    if (larm_output_file(report, &name) && report->part == 0)
        larm_warn("ARMCI_PROFILE: each node writes its own part of the profile; to draw them, run "
                  "armci-report %.1024s >page.html",
                  larm_output_part(whole, "*").text);
}

static void report_node(enum larm_ending ending)
{
    const struct larm_file_name *file = &description->agreed.file;
    struct larm_report report = larm_report_begin(&description->job);

    report.summary->ending = ending;
    report.part = larm_topology.nodes > 1 ? larm_topology.node : LARM_NOT_A_PART;
    for (int local_rank = 0; local_rank < larm_topology.local_size; local_rank++)
        add_neighbour(&report, local_rank);
    if (larm_settings.stats && larm_topology.node < MOST_PARTIAL_TABLES)
        larm_output_table(&report);
    if (file->text[0] != '\0' && report.part != LARM_NOT_A_PART)
        write_part(&report, file);
    else if (file->text[0] != '\0')
        larm_output_file(&report, file);
    free(report.summary);
}

void larm_report_start(const char *call)
{
    static const struct larm_partial_steps steps = {close_profile, report_node};

    if (!larm_profile_is_wanted())
        return;
    larm_standard_fds_hold();
    description =
        larm_calloc(1, sizeof *description + larm_setting_count * sizeof *description->settings);
    describe_settings();
    describe_job();
    larm_standard_fds_release();
    agree_on_names(&(struct larm_collective){call, larm_world, LARM_FOR_BROADCAST});
    larm_profile_start(&larm_segment.profile->ranks[larm_topology.local_rank]);
    larm_partial_start(&steps);
    /* So that no program fails before every node is ready to report it. */
    larm_barrier(&(struct larm_collective){call, larm_world, LARM_FOR_BARRIER});
}

struct merger {
    struct larm_reduction reduction;
    struct larm_report report;
};

static void merge(const struct larm_reduction *reduction, void *out, const void *first,
                  const void *second, size_t bytes)
{
    struct larm_report report = LARM_CONTAINER_OF(reduction, struct merger, reduction)->report;

    if (out != first && out != second)
        memcpy(out, first, bytes);
    report.summary = out;
    larm_report_merge(&report, out == second ? first : second);
}

static void gather(const struct larm_report *report)
{
    const struct merger merger = {{.combine = merge, .unit = report->summary_bytes}, *report};

    larm_allreduce(&(struct larm_collective){"ARMCI_Finalize", larm_world, LARM_FOR_FINALIZE},
                   report->summary, report->summary_bytes, &merger.reduction);
}

void larm_report_stop(void)
{
    if (!description)
        return;
    struct larm_report report = larm_report_begin(&description->job);

    larm_partial_stop();
    larm_profiling = false;
    close_profile();
    add_neighbour(&report, larm_topology.local_rank);
    gather(&report);
    if (larm_topology.rank == 0 && larm_settings.stats)
        larm_output_table(&report);
    if (larm_topology.rank == 0 && description->agreed.file.text[0] != '\0')
        larm_output_file(&report, &description->agreed.file);
    free(report.summary);
    larm_profile_stop();
    for (size_t i = 0; i < larm_setting_count; i++)
        free((char *)description->settings[i].value);
    free(description);
    description = NULL;
}
