#include "process.h"

#include <dirent.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "tap.h"

/* Present under sanitizers, whose quarantine and shadow memory make the resident size useless. */
size_t sanitizer_bytes(void) __asm__("__sanitizer_get_current_allocated_bytes")
    __attribute__((weak));

static long count_entries(const char *path)
{
    DIR *directory = opendir(path);
    long count = 0;

    REQUIRE(directory);
    for (const struct dirent *entry; (entry = readdir(directory));)
        count += entry->d_name[0] != '.';
    closedir(directory);
    return count;
}

long open_descriptors(void)
{
    return count_entries("/proc/self/fd") - 1;
}

long running_threads(void)
{
    return count_entries("/proc/self/task");
}

static bool is_running(const char *thread)
{
    char path[300];
    char line[256] = "";

    snprintf(path, sizeof path, "/proc/self/task/%s/stat", thread);

    FILE *stat = fopen(path, "re");
    const bool running = stat && fgets(line, sizeof line, stat) && strstr(line, ") R ");

    if (stat)
        fclose(stat);
    return running;
}

bool other_threads_sleep(void)
{
    DIR *directory = opendir("/proc/self/task");
    int running = 0;

    REQUIRE(directory);
    for (const struct dirent *entry; (entry = readdir(directory));)
        running += entry->d_name[0] != '.' && is_running(entry->d_name);
    closedir(directory);
    return running == 1;
}

long memory_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    long lines = 0;

    REQUIRE(maps);
    for (int c; (c = getc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

long private_bytes(void)
{
    static const char field[] = "RssAnon:";
    char line[256];
    long kib = -1;

    if (sanitizer_bytes)
        return (long)sanitizer_bytes();

    FILE *status = fopen("/proc/self/status", "re");

    REQUIRE(status);
    while (fgets(line, sizeof line, status))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtol(line + strlen(field), NULL, 10);
    fclose(status);
    REQUIRE(kib >= 0);
    return kib * 1024;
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
