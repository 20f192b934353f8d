#include "tools/info/report.h"

#include <armcix.h>
#include <errno.h>

#include "base/log.h"

/* Raised when a member of the JSON goes or changes its meaning, but not for a new one. */
#define FORMAT_VERSION 1

void begin_json(struct larm_json *json, const char *format)
{
    larm_json_open(json, NULL, '{');
    larm_json_text(json, "format", format);
    larm_json_integer(json, "version", FORMAT_VERSION);
    larm_json_text(json, "library", ARMCIX_Version());
}

static void complain(const struct report *report)
{
    fprintf(stderr, "armci-info: cannot write %s: %s; name another file with --report\n",
            report->path, larm_strerror(errno));
}

bool report_begin(struct report *report, const char *format)
{
    int is_open = true;

    if (report->has_json && armci_msg_me() == 0) {
        report->json.out = report->path ? fopen(report->path, "we") : stdout;
        is_open = report->json.out != NULL;
        if (is_open)
            begin_json(&report->json, format);
        else
            complain(report);
    }
    armci_msg_bcast(&is_open, sizeof is_open, 0);
    return is_open;
}

static void end_json(struct larm_json *json, bool is_finished)
{
    larm_json_bool(json, "finished", is_finished);
    larm_json_close(json, '}');
}

/* The next section overwrites the ending. A pipe gets none, and errors stay in the streams. */
void report_save(struct report *report)
{
    struct larm_json json = report->json;
    const off_t end = json.out && report->path ? ftello(json.out) : -1;

    if (end >= 0) {
        end_json(&json, false);
        fflush(json.out);
        fseeko(json.out, end, SEEK_SET);
    }
    fflush(stdout);
}

bool report_end(struct report *report)
{
    FILE *out = report->json.out;

    if (out)
        end_json(&report->json, true);
    if (!out || !report->path)
        return true;

    const bool has_failed = ferror(out);

    if (fclose(out) != 0 || has_failed) {
        complain(report);
        return false;
    }
    printf("\nThe report is in %s.\n", report->path);
    return true;
}

bool prints_text(const struct report *report)
{
    return report->has_text && armci_msg_me() == 0;
}

struct larm_json *json_of(struct report *report)
{
    return report->json.out ? &report->json : NULL;
}
