#include "faults/helpers.h"

#include <errno.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "tap.h"

void sleep_ms(long milliseconds)
{
    struct timespec until;

    REQUIRE(clock_gettime(CLOCK_MONOTONIC, &until) == 0);
    until.tv_nsec += milliseconds * 1000000;
    until.tv_sec += until.tv_nsec / 1000000000;
    until.tv_nsec %= 1000000000;
    while (clock_nanosleep(CLOCK_MONOTONIC, TIMER_ABSTIME, &until, NULL) == EINTR)
        continue;
}

int run_shell(const char *command)
{
    char *arguments[] = {"sh", "-c", (char *)command, NULL};
    pid_t child;
    int status;

    REQUIRE(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
    while (waitpid(child, &status, 0) != child)
        REQUIRE(errno == EINTR);
    return status;
}

void set_wire(const char *action)
{
    char command[64];

    snprintf(command, sizeof command, "lab-wire node1 %s", action);
    REQUIRE(run_shell(command) == 0);
}
