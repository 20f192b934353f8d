#include "report/report.h"

#include <errno.h>
#include <fcntl.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "access/stopwatch.h"
#include "base/settings_table.h"
#include "base/standard_fds.h"
#include "node/topology.h"
#include "report/summary.h"
#include "sync/collective.h"

#define MOST_ARGUMENT_BYTES 4096

typedef void report_writer(const struct larm_report *report, FILE *out);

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

/* NULL if memory runs out. The program's locale might put commas into the numbers. */
static char *render(const struct larm_report *report, report_writer *writer)
{
    const locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    char *text = NULL;
    size_t length;

    if (!plain)
        return NULL;
    FILE *out = open_memstream(&text, &length);

    if (out) {
        const locale_t programs = uselocale(plain);

        writer(report, out);
        uselocale(programs);
        const bool failed = ferror(out);

        if (fclose(out) != 0 || failed) {
            free(text);
            text = NULL;
        }
    }
    freelocale(plain);
    return text;
}

/* Returns 0 or an error number, as does write_file. */
static int write_report(int fd, const struct larm_report *report, report_writer *writer)
{
    char *text = render(report, writer);
    int error = text ? 0 : ENOMEM;

    for (const char *rest = text; error == 0 && *rest;) {
        const ssize_t written = write(fd, rest, strlen(rest));

        if (written >= 0)
            rest += written;
        else if (errno != EINTR)
            error = errno;
    }
    free(text);
    return error;
}

static int write_file(const char *name, const struct larm_report *report)
{
    const bool as_json = larm_report_format(name) == LARM_REPORT_JSON;
    int fd;

    do
        fd = LARM_NEW_FD(open(name, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666));
    while (fd < 0 && errno == EINTR);
    if (fd < 0)
        return errno;
    const int error =
        write_report(fd, report, as_json ? larm_report_write_json : larm_report_write_html);

    /* Network file systems report a full disk only now. */
    return close(fd) != 0 && error == 0 && errno != EINTR ? errno : error;
}

/* The job's work is done by now, so no failure here may end it. */
static void publish(const struct larm_report *report)
{
    const char *name = larm_settings.profile;
    int error =
        larm_settings.stats ? write_report(STDERR_FILENO, report, larm_report_write_table) : 0;

    if (error != 0)
        larm_warn("ARMCI_STATS: cannot print the table: %s", larm_strerror(error));
    error = name[0] ? write_file(name, report) : 0;
    if (error != 0)
        larm_warn("ARMCI_PROFILE: cannot write %.1024s: %s; name a file that this host can write",
                  name, larm_strerror(error));
}

static int node_of(int rank)
{
    return larm_topology.node_of[rank];
}

static const char *host_of(int rank)
{
    return larm_host_of(&larm_topology, rank);
}

void larm_report(void)
{
    if (!larm_settings.stats && larm_settings.profile[0] == '\0')
        return;
    const bool is_writer = larm_topology.rank == 0;
    char arguments[MOST_ARGUMENT_BYTES];
    const struct larm_report_job job = {
        .version = PACKAGE_VERSION,
        .transport = larm_topology.nodes > 1 ? larm_path_name(larm_path_to(LARM_NO_PEER)) : NULL,
        .ranks = larm_topology.size,
        .nodes = larm_topology.nodes,
        .node_of = node_of,
        .host_of = host_of,
        .arguments = arguments,
        .argument_bytes = is_writer ? read_arguments(arguments) : 0,
    };
    const struct larm_report report = larm_report_begin(&job, larm_topology.rank);

    gather(&report);
    if (is_writer)
        publish(&report);
    free(report.summary);
}
