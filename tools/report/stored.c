#include "tools/report/stored.h"

#include <jansson.h>
#include <limits.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "report/json.h"
#include "report/labels.h"

/* A value of the file's, and what to call it in a message. json is NULL if it is missing. */
struct value {
    const char *file;
    const char *name;
    json_t *json;
};

void reject(const char *file, const char *format, ...)
{
    va_list arguments;

    fprintf(stderr, "armci-report: %s: ", file);
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    va_end(arguments);
    fputc('\n', stderr);
    exit(EXIT_FAILURE);
}

static void require(bool holds, struct value value, const char *wanted)
{
    if (!holds)
        reject(value.file, "\"%s\" %s %s; the file has been damaged or edited", value.name,
               value.json ? "is not" : "is missing, and must be", wanted);
}

static struct value member(struct value object, const char *key)
{
    require(json_is_object(object.json), object, "an object");
    return (struct value){object.file, key, json_object_get(object.json, key)};
}

static size_t length_of(struct value list)
{
    require(json_is_array(list.json), list, "a list");
    return json_array_size(list.json);
}

static struct value item(struct value list, size_t index)
{
    return (struct value){list.file, list.name, json_array_get(list.json, index)};
}

static struct value list_of(struct value list, size_t length)
{
    require(length_of(list) == length, list, "of the right length");
    return list;
}

static uint64_t count_in(struct value value)
{
    require(json_is_integer(value.json) && json_integer_value(value.json) >= 0, value, "a count");
    return (uint64_t)json_integer_value(value.json);
}

static int number_in(struct value value, int least, int most)
{
    const uint64_t number = count_in(value);

    require(number >= (uint64_t)least && number <= (uint64_t)most, value, "in its range");
    return (int)number;
}

static const char *text_in(struct value value)
{
    require(json_is_string(value.json), value, "text");
    return json_string_value(value.json);
}

static struct larm_tally tally_in(struct value object)
{
    return (struct larm_tally){count_in(member(object, "calls")), count_in(member(object, "bytes")),
                               count_in(member(object, "nanoseconds"))};
}

static void read_arguments(struct larm_report_job *job, struct value list)
{
    char *arguments = NULL;

    for (size_t i = 0; i < length_of(list); i++) {
        const char *argument = text_in(item(list, i));
        const size_t bytes = strlen(argument) + 1;

        arguments = larm_realloc(arguments, job->argument_bytes + bytes, 1);
        memcpy(arguments + job->argument_bytes, argument, bytes);
        job->argument_bytes += bytes;
    }
    job->arguments = arguments;
}

static void read_settings(struct larm_report_job *job, struct value object)
{
    require(json_is_object(object.json), object, "an object");
    struct larm_report_setting *settings =
        larm_calloc(json_object_size(object.json), sizeof *settings);

    job->settings = settings;
    for (void *at = json_object_iter(object.json); at;
         at = json_object_iter_next(object.json, at)) {
        const char *name = json_object_iter_key(at);

        settings[job->setting_count++] =
            (struct larm_report_setting){name, text_in(member(object, name))};
    }
}

static const char *text_or_null_in(struct value value)
{
    return !value.json || json_is_null(value.json) ? NULL : text_in(value);
}

static void read_job(struct larm_report_job *job, struct value root)
{
    job->version = text_in(member(root, "library"));
    job->run = text_or_null_in(member(root, "run"));
    job->transport = text_or_null_in(member(root, "transport"));
    job->ranks = number_in(member(root, "ranks"), 1, INT_MAX);
    job->nodes = number_in(member(root, "nodes"), 1, job->ranks);
    larm_report_choose_bins(job);
    read_arguments(job, member(root, "arguments"));
    read_settings(job, member(root, "settings"));
}

static enum larm_ending ending_in(struct value value)
{
    enum larm_ending ending = LARM_ENDED_BY_FINALIZE;

