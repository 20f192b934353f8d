#include "rig.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "net/host.h"
#include "net/verbs/ops.h"

static int descriptors;
static int objects;

static void begin(void)
{
    larm_settings_load();
    larm_counters_reset();
    descriptors = count_descriptors();
    objects = strict_live_objects();
}

static void check_nothing_is_left(void)
{
    CHECK_EQ(COUNTER(PINNED_BYTES), 0);
    CHECK_EQ(COUNTER(QUEUE_PAIRS), 0);
    CHECK_EQ(strict_live_objects(), objects);
    CHECK_EQ(count_descriptors(), descriptors);
}

const struct fixture verbs_fixture = {
    .ops = &larm_verbs_ops, HOST_FIXTURE, .begin = begin, .end = check_nothing_is_left};

void rig_set_profile(const char *profile)
{
    REQUIRE(setenv("TEST_VERBS", profile, 1) == 0);
    strict_reload();
}

void rig_start(const char *profile)
{
    rig_begin(&verbs_fixture);
    rig_set_profile(profile);
    servers_answer = true;
}

struct larm_verbs_endpoint *rig_inside(const struct side *side)
{
    return larm_verbs_endpoint(side->endpoint);
}

struct end *rig_establish(struct side *origin, const struct side *server)
{
    struct end *const end = rig_connect(origin, server);
    const struct end *const far = rig_server_end(end);

    RUN_UNTIL(end->closes || (far->link && larm_verbs_link(far->link)->handshake.open));
    CHECK_TEXT(end->failure, "");
    REQUIRE(end->link);
    return end;
}

int rig_run_apart(void (*body)(void), char *errors, size_t capacity)
{
    size_t length = 0;
    int channel[2];
    int status;

    REQUIRE(pipe2(channel, O_CLOEXEC) == 0 && fflush(stdout) == 0);

    const pid_t child = fork();

    REQUIRE(child >= 0);
    if (child == 0) {
        REQUIRE(dup2(channel[1], STDERR_FILENO) >= 0);
        tap_take_tally();
        body();
        fflush(stdout);
        _exit(tap_take_tally().failures ? 2 : 0);
    }
    close(channel[1]);
    for (ssize_t got; (got = read(channel[0], errors + length, capacity - 1 - length)) > 0;)
        length += (size_t)got;
    errors[length] = '\0';
    close(channel[0]);
    REQUIRE(waitpid(child, &status, 0) == child);
    return WIFEXITED(status) ? WEXITSTATUS(status) : -1;
}
