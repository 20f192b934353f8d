#include "base/log.h"

#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

/* All relaxed: each is one word that publishes nothing but constant data. */
static atomic_int log_rank = -1;
static atomic_int log_level = LARM_LOG_WARNING;
static const struct larm_fatal_hooks *_Atomic fatal_hooks;

void larm_log_set_rank(int rank)
{
    atomic_store_explicit(&log_rank, rank, memory_order_relaxed);
}

void larm_log_set_level(enum larm_log_level level)
{
    atomic_store_explicit(&log_level, (int)level, memory_order_relaxed);
}

void larm_log_set_hooks(const struct larm_fatal_hooks *hooks)
{
    atomic_store_explicit(&fatal_hooks, hooks, memory_order_relaxed);
}

bool larm_log_enabled(enum larm_log_level level)
{
    return (int)level <= atomic_load_explicit(&log_level, memory_order_relaxed);
}

/* Bypasses stdio, whose lock the failing thread may hold, and keeps ranks' lines apart. */
static void write_line(const char *line, size_t length)
{
    while (length > 0) {
        const ssize_t written = write(STDERR_FILENO, line, length);

        if (written < 0 && errno == EINTR)
            continue;
        if (written <= 0)
            return;
        line += written;
        length -= (size_t)written;
    }
}

LARM_PRINTF(3, 0)
static void emit(enum larm_log_level level, const char *call, const char *format, va_list arguments)
{
    static const char *const level_names[] = {"error", "warning", "info", "debug"};
    const int rank = atomic_load_explicit(&log_rank, memory_order_relaxed);
    const int saved_errno = errno;
    struct utsname host;
    char who[24] = "";
    char text[1536];
    char line[2048];

    if (rank >= 0)
        snprintf(who, sizeof who, "rank %d ", rank);
    vsnprintf(text, sizeof text, format, arguments);
    snprintf(line, sizeof line, "longarm: %s: %son %s: %.64s%s%s\n", level_names[level], who,
             uname(&host) == 0 ? host.nodename : "an unknown host", call ? call : "",
             call ? ": " : "", text);
    write_line(line, strlen(line));
    errno = saved_errno;
}

void larm_log(enum larm_log_level level, const char *format, ...)
{
    va_list arguments;

    if (!larm_log_enabled(level))
        return;
    va_start(arguments, format);
    emit(level, NULL, format, arguments);
    va_end(arguments);
}

/* Lets one thread end the process. Returns true to that thread the first time it asks. */
static bool begin_ending(void)
{
    static atomic_flag ending = ATOMIC_FLAG_INIT;
    static _Thread_local bool is_ender;

    if (is_ender)
        return false;
    /* Relaxed: the losers read nothing that the winner wrote. */
    while (atomic_flag_test_and_set_explicit(&ending, memory_order_relaxed))
        pause();
    is_ender = true;
    return true;
}

static bool is_unread_pipe(int fd)
{
    struct stat file;
    int unread;

    return fstat(fd, &file) == 0 && S_ISFIFO(file.st_mode) && ioctl(fd, FIONREAD, &unread) == 0 &&
           unread > 0;
}

/* MPICH's launcher drops whatever it has not yet read when a rank aborts. */
static void await_reader(void)
{
    /* Neighbours give the rank that speaks for them a second. */
    enum { PATIENCE_MS = 500 };

    for (int waited = 0; waited < PATIENCE_MS; waited++) {
        if (!is_unread_pipe(STDERR_FILENO) && !is_unread_pipe(STDOUT_FILENO))
            return;
        usleep(1000);
    }
}

static _Noreturn void end_job(int status)
{
    const struct larm_fatal_hooks *hooks = atomic_load_explicit(&fatal_hooks, memory_order_relaxed);

    /* The program's last output often explains the failure, but is not worth a deadlock. */
    if (ftrylockfile(stdout) == 0) {
        fflush(stdout);
        funlockfile(stdout);
    }
    /* Before the announcement, at which the neighbours abort too. */
    if (hooks && hooks->abort)
        await_reader();
    if (hooks && hooks->announce)
        hooks->announce(status);
    if (hooks && hooks->report)
        hooks->report();
    if (hooks && hooks->abort)
        hooks->abort(status);
    _exit(status);
}

void larm_terminate(int status)
{
    /* Launchers take 0 for success, and the shell keeps only the low byte. */
    if ((status & 0xff) == 0)
        status = EXIT_FAILURE;
    if (!begin_ending())
        _exit(status);
    end_job(status);
}

void larm_fatal(const char *call, const char *format, ...)
{
    const struct larm_fatal_hooks *hooks = atomic_load_explicit(&fatal_hooks, memory_order_relaxed);
    va_list arguments;

    if (!begin_ending())
        _exit(EXIT_FAILURE);
    if (!hooks || !hooks->claim || hooks->claim()) {
        va_start(arguments, format);
        emit(LARM_LOG_ERROR, call, format, arguments);
        va_end(arguments);
    }
    end_job(EXIT_FAILURE);
}

static const char *usual_remedy(int error)
{
    switch (error) {
    case EMFILE:
    case ENFILE:
        return "raise the limit on open files (ulimit -n)";
    case ENOMEM:
    case ENOBUFS:
        return "give the job more memory, or run fewer ranks on each node";
    case EAGAIN:
        return "check the limits on processes and memory (ulimit -u, ulimit -v)";
    case EPERM:
    case EACCES:
    case ENOSYS:
        return "check that the kernel and the container's policy allow this call";
    default:
        return "please report this to Longarm's maintainers";
    }
}

void larm_fatal_errno(const char *call)
{
    const int error = errno;

    larm_fatal(call, "%s; %s", larm_strerror(error), usual_remedy(error));
}

const char *larm_strerror(int error)
{
    static _Thread_local char text[96];

    return strerror_r(error, text, sizeof text);
}

struct larm_size_text larm_size_text(uint64_t bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    struct larm_size_text result;
    double value = (double)bytes;
    size_t unit = 0;

    for (; value >= 1024; unit++)
        value /= 1024;
    snprintf(result.text, sizeof result.text, "%.4g %s", value, units[unit]);
    return result;
}