    while (value.json && strcmp(text_in(value), larm_ending_name(ending)) != 0)
        require(++ending < LARM_ENDING_COUNT, value, "a known way to end");
    return ending;
}

/* NULL if a later release has added the operation or the path. */
static struct larm_tally *find_tally(struct larm_report_summary *summary, const char *operation,
                                     const char *path_name)
{
    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++)
        for (enum larm_path path = 0; path < LARM_PATH_COUNT; path++)
            if (strcmp(operation, larm_activity_name(activity)) == 0 &&
                strcmp(path_name, larm_path_name(path)) == 0)
                return &summary->tallies[activity][path];
    return NULL;
}

static void read_operations(struct larm_report_summary *summary, struct value list)
{
    for (size_t i = 0; i < length_of(list); i++) {
        const char *operation = text_in(member(item(list, i), "operation"));
        const char *path = text_in(member(item(list, i), "path"));
        struct larm_tally *tally = find_tally(summary, operation, path);

        if (tally)
            *tally = tally_in(item(list, i));
        else
            fprintf(stderr,
                    "armci-report: %s: leaves out \"%s\" over \"%s\", which this release does not "
                    "know; use the armci-report of the release that wrote the file\n",
                    list.file, operation, path);
    }
}

static void read_sizes(struct larm_report_summary *summary, struct value sizes)
{
    for (enum larm_activity activity = 0; activity < LARM_SIZED_ACTIVITIES; activity++) {
        const struct value list =
            list_of(member(sizes, larm_activity_name(activity)), LARM_SIZE_CLASSES);

        for (size_t size = 0; size < LARM_SIZE_CLASSES; size++)
            summary->sizes[activity][size] = count_in(item(list, size));
    }
}

static void read_traffic(struct stored_profile *profile, struct value traffic)
{
    const size_t bins = (size_t)profile->job.bins;
    const struct value hosts = list_of(member(traffic, "hosts"), bins);
    const struct value all_calls = list_of(member(traffic, "calls"), bins);
    const struct value all_bytes = list_of(member(traffic, "bytes"), bins);

    for (size_t origin = 0; origin < bins; origin++) {
        const struct value calls = list_of(item(all_calls, origin), bins);
        const struct value bytes = list_of(item(all_bytes, origin), bins);

        profile->job.bin_hosts[origin] = text_in(item(hosts, origin));
        for (size_t target = 0; target < bins; target++)
            profile->report.summary->traffic[origin * bins + target] =
                (struct larm_traffic){count_in(item(calls, target)), count_in(item(bytes, target))};
    }
}

static void read_bins(struct stored_profile *profile, struct value list)
{
    struct larm_report_job *job = &profile->job;

    job->lacks_bins = !list.json;
    for (size_t index = 0; list.json && index < (size_t)job->bins; index++) {
        const struct value object = item(list_of(list, (size_t)job->bins), index);
        struct larm_report_bin *bin = &profile->report.summary->bins[index];

        job->bin_nodes[index] = number_in(member(object, "node"), 0, job->nodes - 1);
#define READ_NUMBER(key, name) bin->name = count_in(member(object, key));
        LARM_BIN_NUMBERS(READ_NUMBER)
        bin->outgoing = tally_in(member(object, "outgoing"));
        for (enum larm_use use = 0; use < LARM_USE_COUNT; use++)
            bin->uses[use] = tally_in(member(object, larm_use_name(use)));
    }
}

static uint64_t count_or_zero_in(struct value value)
{
    return value.json ? count_in(value) : 0;
}

static struct larm_report_waiter waiter_in(struct value object, int ranks)
{
    const struct value times = member(object, "nanoseconds");
    struct larm_report_waiter waiter = {
        .rank = number_in(member(object, "rank"), 0, ranks - 1),
        .waiting = count_in(member(object, "waiting_nanoseconds")),
        .unfinished = count_or_zero_in(member(object, "unfinished_nanoseconds"))};

