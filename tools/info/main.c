/* armci-info: what Longarm is built with, what it finds on this host, and whether a job works. */
#include <armcix.h>
#include <getopt.h>
#include <stdlib.h>
#include <string.h>

#include "base/settings.h"
#include "boot/boot.h"
#include "boot/environment.h"
#include "tools/info/check.h"
#include "tools/info/host.h"

/* Raised when a member of the JSON goes or changes its meaning, but not for a new one. */
#define FORMAT_VERSION 1
#define EXIT_USAGE 2

static const char usage[] =
    "usage: armci-info [--json]\n"
    "       LAUNCHER armci-info --check [--mpi] [--json]\n"
    "\n"
    "Shows Longarm's version and build options, this host's RDMA devices, libfabric providers\n"
    "and limits, and every setting, then any problems with their remedies.\n"
    "\n"
    "  --check    join the job instead: show its nodes, servers, bindings and transport,\n"
    "             and move verified data between every pair of nodes\n"
    "  --mpi      with --check, start MPI first, as Global Arrays programs do; this is\n"
    "             implied under a launcher that has no PMIx, such as MPICH's\n"
    "  --json     write JSON\n"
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
};

static bool read_options(int argc, char **argv, struct options *options)
{
    const struct option known[] = {
        {"check", no_argument, &options->check, 1},     {"mpi", no_argument, &options->mpi, 1},
        {"json", no_argument, &options->json, 1},       {"help", no_argument, NULL, 'h'},
        {"version", no_argument, &options->version, 1}, {0}};
    int found;

    while ((found = getopt_long(argc, argv, "h", known, NULL)) != -1) {
        if (found == '?')
            return false;
        options->help |= found == 'h';
    }
    if (optind < argc)
        fprintf(stderr, "armci-info: unexpected argument '%s'\n", argv[optind]);
    else if (options->mpi && !options->check)
        fprintf(stderr, "armci-info: --mpi needs --check\n");
    else if (options->mpi && !LONGARM_HAVE_MPI)
        fprintf(stderr, "armci-info: --mpi needs a build of Longarm with MPI\n");
    else
        return true;
    return false;
}

static void begin_json(struct larm_json *json, const char *format)
{
    larm_json_open(json, NULL, '{');
    larm_json_text(json, "format", format);
    larm_json_integer(json, "version", FORMAT_VERSION);
    larm_json_text(json, "library", ARMCIX_Version());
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
    struct larm_json json = {.out = stdout};

    if (with_mpi)
        armci_msg_init(argc, argv);
    ARMCI_Init();
    const bool writes_json = options->json && armci_msg_me() == 0;

    if (writes_json)
        begin_json(&json, "longarm-check");
    const bool ok = check_job(writes_json ? &json : NULL);

    if (writes_json)
        larm_json_close(&json, '}');
    /* The launcher may end this rank as soon as another has left with a failure. */
    fflush(stdout);
    ARMCI_Finalize();
    if (with_mpi)
        armci_msg_finalize();
    return ok;
}

int main(int argc, char **argv)
{
    struct options options = {0};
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
