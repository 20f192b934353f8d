#include "process.h"

#include <dirent.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tap.h"

enum { STATUS_BYTES = 256 };

/* Present under sanitizers, whose quarantine and shadow memory make the resident size useless. */
size_t sanitizer_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes")
    __attribute__((weak));

/* Counts all of a directory's entries if is_counted is NULL. */
static long count_entries(const char *path, bool (*is_counted)(const char *name))
{
    DIR *directory = opendir(path);
    long count = 0;

    REQUIRE(directory);
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.' && (!is_counted || is_counted(entry->d_name));
    closedir(directory);
    return count;
}

long open_descriptors(void)
{
    return count_entries("/proc/self/fd", NULL) - 1;
}

/* The fields after a thread's name, from its state on; NULL if it has gone. */
static const char *read_status(const char *thread, char line[STATUS_BYTES])
{
    char path[300];

    snprintf(path, sizeof path, "/proc/self/task/%s/stat", thread);

    FILE *stat = fopen(path, "re");
    const char *name_end = stat && fgets(line, STATUS_BYTES, stat) ? strrchr(line, ')') : NULL;

    if (stat)
        fclose(stat);
    return name_end ? name_end + 2 : NULL;
}

/* The kernel may list a thread for a while after pthread_join has returned. */
static bool is_alive(const char *thread)
{
    enum { FIELDS_BEFORE_FLAGS = 6, EXITING = 4 };
    char line[STATUS_BYTES];
    const char *field = read_status(thread, line);

    for (int i = 0; field && i < FIELDS_BEFORE_FLAGS; i++)
        field = strchr(field + 1, ' ');
    return field && !(strtoul(field, NULL, 10) & EXITING);
}

long running_threads(void)
{
    return count_entries("/proc/self/task", is_alive);
}

static bool is_awake(const char *thread)
{
    char line[STATUS_BYTES];
    const char *state = read_status(thread, line);

    return state && *state == 'R';
}

bool other_threads_sleep(void)
{
    return count_entries("/proc/self/task", is_awake) == 1;
}

long mappings_of(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[2 * PATH_MAX];
    long count = 0;

    REQUIRE(maps);
    while (fgets(line, sizeof line, maps))
        count += strstr(line, name) != NULL;
    fclose(maps);
    return count;
}

long memory_mappings(void)
{
    return mappings_of("");
}

long mapped_bytes(const char *name)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    char line[2 * PATH_MAX];
    long bytes = 0;

    REQUIRE(maps);
    for (char *dash; fgets(line, sizeof line, maps);) {
        const unsigned long start = strtoul(line, &dash, 16);

        if (strstr(line, name))
            bytes += (long)(strtoul(dash + 1, NULL, 16) - start);
    }
    fclose(maps);
    return bytes;
}

long status_bytes(const char *field)
{
    FILE *status = fopen("/proc/self/status", "re");
    char line[256];
    long kib = -1;

    REQUIRE(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtol(line + strlen(field), NULL, 10);
    fclose(status);
    REQUIRE(kib >= 0);
    return kib * 1024;
}

long private_bytes(void)
{
    return sanitizer_bytes ? (long)sanitizer_bytes() : status_bytes("RssAnon:");
}

long malloc_bytes(void)
{
    if (sanitizer_bytes)
        return (long)sanitizer_bytes();

    const struct mallinfo2 info = mallinfo2();

    return (long)(info.uordblks + info.hblkhd);
}

void freeze_ms(long milliseconds)
{
    struct sigevent thaw = {.sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGCONT};
    const struct timespec period = {milliseconds / 1000, milliseconds % 1000 * 1000000};
    timer_t timer;

    /* The timer repeats, in case it first fires before the process has stopped. */
    REQUIRE(timer_create(CLOCK_MONOTONIC, &thaw, &timer) == 0);
    REQUIRE(timer_settime(timer, 0, &(struct itimerspec){period, period}, NULL) == 0);
    REQUIRE(raise(SIGSTOP) == 0);
    REQUIRE(timer_delete(timer) == 0);
}
