/* The command line, and the choice of rows. */
#include <errno.h>
#include <fnmatch.h>
#include <getopt.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "bench.h"

static const struct option options[] = {
    {"array-size", required_argument, NULL, 'a'},
    {"counter", required_argument, NULL, 'C'},
    {"csv", required_argument, NULL, 'c'},
    {"fine", no_argument, NULL, 'f'},
    {"help", no_argument, NULL, 'h'},
    {"json", required_argument, NULL, 'j'},
    {"list", no_argument, NULL, 'l'},
    {"max-size", required_argument, NULL, 'm'},
    {"plain-memory", no_argument, NULL, 'p'},
    {"quick", no_argument, NULL, 'q'},
    {"sample-ms", required_argument, NULL, 'T'},
    {"samples", required_argument, NULL, 'n'},
    {"skip", required_argument, NULL, 'x'},
    {"target", required_argument, NULL, 't'},
    {NULL, 0, NULL, 0},
};

void print_usage(void)
{
    puts("usage: mpirun -np RANKS armci-bench [options] [ROW...]\n"
         "\n"
         "Times ARMCI's operations and checks the data that they move. A ROW is a row's name, a\n"
         "shell pattern, a group (core, floors, sweeps, patterns, arrays, costs) or 'all'. The\n"
         "default is 'core floors'. In most rows rank 0 drives one target while the others wait.\n"
         "\n"
         "  --list            show the rows and what they measure\n"
         "  --skip ROW        leave these rows out; may be repeated\n"
         "  --target RANK     the rank to drive (default: the last)\n"
         "  --quick           3 samples of 4 ms\n"
         "  --samples N       samples per result, whose median is reported (default 7)\n"
         "  --sample-ms MS    the length of a sample (default 20)\n"
         "  --max-size BYTES  where the sweeps end; takes k or m (default 4m)\n"
         "  --array-size BYTES\n"
         "                    a rank's block in the arrays group (default 1024m)\n"
         "  --fine            sweep also the size just above each power of two\n"
         "  --plain-memory    take local buffers from malloc, not ARMCI_Malloc_local\n"
         "  --counter NAME    add rank 0's change per call in a counter of the library,\n"
         "                    such as verbs.work_requests\n"
         "  --csv FILE        write the results as CSV too\n"
         "  --json FILE       write the results as JSON too\n"
         "  --help            show this text");
}

/* The option being read, and the place to say what is wrong with it. */
struct argument {
    const char *option;
    const char *text;
    char *problem;
    size_t capacity;
};

static long suffix_factor(const char *suffix)
{
    if (strcasecmp(suffix, "k") == 0)
        return (long)KIB;
    if (strcasecmp(suffix, "m") == 0)
        return (long)MIB;
    return *suffix ? 0 : 1;
}

static long number_between(const struct argument *argument, long low, long high)
{
    char *end;

    errno = 0;
    long number = strtol(argument->text, &end, 10);
    long factor = suffix_factor(end);
    if (errno == 0 && end != argument->text && factor && number >= 0 && number <= high / factor &&
        number * factor >= low)
        return number * factor;
    snprintf(argument->problem, argument->capacity, "--%s takes a number from %ld to %ld, not '%s'",
             argument->option, low, high, argument->text);
    return low;
}

static void apply_option(int code, const struct argument *argument)
{
    switch (code) {
    case 'a':
        bench.array_bytes = (size_t)number_between(argument, (long)MIB, 32768 * (long)MIB);
        break;
    case 'C':
        bench.counter = argument->text;
        break;
    case 'c':
        bench.csv_file = argument->text;
        break;
    case 'f':
        bench.fine = true;
        break;
    case 'j':
        bench.json_file = argument->text;
        break;
    case 'm':
        bench.max_bytes = (size_t)number_between(argument, sizeof(double), 512 * (long)MIB);
        break;
    case 'n':
        bench.samples = (int)number_between(argument, 1, MAX_SAMPLES);
        break;
    case 'p':
        bench.plain_memory = true;
        break;
    case 'q':
        bench.samples = 3;
        bench.sample_seconds = 0.004;
        break;
    case 'T':
        bench.sample_seconds = (double)number_between(argument, 1, 60000) / 1e3;
        break;
    case 't':
        bench.target = (int)number_between(argument, 0, INT_MAX);
        break;
    default:
        if (bench.skip_count < MAX_SKIPS)
            bench.skips[bench.skip_count++] = argument->text;
        else
            snprintf(argument->problem, argument->capacity, "--skip can be given %d times at most",
                     MAX_SKIPS);
    }
}

enum request parse_options(int argc, char **argv, char *problem, size_t capacity)
{
    static char core[] = "core", floors[] = "floors";
    static char *const default_picks[] = {core, floors};
    int code, index = 0;

    bench = (struct bench){.target = -1,
                           .samples = 7,
                           .sample_seconds = 0.02,
                           .max_bytes = 4 * MIB,
                           .array_bytes = 1024 * MIB};
    problem[0] = '\0';
    opterr = 0;
    while (!problem[0] && (code = getopt_long(argc, argv, ":h", options, &index)) != -1) {
        if (code == 'h')
            return REQUEST_HELP;
        if (code == 'l')
            return REQUEST_LIST;
        if (code == ':')
            snprintf(problem, capacity, "%s needs a value", argv[optind - 1]);
        else if (code == '?')
            snprintf(problem, capacity, "unknown option '%s'; see --help", argv[optind - 1]);
        else
            apply_option(code, &(struct argument){options[index].name, optarg, problem, capacity});
    }
    if (problem[0])
        return REQUEST_INVALID;
    bench.picks = optind < argc ? argv + optind : default_picks;
    bench.pick_count = optind < argc ? argc - optind : (int)LENGTH(default_picks);
    return REQUEST_RUN;
}

bool row_matches(const struct row *row, const char *pattern)
{
    return strcmp(pattern, "all") == 0 || strcmp(pattern, row->group) == 0 ||
           fnmatch(pattern, row->name, 0) == 0;
}

bool row_is_picked(const struct row *row)
{
    for (int i = 0; i < bench.skip_count; i++)
        if (row_matches(row, bench.skips[i]))
            return false;
    for (int i = 0; i < bench.pick_count; i++)
        if (row_matches(row, bench.picks[i]))
            return true;
    return false;
}
