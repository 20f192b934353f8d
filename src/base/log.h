/*
 * Messages and fatal errors. Each is one write to standard error:
 *
 *     longarm: error: rank 3 on HOST: CALL: cause; remedy
 *
 * Report where the fault is found, once, and give the remedy where there is one.
 */
#ifndef LARM_BASE_LOG_H
#define LARM_BASE_LOG_H

#include "base/util.h"

enum larm_log_level { LARM_LOG_ERROR, LARM_LOG_WARNING, LARM_LOG_INFO, LARM_LOG_DEBUG };

/* How upper layers take part in ending the job. Any member may be NULL. */
struct larm_fatal_hooks {
    bool (*claim)(void);          /* false if another rank has already reported the job's end */
    void (*announce)(int status); /* tells the other ranks; may run on any thread, under any lock */
    void (*abort)(int status);    /* asks the launcher to end the job */
    void (*report)(void); /* saves what is known, between those two; runs as announce does */
};

/* Until these are set, messages name no rank and warnings are shown. */
void larm_log_set_rank(int rank);
void larm_log_set_level(enum larm_log_level level);
void larm_log_set_hooks(const struct larm_fatal_hooks *hooks);

bool larm_log_enabled(enum larm_log_level level);
void larm_log(enum larm_log_level level, const char *format, ...) LARM_PRINTF(2, 3);
#define larm_warn(...) larm_log(LARM_LOG_WARNING, __VA_ARGS__)
#define larm_info(...) larm_log(LARM_LOG_INFO, __VA_ARGS__)
#define larm_debug(...) larm_log(LARM_LOG_DEBUG, __VA_ARGS__)

/* Ends the job. call is the public function, or the system, verbs, PMIx or MPI call, at fault. */
_Noreturn void larm_fatal(const char *call, const char *format, ...) LARM_PRINTF(2, 3)
    __attribute__((cold));
/* The same for a call that set errno, with the usual remedy for that cause. */
_Noreturn void larm_fatal_errno(const char *call) __attribute__((cold));
/* Ends the job without a word, when the cause has been reported. */
_Noreturn void larm_terminate(int status);

/* Thread-safe strerror. The text lasts until the thread's next call. */
const char *larm_strerror(int error);
/* Like "1.5 GiB". Returned by value so that larm_size_text(n).text can be a printf argument. */
struct larm_size_text {
    char text[24];
};
struct larm_size_text larm_size_text(uint64_t bytes);

#endif
