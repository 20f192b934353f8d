#include "sim/child.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tap.h"

int sim_run_in_child(void (*run)(uint64_t seed), uint64_t seed, char *output, size_t capacity)
{
    int ends[2];
    int status;

    REQUIRE(pipe(ends) == 0 && fflush(stdout) == 0);
    const pid_t child = fork();

    REQUIRE(child >= 0);
    if (child == 0) {
        REQUIRE(dup2(ends[1], STDERR_FILENO) >= 0);
        run(seed);
        _exit(EXIT_SUCCESS);
    }
    REQUIRE(close(ends[1]) == 0 && waitpid(child, &status, 0) == child);
    const ssize_t length = read(ends[0], output, capacity - 1);

    REQUIRE(length >= 0 && close(ends[0]) == 0);
    output[length] = '\0';
    return status;
}
