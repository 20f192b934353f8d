/* Results: a line of the table as soon as each is known, and the same in CSV and JSON files. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

struct result {
    const char *name;
    const char *unit;
    size_t bytes;
    double value;
    double low;
    double high;
    double megabytes_per_second;
    double messages_per_second;
    double counted;
};

static bool reporting;
static FILE *csv, *json;
static const char *json_separator = "";

void fail(const char *format, ...)
{
    char text[512];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    fprintf(stderr, "armci-bench: rank %d: %s\n", bench.rank, text);
    armci_msg_abort(EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

void expect(const struct row *row, size_t index, double found, double expected)
{
    if (found != expected)
        fail("%s: wrong data: element %zu is %.17g, not %.17g", row->name, index, found, expected);
}

static FILE *create(const char *path)
{
    FILE *file = path ? fopen(path, "we") : NULL;

    if (path && !file)
        fail("cannot write %s: %s", path, strerror(errno));
    return file;
}

void report_open(void)
{
    char library[128];

    reporting = bench.rank == ORIGIN;
    if (!reporting)
        return;
    csv = create(bench.csv_file);
    json = create(bench.json_file);
    library_describe(library, sizeof(library));
    printf("%s: %d ranks, rank %d driving rank %d; medians of %d samples of %g ms\n\n", library,
           bench.ranks, ORIGIN, bench.target, bench.samples, bench.sample_seconds * 1e3);
    printf("%-24s %9s %13s %7s %10s %12s%s%s\n", "row", "bytes", "result   ", "spread", "MB/s",
           "messages/s", bench.counter ? "  " : "", bench.counter ? bench.counter : "");
    if (csv)
        fputs("row,bytes,value,unit,low,high,mb_per_s,messages_per_s,counted\n", csv);
    if (json)
        fprintf(json,
                "{\"format\": 1, \"library\": \"%s\", \"ranks\": %d, \"target\": %d,\n"
                " \"samples\": %d, \"sample_ms\": %g, \"results\": [",
                library, bench.ranks, bench.target, bench.samples, bench.sample_seconds * 1e3);
}

static void write_files(const struct result *r)
{
    if (csv) {
        fprintf(csv, "%s,%zu,%.6g,%s,%.6g,%.6g,%.6g,%.6g,%.6g\n", r->name, r->bytes, r->value,
                r->unit, r->low, r->high, r->megabytes_per_second, r->messages_per_second,
                r->counted);
        fflush(csv);
    }
    if (json)
        fprintf(json,
                "%s\n  {\"row\": \"%s\", \"bytes\": %zu, \"value\": %.6g, \"unit\": \"%s\", "
                "\"low\": %.6g, \"high\": %.6g, \"mb_per_s\": %.6g, \"messages_per_s\": %.6g, "
                "\"counted\": %.6g}",
                json_separator, r->name, r->bytes, r->value, r->unit, r->low, r->high,
                r->megabytes_per_second, r->messages_per_second, r->counted);
    json_separator = ",";
    fflush(stdout);
}

static void print_duration(double nanoseconds)
{
    if (nanoseconds < 1e4)
        printf("%10.1f ns", nanoseconds);
    else if (nanoseconds < 1e7)
        printf("%10.1f us", nanoseconds / 1e3);
    else
        printf("%10.1f ms", nanoseconds / 1e6);
}

void report_time(const char *name, size_t bytes, size_t messages, const struct timing *timing)
{
    if (!reporting)
        return;
    double rate = (double)messages / timing->median;
    struct result result = {.name = name,
                            .unit = "ns",
                            .bytes = bytes,
                            .value = timing->median * 1e9,
                            .low = timing->low * 1e9,
                            .high = timing->high * 1e9,
                            .megabytes_per_second = rate * (double)bytes / 1e6,
                            .messages_per_second = rate,
                            .counted = timing->counted};

    printf("%-24s %9zu ", name, bytes);
    print_duration(result.value);
    printf(" %6.0f%% %10.1f %12.0f", 100 * (result.high - result.low) / result.value,
           result.megabytes_per_second, rate);
    if (bench.counter)
        printf("  %.2f", result.counted);
    putchar('\n');
    write_files(&result);
}

void report_value(const char *name, double value, const char *unit)
{
    if (!reporting)
        return;
    printf("%-24s %9s %10.2f %s\n", name, "", value, unit);
    write_files(
        &(struct result){.name = name, .unit = unit, .value = value, .low = value, .high = value});
}

void report_skip(const char *name, const char *reason)
{
    if (reporting)
        printf("%-24s skipped: %s\n", name, reason);
}

static bool close_checked(FILE *file, const char *path)
{
    if (!file)
        return true;
    bool failed = ferror(file);
    if (fclose(file) == 0 && !failed)
        return true;
    fprintf(stderr, "armci-bench: could not write all of %s\n", path);
    return false;
}

bool report_close(void)
{
    if (json)
        fputs("\n]}\n", json);
    bool csv_written = close_checked(csv, bench.csv_file);
    return close_checked(json, bench.json_file) && csv_written;
}