    text_in(member(object, "host"));
    for (enum larm_activity activity = 0; activity < LARM_ACTIVITY_COUNT; activity++)
        waiter.nanoseconds[activity] =
            count_or_zero_in(member(times, larm_activity_name(activity)));
    return waiter;
}

static void read_waiters(struct larm_report_summary *summary, struct value root, int ranks)
{
    const struct value list = member(root, "waited_longest");

    require(length_of(list) > 0, list, "a list of ranks");
    summary->waiter_count = larm_min(length_of(list), LARM_REPORT_WAITERS);
    for (size_t i = 0; i < summary->waiter_count; i++)
        summary->waiters[i] = waiter_in(item(list, i), ranks);
    summary->least_waiter = waiter_in(member(root, "waited_least"), ranks);
}

static void read_counters(struct stored_profile *profile, struct value counters)
{
    for (enum larm_counter counter = 0; counter < LARM_COUNTER_COUNT; counter++) {
        const struct value value = member(counters, larm_counter_name(counter));

        profile->job.lacks_counter[counter] = !value.json;
        profile->report.summary->counters[counter] = count_or_zero_in(value);
    }
}

static void read_summary(struct stored_profile *profile, struct value root)
{
    struct larm_report_summary *summary = profile->report.summary;

    summary->ending = ending_in(member(root, "ended_by"));
    summary->elapsed = count_in(member(root, "elapsed_nanoseconds"));
    summary->rank_elapsed = count_in(member(root, "rank_nanoseconds"));
    if (member(root, "part").json)
        profile->report.part = number_in(member(root, "part"), 0, profile->job.nodes - 1);
    if (member(root, "unfinished").json)
        summary->unfinished = tally_in(member(root, "unfinished"));
    read_operations(summary, member(root, "operations"));
    read_sizes(summary, member(root, "sizes"));
    read_traffic(profile, member(root, "traffic"));
    read_bins(profile, member(root, "bins"));
    read_waiters(summary, root, profile->job.ranks);
    read_counters(profile, member(root, "counters"));
}

static struct value load(const char *file)
{
    json_error_t error;
    const struct value root = {file, "the profile",
                               json_load_file(file, JSON_REJECT_DUPLICATES, &error)};

    if (!root.json && json_error_code(&error) == json_error_cannot_open_file)
        reject(file, "%s", error.text);
    if (!root.json)
        reject(file, "line %d: %s; give a whole profile that was stored as .json", error.line,
               error.text);
    const char *format = json_string_value(json_object_get(root.json, "format"));

    if (!format || strcmp(format, LARM_PROFILE_FORMAT) != 0)
        reject(file, "this is not a profile; ARMCI_PROFILE=NAME.json makes one");
    if (count_in(member(root, "version")) != LARM_PROFILE_VERSION)
        reject(file,
               "its format is not version %d; use the armci-report of the release that "
               "wrote it",
               LARM_PROFILE_VERSION);
    return root;
}

struct stored_profile *stored_profile_read(const char *file)
{
    const struct value root = load(file);
    struct stored_profile *profile = larm_calloc(1, sizeof *profile);

    profile->file = file;
    profile->root = root.json;
    read_job(&profile->job, root);
    profile->report = larm_report_begin(&profile->job);
    read_summary(profile, root);
    return profile;
}

void stored_profile_free(struct stored_profile *profile)
{
    free((void *)profile->job.arguments);
    free((void *)profile->job.settings);
    free(profile->report.summary);
    json_decref(profile->root);
    free(profile);
}

const char *stored_profile_host(const struct stored_profile *profile, int rank)
{
    const struct larm_report_summary *summary = profile->report.summary;
    const struct value root = {profile->file, "the profile", profile->root};

    for (size_t i = 0; i < summary->waiter_count; i++)
        if (summary->waiters[i].rank == rank)
            return text_in(member(item(member(root, "waited_longest"), i), "host"));
    return summary->least_waiter.rank == rank
               ? text_in(member(member(root, "waited_least"), "host"))
               : NULL;
}
