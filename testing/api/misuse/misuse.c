/*
 * Each bad call must end the job with one message that names the call and the argument, having
 * written nothing out of bounds.
 *
 *     misuse              tries every fault on every call, each in a one-rank child, and prints TAP
 *     misuse --list       lists CALL FAULT ARGUMENT for the faults that concern the target
 *     misuse CALL FAULT   commits one fault, on rank 0 of a job, against its last rank
 */
#include <regex.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "arguments.h"

enum { SECONDS_ALLOWED = 60, OUTPUT_BYTES = 4096 };

static const char verdict[] = "guards intact\n";
static int64_t unanswered_allowed;

/* The library may ask another node about an address, which is answered. A write is not. */
static int64_t unanswered(void)
{
    return (int64_t)(counter("origin.requests") + counter("origin.rdma_writes") -
                     counter("origin.replies"));
}

static ssize_t give_verdict(void *cookie, const char *text, size_t length)
{
    (void)cookie;
    if (!guards_are_intact())
        return dprintf(STDERR_FILENO, "a guard was overwritten\n");
    if (unanswered() > unanswered_allowed)
        return dprintf(STDERR_FILENO, "the transfer was started\n");
    return write(STDERR_FILENO, text, length);
}

/* The library flushes standard output as it ends the job, which is the last chance to look. */
static void arrange_verdict(const struct call *call)
{
    stdout = fopencookie(NULL, "w", (cookie_io_functions_t){.write = give_verdict});
    REQUIRE(stdout && fputs(verdict, stdout) >= 0);
    /*
     * A vector's first descriptor is valid, and may be on its way before the second is refused. A
     * get's answer may then share one message with the answer about the address.
     */
    unanswered_allowed = unanswered() + (strstr(call->arguments, "iov") != NULL);
}

/* With no fault the call is valid. Returns only if the library let it pass. */
static void commit(const struct call *call, const struct fault *fault)
{
    REQUIRE(ARMCI_Init() == 0);
    me = armci_msg_me();
    nproc = armci_msg_nproc();
    prepare(call);
    if (me != 0) {
        ARMCI_Barrier();
        return;
    }
    if (fault) {
        fault->spoil();
        arrange_verdict(call);
    }
    call->make();
}

static void call_before_init(const struct call *call, const struct fault *fault)
{
    (void)fault;
    prepare_without_init();
    call->make();
}

static void call_after_finalize(const struct call *call, const struct fault *fault)
{
    (void)fault;
    REQUIRE(ARMCI_Init() == 0);
    nproc = 1;
    prepare(call);
    REQUIRE(ARMCI_Finalize() == 0);
    call->make();
}

struct outcome {
    int status;
    char output[OUTPUT_BYTES];
};

static struct outcome in_child(void (*body)(const struct call *, const struct fault *),
                               const struct call *call, const struct fault *fault)
{
    struct outcome outcome = {0};
    size_t length = 0;
    int ends[2];

    REQUIRE(pipe(ends) == 0);

    const pid_t child = fork();

    REQUIRE(child >= 0);
    if (child == 0) {
        REQUIRE(dup2(ends[1], STDOUT_FILENO) >= 0 && dup2(ends[1], STDERR_FILENO) >= 0);
        alarm(SECONDS_ALLOWED);
        body(call, fault);
        _exit(EXIT_SUCCESS);
    }
    close(ends[1]);
    for (ssize_t got;
         (got = read(ends[0], outcome.output + length, OUTPUT_BYTES - 1 - length)) > 0;)
        length += (size_t)got;
    close(ends[0]);
    REQUIRE(waitpid(child, &outcome.status, 0) == child);
    return outcome;
}

static bool matches(const char *text, const char *pattern)
{
    regex_t compiled;

    REQUIRE(regcomp(&compiled, pattern, REG_EXTENDED | REG_NOSUB) == 0);

    const bool found = regexec(&compiled, text, 0, NULL, 0) == 0;

    regfree(&compiled);
    return found;
}

static void report(bool passed, const struct call *call, const char *label, struct outcome *outcome)
{
    for (char *newline; (newline = strchr(outcome->output, '\n'));)
        *newline = '|';
    CHECK_THAT(passed, "%s, %s: wait status 0x%x: %s", call->name, label, outcome->status,
               outcome->output);
}

static void expect_success(struct outcome outcome, const struct call *call, const char *label)
{
    report(outcome.status == 0 && !outcome.output[0], call, label, &outcome);
}

/* The output must be the one message, then only what follows. */
static void expect_refusal(struct outcome outcome, const struct call *call, const char *label,
                           const char *word, const char *follows)
{
    char pattern[256];

    snprintf(pattern, sizeof pattern,
             "^longarm: error: (rank 0 )%son [^ ]+: %s: [^\n]*\\b(%s)\\b[^\n]*\n%s$",
             *follows ? "" : "?", call->name, word, follows);
    report(WIFEXITED(outcome.status) && WEXITSTATUS(outcome.status) != 0 &&
               matches(outcome.output, pattern),
           call, label, &outcome);
}

static const struct call *current;

static void try_current_call(void)
{
    expect_success(in_child(commit, current, NULL), current, "valid");
    if (current->needs_init) {
        expect_refusal(in_child(call_before_init, current, NULL), current, "before Init",
                       "ARMCI_Init", "");
        expect_refusal(in_child(call_after_finalize, current, NULL), current, "after Finalize",
                       "ARMCI_Init", "");
    } else {
        expect_success(in_child(call_before_init, current, NULL), current, "before Init");
    }
    for (const struct fault *fault = faults; fault < faults + fault_count; fault++)
        if (fault_applies(fault, current))
            expect_refusal(in_child(commit, current, fault), current, fault->label, fault->argument,
                           verdict);
}

static void every_fault_applies_to_some_call(void)
{
    size_t pairs = 0;

    for (const struct fault *fault = faults; fault < faults + fault_count; fault++) {
        const size_t before = pairs;

        for (size_t i = 0; i < call_count; i++)
            pairs += fault_applies(fault, &calls[i]);
        CHECK_THAT(pairs > before, "no call has the variables of %s", fault->label);
    }
    tap_note("%zu bad calls of %zu functions", pairs, call_count);
}

static int try_everything(void)
{
    TAP_RUN(every_fault_applies_to_some_call);
    for (current = calls; current < calls + call_count; current++)
        tap_run(current->name, try_current_call);
    return tap_done();
}

int main(int argc, char **argv)
{
    if (argc == 1)
        return try_everything();
    for (const struct fault *fault = faults; fault < faults + fault_count; fault++) {
        for (const struct call *call = calls; call < calls + call_count; call++) {
            if (!fault->concerns_target || !fault_applies(fault, call))
                continue;
            if (argc == 2) {
                printf("%s %s %s\n", call->name, fault->label, fault->argument);
            } else if (strcmp(argv[1], call->name) == 0 && strcmp(argv[2], fault->label) == 0) {
                commit(call, fault);
                _exit(EXIT_SUCCESS);
            }
        }
    }
    return argc == 2 ? EXIT_SUCCESS : EXIT_FAILURE;
}
