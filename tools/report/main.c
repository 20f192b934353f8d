/* armci-report: draws a stored profile, or the parts that a failed job's nodes left. */
#include <errno.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/map.h"
#include "base/system.h"
#include "tools/report/stored.h"

#define EXIT_USAGE 2

static const char usage[] =
    "usage: armci-report [--table | --json] FILE.json... >page.html\n"
    "\n"
    "Draws a profile that ARMCI_PROFILE stored as JSON. Given the parts that the nodes of a\n"
    "failed job left, it merges them first.\n"
    "\n"
    "  --table    write the table of ARMCI_STATS instead of a page\n"
    "  --json     write JSON instead of a page\n"
    "  --help     show this text\n"
    "  --version  show the version\n"
    "\n"
    "The exit status is 0 on success, 1 after an error and 2 for bad usage.\n";

/* By rank plus one: copies of the names, so that each part can go once it is merged. */
static struct larm_map hosts;

static const char *host_of(int rank)
{
    return larm_map_find(&hosts, (uint64_t)rank + 1)->pointer;
}

static void note_host(const struct stored_profile *profile, int64_t rank)
{
    struct larm_map_entry *entry = larm_map_insert(&hosts, (uint64_t)rank + 1);
    const char *host = stored_profile_host(profile, (int)rank);

    if (!entry->pointer)
        entry->pointer = memcpy(larm_malloc(strlen(host) + 1), host, strlen(host) + 1);
}

static struct stored_profile *read_with_hosts(const char *file)
{
    struct stored_profile *profile = stored_profile_read(file);
    const struct larm_report_summary *summary = profile->report.summary;

    for (size_t i = 0; i < summary->waiter_count; i++)
        note_host(profile, summary->waiters[i].rank);
    note_host(profile, summary->least_waiter.rank);
    profile->job.host_of = host_of;
    return profile;
}

static void forget_hosts(void)
{
    for (size_t i = 0; i < hosts.capacity; i++)
        if (hosts.entries[i].key != 0)
            free(hosts.entries[i].pointer);
    larm_map_clear(&hosts);
}

/* files holds those of the parts so far, by node plus one. */
static void admit(struct larm_map *files, const struct stored_profile *first,
                  const struct stored_profile *part)
{
    if (part->report.part == LARM_NOT_A_PART || !part->job.run)
        reject(part->file, "this is no single node's part, so it cannot be merged; give it alone");
    if (strcmp(part->job.run, first->job.run) != 0 || part->job.ranks != first->job.ranks ||
        part->job.nodes != first->job.nodes)
        reject(part->file,
               "this part and %s are from different runs; give one run's parts, and put %%j in "
               "ARMCI_PROFILE to keep runs apart",
               first->file);
    struct larm_map_entry *entry = larm_map_insert(files, (uint64_t)part->report.part + 1);

    if (entry->pointer)
        reject(part->file, "this is node %d's part, and so is %s; give each once",
               part->report.part, (const char *)entry->pointer);
    entry->pointer = (void *)part->file;
}

static struct stored_profile *merge(char *const *names, int count)
{
    struct stored_profile *first = read_with_hosts(names[0]);
    struct larm_map files = {0};

    if (count == 1)
        return first;
    admit(&files, first, first);
    for (int i = 1; i < count; i++) {
        struct stored_profile *part = read_with_hosts(names[i]);

        admit(&files, first, part);
        larm_report_merge(&first->report, part->report.summary);
        stored_profile_free(part);
    }
    first->report.part = LARM_NOT_A_PART;
    larm_map_clear(&files);
    return first;
}

static int finish(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return EXIT_SUCCESS;
    fprintf(stderr, "armci-report: cannot write the output: %s\n", larm_strerror(errno));
    return EXIT_FAILURE;
}

static int show(const char *text)
{
    fputs(text, stdout);
    return finish();
}

int main(int argc, char **argv)
{
    static const struct option known[] = {{"table", no_argument, NULL, 't'},
                                          {"json", no_argument, NULL, 'j'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
    larm_report_writer *writer = larm_report_write_html;
    int found;

    while ((found = getopt_long(argc, argv, "h", known, NULL)) != -1 && found != '?') {
        if (found == 'h' || found == 'v')
            return show(found == 'h' ? usage : "armci-report (Longarm) " PACKAGE_VERSION "\n");
        writer = found == 't' ? larm_report_write_table : larm_report_write_json;
    }
    if (found == '?' || optind == argc) {
        fputs(usage, stderr);
        return EXIT_USAGE;
    }
    struct stored_profile *profile = merge(argv + optind, argc - optind);

    writer(&profile->report, stdout);
    stored_profile_free(profile);
    forget_hosts();
    return finish();
}
