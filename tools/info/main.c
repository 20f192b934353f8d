/* armci-info: what Longarm is built with, what it finds on this host, and whether a job works. */
#include <armcix.h>
#include <ctype.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/settings.h"
#include "boot/boot.h"
#include "boot/environment.h"
#include "tools/info/check.h"
#include "tools/info/host.h"

#define EXIT_USAGE 2
#define DEFAULT_REPORT "longarm-check.json"
#define DEFAULT_SECONDS 120
#define MOST_SECONDS 86400

static const char usage[] =
    "usage: armci-info [--json]\n"
    "       LAUNCHER armci-info --check [--mpi] [--json]\n"
    "       LAUNCHER armci-info --check --deep [--mpi] [--json | --report FILE]\n"
    "                           [--time SECONDS] [--seed N]\n"
    "\n"
    "Shows Longarm's version and build options, this host's RDMA devices, libfabric providers\n"
    "and limits, and every setting, then any problems with their remedies.\n"
    "\n"
    "  --check    join the job instead: show its nodes, servers, bindings and transport,\n"
    "             and move verified data between every pair of nodes\n"
    "  --deep     with --check, qualify a cluster: time every link, test order and\n"
    "             atomicity, look for better settings, and write a report in JSON\n"
    "  --report   the file for that report (default " DEFAULT_REPORT ")\n"
    "  --time     about how long that may take (default 120)\n"
    "  --seed     the seed of its tests (default 1)\n"
    "  --mpi      with --check, start MPI first, as Global Arrays programs do; this is\n"
    "             implied under a launcher that has no PMIx, such as MPICH's\n"
    "  --json     write JSON in place of text\n"
    "  --help     show this text\n"
    "  --version  show the version\n"
    "\n"
    "The exit status is 0 if there are only warnings, 1 after an error and 2 for bad usage.\n";

struct options {
    int check;
    int mpi;
    int json;
    int help;
    int version;
    int deep;
    const char *report;
    uint64_t seconds;
    uint64_t seed;
    const char *needs_deep; /* the name of an option that was given */
};

static bool read_number(const char *name, uint64_t least, uint64_t most, uint64_t *number)
{
    char *end;

    *number = strtoull(optarg, &end, 10);
    if (isdigit((unsigned char)optarg[0]) && *end == '\0' && *number >= least && *number <= most)
        return true;
    fprintf(stderr, "armci-info: --%s is '%s', but must be a whole number from %llu to %llu\n",
            name, optarg, (unsigned long long)least, (unsigned long long)most);
    return false;
}

static bool read_deep_option(int letter, const char *name, struct options *options)
{
    options->needs_deep = name;
    if (letter == 't')
        return read_number(name, 1, MOST_SECONDS, &options->seconds);
    if (letter == 's')
        return read_number(name, 0, UINT32_MAX, &options->seed);
    options->report = optarg;
    return true;
}

static bool read_options(int argc, char **argv, struct options *options)
{
    const struct option known[] = {
        {"check", no_argument, &options->check, 1},     {"deep", no_argument, &options->deep, 1},
        {"report", required_argument, NULL, 'r'},       {"time", required_argument, NULL, 't'},
        {"seed", required_argument, NULL, 's'},         {"mpi", no_argument, &options->mpi, 1},
        {"json", no_argument, &options->json, 1},       {"help", no_argument, NULL, 'h'},
        {"version", no_argument, &options->version, 1}, {0}};
    int found;
    int index = 0;

    while ((found = getopt_long(argc, argv, "h", known, &index)) != -1) {
        if (found == 'h')
            options->help = true;
        else if (found == '?' ||
                 (found != 0 && !read_deep_option(found, known[index].name, options)))
            return false;
    }
    if (optind < argc)
        fprintf(stderr, "armci-info: unexpected argument '%s'\n", argv[optind]);
    else if (options->deep && !options->check)
        fprintf(stderr, "armci-info: --deep needs --check\n");
    else if (options->needs_deep && !options->deep)
        fprintf(stderr, "armci-info: --%s needs --deep\n", options->needs_deep);
    else if (options->report && options->json)
        fprintf(stderr, "armci-info: --json writes the report to standard output, so --report "
                        "cannot be given too\n");
    else if (options->mpi && !options->check)
        fprintf(stderr, "armci-info: --mpi needs --check\n");
    else if (options->mpi && !LONGARM_HAVE_MPI)
        fprintf(stderr, "armci-info: --mpi needs a build of Longarm with MPI\n");
    else
        return true;
    return false;
}

static bool describe_host(bool as_json)
{
    static struct problems problems;
    struct larm_json json = {.out = stdout};

    examine_settings(&problems);
    examine_variables(&problems);
    const int devices = examine_providers(&problems) ? 0 : examine_devices(&problems);

    examine_interfaces(&problems);
    examine_limits(&problems, devices > 0);
    if (as_json) {
        begin_json(&json, "longarm-info");
        write_build(&json);
        write_devices(&json);
        write_providers(&json);
        write_limits(&json);
        write_settings(&json);
        write_problems(&problems, &json);
        larm_json_close(&json, '}');
    } else {
        print_build();
        print_devices();
        print_providers();
        print_limits();
        print_settings();
        print_problems(&problems);
    }
    return problems.errors == 0;
}

static bool launcher_needs_mpi(void)
{
    return larm_launch_trace().size != 1 && strcmp(larm_boot_name(), "none") == 0;
}

static bool run_check(const struct options *options, int *argc, char ***argv)
{
    const bool with_mpi = options->mpi || (LONGARM_HAVE_MPI && launcher_needs_mpi());
    const struct deep_options deep = {options->seconds * LARM_SECOND, options->seed};
    struct report report = {.has_text = !options->json, .has_json = options->json || options->deep};

    if (options->deep && !options->json)
        report.path = options->report ? options->report : DEFAULT_REPORT;
    if (with_mpi)
        armci_msg_init(argc, argv);
    ARMCI_Init();
    bool ok = report_begin(&report, options->deep ? "longarm-deep-check" : "longarm-check") &&
              check_job(options->deep ? &deep : NULL, &report);

    ok &= report_end(&report);
    /* The launcher may end this rank as soon as another has left with a failure. */
    fflush(stdout);
    ARMCI_Finalize();
    if (with_mpi)
        armci_msg_finalize();
    return ok;
}

int main(int argc, char **argv)
{
    struct options options = {.seconds = DEFAULT_SECONDS, .seed = 1};
    bool ok = true;

    if (!read_options(argc, argv, &options)) {
        fprintf(stderr, "Try 'armci-info --help'.\n");
        return EXIT_USAGE;
    }
    if (options.help)
        fputs(usage, stdout);
    else if (options.version)
        printf("armci-info (Longarm) %s\n", ARMCIX_Version());
    else
        ok = options.check ? run_check(&options, &argc, &argv) : describe_host(options.json);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        fprintf(stderr, "armci-info: cannot write the output\n");
        return EXIT_FAILURE;
    }
    return ok ? EXIT_SUCCESS : EXIT_FAILURE;
}
