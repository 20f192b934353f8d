/* The links are timed first, so that no later stage waits for hours on one that crawls. */
#include "tools/info/deep/deep.h"

#include <armcix.h>
#include <errno.h>
#include <sys/utsname.h>

#include "base/counters.h"
#include "base/log.h"
#include "node/topology.h"
#include "report/labels.h"
#include "tools/info/deep/link_report.h"
#include "tools/info/deep/links.h"
#include "tools/info/deep/trials.h"
#include "tools/info/deep/tuning.h"
#include "tools/info/exchange.h"
#include "tools/info/host.h"
#include "tools/info/text.h"

#define PERCENT_FOR_LINKS 45
#define PERCENT_FOR_THRESHOLDS 17
/* A link crawls if the exchange between all nodes would take longer than this over such links. */
#define LONGEST_EXCHANGE (120 * LARM_SECOND)
#define LONGEST_STEP_OF_EXCHANGE (2 * LARM_SECOND)

static const struct {
    const char *name;
    const char *doing;
    uint64_t percent; /* of the time */
    void (*run)(struct trial *trial);
} trials[] = {{"order", "testing order", 20, try_order},
              {"visibility", "testing signals and fences", 8, try_visibility},
              {"atomicity", "testing atomicity", 10, try_atomicity}};

struct check {
    const struct deep_options *options;
    struct report *report;
    struct problems *own;
    struct problems *of_job;
    struct workspace workspace;
};

static struct stage begin(const struct check *check, const char *doing, uint64_t percent)
{
    report_save(check->report);
    return stage_begin(doing, check->options->time / 100 * percent, larm_topology.rank == 0);
}

/* What a reader of a bug report would ask first, as rank 0's host has it. */
static void write_background(const struct deep_options *options, struct larm_json *json)
{
    struct utsname system;

    if (uname(&system) != 0)
        larm_fatal_errno("uname");
    larm_json_count(json, "seed", options->seed);
    larm_json_count(json, "seconds", options->time / LARM_SECOND);
    larm_json_text(json, "kernel", system.release);
    larm_json_text(json, "machine", system.machine);
    write_build(json);
    write_devices(json);
    write_providers(json);
    write_limits(json);
    write_settings(json);
}

static void show_survey(struct check *check, const struct survey *survey)
{
    struct verdict verdict = verdict_on(survey);

    examine_links(survey, &verdict, check->of_job);
    examine_streams(check->of_job);
    if (prints_text(check->report))
        print_links(survey, &verdict, streams_per_link());
    if (json_of(check->report))
        write_links(survey, &verdict, streams_per_link(), json_of(check->report));
    for (int node = 0; node < survey->nodes; node++) {
        check->workspace.is_left_out[node] = verdict.nodes[node].is_left_out;
        check->workspace.is_slow[node] = is_slow_node(&verdict, node);
    }
    verdict_destroy(&verdict);
}

static void survey_links(struct check *check)
{
    const int nodes = larm_topology.nodes;
    struct stage stage = begin(check, "timing the links", PERCENT_FOR_LINKS);

    if (larm_topology.rank == 0) {
        const uint64_t step =
            larm_min(LONGEST_EXCHANGE / (uint64_t)nodes, LONGEST_STEP_OF_EXCHANGE);
        struct survey survey = survey_create(nodes, (double)step / (double)exchange_step_bytes());

        time_links(&check->workspace, &stage, &survey);
        show_survey(check, &survey);
        survey_destroy(&survey);
    } else {
        time_links(&check->workspace, &stage, NULL);
    }
    armci_msg_bcast(check->workspace.is_left_out, nodes * (int)sizeof(bool), 0);
    armci_msg_bcast(check->workspace.is_slow, nodes * (int)sizeof(bool), 0);
}

static void run_trial(struct check *check, size_t number)
{
    struct trial trial = {.workspace = &check->workspace,
                          .stage = begin(check, trials[number].doing, trials[number].percent),
                          .problems = check->own};
    struct larm_json *json = json_of(check->report);

    trials[number].run(&trial);

    long long sums[] = {trial.operations, trial.faults};

    armci_msg_llgop(sums, LARM_COUNT_OF(sums), "+");
    if (prints_text(check->report))
        printf("  %s, with seed %llu: %s operations, %s\n", trials[number].name,
               (unsigned long long)check->options->seed, larm_count_label((uint64_t)sums[0]).text,
               outcome_word(sums[1] > 0, check->workspace.ring_size == larm_topology.size));
    if (json) {
        larm_json_open_line(json, trials[number].name, '{');
        larm_json_integer(json, "operations", sums[0]);
        larm_json_integer(json, "faults", sums[1]);
        larm_json_close(json, '}');
    }
}

/* They show which routes the stages took, and whether the fabric lost anything on the way. */
static void write_counters(struct larm_json *json)
{
    long long sums[LARM_COUNTER_COUNT];

    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        sums[counter] = (long long)larm_counter_value(counter);
    armci_msg_llgop(sums, LARM_COUNTER_COUNT, "+");
    if (!json)
        return;
    larm_json_open(json, "counters", '{');
    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++)
        larm_json_integer(json, larm_counter_name(counter), sums[counter]);
    larm_json_close(json, '}');
}

void check_deeply(const struct deep_options *options, struct report *report, struct problems *own,
                  struct problems *of_job)
{
    struct check check = {.options = options, .report = report, .own = own, .of_job = of_job};

    if (json_of(report))
        write_background(options, json_of(report));
    report_save(report);
    if (!workspace_open(&check.workspace, options->seed)) {
        add_problem(own, ERROR, "see the library's warning for the limit that was met",
                    "nothing could be tested, since a few MiB for each rank cannot be allocated");
        return;
    }
    if (larm_topology.nodes > 1)
        survey_links(&check);
    begin(&check, "moving data between all nodes", 0);
    exchange_data(check.workspace.is_left_out, own, report);
    for (size_t number = 0; number < LARM_COUNT_OF(trials); number++)
        run_trial(&check, number);
    report_save(report);
    try_thresholds(&check.workspace, options->time / 100 * PERCENT_FOR_THRESHOLDS, report);
    report_save(report);
    write_counters(json_of(report));
    report_save(report);
    workspace_close(&check.workspace);
}
