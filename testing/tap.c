#include "tap.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { FAILURES_SHOWN_PER_CASE = 8, TEXT_SIZE = 1024 };

/* Relaxed, so that checking adds no ordering that would hide a race from ThreadSanitizer. */
static atomic_long checks;
static atomic_long failures;
static int results;
static int failed_results;
static int note_rank = -1;

/* Not through stdio, which drops its buffer if a signal interrupts a write to mpirun's terminal. */
__attribute__((format(printf, 1, 2))) static void print(const char *format, ...)
{
    char line[2 * TEXT_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(line, sizeof line, format, arguments);
    va_end(arguments);
    fflush(stdout);
    for (const char *rest = line; *rest;) {
        const ssize_t written = write(STDOUT_FILENO, rest, strlen(rest));

        if (written < 0 && errno != EINTR)
            return;
        rest += written < 0 ? 0 : written;
    }
}

void tap_set_rank(int rank)
{
    note_rank = rank;
}

void tap_note(const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    if (note_rank >= 0)
        print("# rank %d: %s\n", note_rank, text);
    else
        print("# %s\n", text);
}

bool tap_check(bool passed, const char *file, int line, const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;

    atomic_fetch_add_explicit(&checks, 1, memory_order_relaxed);
    if (passed)
        return true;
    if (atomic_fetch_add_explicit(&failures, 1, memory_order_relaxed) < FAILURES_SHOWN_PER_CASE) {
        va_start(arguments, format);
        vsnprintf(text, sizeof text, format, arguments);
        va_end(arguments);
        tap_note("%s:%d: failed: %s", file, line, text);
    }
    return false;
}

bool tap_check_integer(long long actual, long long expected, const char *file, int line,
                       const char *what)
{
    return tap_check(actual == expected, file, line, "%s is %lld, not %lld", what, actual,
                     expected);
}

bool tap_check_real(double actual, double expected, const char *file, int line, const char *what)
{
    return tap_check(actual == expected, file, line, "%s is %.17g, not %.17g", what, actual,
                     expected);
}

bool tap_check_text(const char *actual, const char *expected, const char *file, int line,
                    const char *what)
{
    return tap_check(actual && strcmp(actual, expected) == 0, file, line,
                     "%s is \"%s\", not \"%s\"", what, actual ? actual : "(null)", expected);
}

bool tap_check_bytes(const void *actual, const void *expected, size_t bytes, const char *file,
                     int line, const char *what)
{
    const unsigned char *got = actual;
    const unsigned char *wanted = expected;
    size_t at = 0;

    if (bytes == 0 || memcmp(got, wanted, bytes) == 0)
        return tap_check(true, file, line, "%s", what);
    while (at < bytes - 1 && got[at] == wanted[at])
        at++;
    return tap_check(false, file, line, "byte %zu of %zu at %s is 0x%02x, not 0x%02x", at, bytes,
                     what, got[at], wanted[at]);
}

void tap_bail_out(const char *file, int line, const char *what)
{
    tap_note("%s:%d: failed: %s", file, line, what);
    print("Bail out! %s\n", what);
    _Exit(EXIT_FAILURE);
}

struct tap_tally tap_take_tally(void)
{
    return (struct tap_tally){atomic_exchange_explicit(&checks, 0, memory_order_relaxed),
                              atomic_exchange_explicit(&failures, 0, memory_order_relaxed)};
}

bool tap_ok(bool passed, const char *format, ...)
{
    char text[TEXT_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    failed_results += !passed;
    print("%sok %d - %s\n", passed ? "" : "not ", ++results, text);
    return passed;
}

void tap_skip(const char *name, const char *reason)
{
    tap_ok(true, "%s # SKIP %s", name, reason);
}

static void report_stray_failures(void)
{
    if (tap_take_tally().failures > 0)
        tap_ok(false, "checks made outside any case");
}

void tap_run(const char *name, void (*function)(void))
{
    report_stray_failures();
    function();

    const struct tap_tally tally = tap_take_tally();

    if (tally.checks == 0)
        tap_note("%s checked nothing", name);
    tap_ok(tally.checks > 0 && tally.failures == 0, "%s", name);
}

int tap_done(void)
{
    report_stray_failures();
    if (results == 0)
        tap_ok(false, "some case ran");
    print("1..%d\n", results);
    return failed_results == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

/* SplitMix64. */
uint64_t tap_random(uint64_t *state)
{
    uint64_t bits = *state += 0x9e3779b97f4a7c15U;

    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return bits ^ (bits >> 31);
}

uint64_t tap_seed(void)
{
    const char *text = getenv("TEST_SEED");

    return text && *text ? strtoull(text, NULL, 0) : 1;
}
