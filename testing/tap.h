/*
 * Checks and TAP output for test programs. Needs nothing from the library.
 *
 *     static void sums_are_exact(void) { CHECK_EQ(sum(2, 2), 4); }
 *     int main(void) { TAP_RUN(sums_are_exact); return tap_done(); }
 */
#ifndef TESTING_TAP_H
#define TESTING_TAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

/* A failed check says where and why, and the case goes on. Any thread may check. */
#define CHECK(condition) CHECK_THAT(condition, "%s", #condition)
#define CHECK_THAT(condition, ...) tap_check((condition), __FILE__, __LINE__, __VA_ARGS__)
#define CHECK_EQ(actual, expected)                                                                 \
    tap_check_integer((long long)(actual), (long long)(expected), __FILE__, __LINE__, #actual)
#define CHECK_REAL(actual, expected) tap_check_real(actual, expected, __FILE__, __LINE__, #actual)
#define CHECK_TEXT(actual, expected) tap_check_text(actual, expected, __FILE__, __LINE__, #actual)
#define CHECK_BYTES(actual, expected, bytes)                                                       \
    tap_check_bytes(actual, expected, bytes, __FILE__, __LINE__, #actual)
/* For what a case cannot go on without: ends the program. */
#define REQUIRE(condition) ((condition) ? (void)0 : tap_bail_out(__FILE__, __LINE__, #condition))

/* Runs a function as one case. It passes if it made a check and none failed. */
#define TAP_RUN(function) tap_run(#function, function)
void tap_run(const char *name, void (*function)(void));
/* Report one result directly. */
bool tap_ok(bool passed, const char *format, ...) __attribute__((format(printf, 2, 3)));
void tap_skip(const char *name, const char *reason);
void tap_note(const char *format, ...) __attribute__((format(printf, 1, 2)));
/* Prints the plan. Returns the program's exit status. */
int tap_done(void);

/* A seeded generator: the same state gives the same numbers everywhere. */
uint64_t tap_random(uint64_t *state);
/* TEST_SEED from the environment, or 1. */
uint64_t tap_seed(void);

/* For harnesses: the checks since the last call, and a label for this process's notes. */
struct tap_tally {
    long checks;
    long failures;
};
struct tap_tally tap_take_tally(void);
void tap_set_rank(int rank);

bool tap_check(bool passed, const char *file, int line, const char *format, ...)
    __attribute__((format(printf, 4, 5)));
bool tap_check_integer(long long actual, long long expected, const char *file, int line,
                       const char *what);
bool tap_check_real(double actual, double expected, const char *file, int line, const char *what);
bool tap_check_text(const char *actual, const char *expected, const char *file, int line,
                    const char *what);
bool tap_check_bytes(const void *actual, const void *expected, size_t bytes, const char *file,
                     int line, const char *what);
_Noreturn void tap_bail_out(const char *file, int line, const char *what);

#endif
