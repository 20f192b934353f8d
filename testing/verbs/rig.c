#include "rig.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define MOST_HOSTS 16

struct end origin_ends[RIG_RANKS];
struct end server_ends[RIG_RANKS];
int admissions;
int refusals;
const struct larm_key rig_key = {{0x0123456789abcdef, 0x1122334455667788}};

static struct host hosts[MOST_HOSTS];
static size_t host_count;
static int ranks_in_use;
static int descriptors;
static int objects;

static void use_rank(int rank)
{
    if (ranks_in_use <= rank)
        ranks_in_use = rank + 1;
}

/* Mostly small, so that inline and buffered messages mix; sometimes the largest. */
static size_t message_words(uint64_t number, size_t largest)
{
    const uint64_t dice = larm_mix(number, 1);
    const size_t most = largest / 8;

    return dice % 8 == 0 ? most : 1 + (dice >> 8) % (dice % 8 < 3 ? most : larm_min(most, 40));
}

static void send_due(struct end *end)
{
    while (end->link && end->sent < end->to_send) {
        const size_t words = message_words(end->sent, end->largest);
        size_t room;
        uint64_t *const space = net.reserve(end->link, words * 8, &room);

        if (!space)
            return;
        REQUIRE(room >= words * 8 && (uintptr_t)space % 8 == 0);
        for (size_t i = 0; i < words; i++)
            space[i] = end->sent << 32 | words << 16 | i;
        net.commit(end->link, words * 8);
        net.flush(end->link);
        end->sent++;
    }
}

static void received(void *context, const void *message, size_t bytes)
{
    struct end *const end = context;
    const uint64_t *const words = message;
    bool intact = bytes > 0 && bytes % 8 == 0 && (uintptr_t)message % 8 == 0;

    for (size_t i = 0; intact && i < bytes / 8; i++)
        intact = words[i] == (end->received << 32 | bytes / 8 << 16 | i);
    CHECK_THAT(intact, "message %llu is wrong", (unsigned long long)end->received);
    end->received++;
    end->to_send += end->answers;
    send_due(end);
}

static void *admit(void *owner, struct larm_net_link *link, int rank)
{
    (void)owner;
    if (refusals > 0) {
        refusals--;
        return NULL;
    }
    REQUIRE(rank >= 0 && rank < RIG_RANKS && !server_ends[rank].link);
    admissions++;
    use_rank(rank);
    server_ends[rank] = (struct end){.link = link, .largest = 64, .answers = true};
    return &server_ends[rank];
}

static void connected(void *context)
{
    ((struct end *)context)->connects++;
}

static void transferred(void *context, void *cookie)
{
    struct end *const end = context;

    end->transfers++;
    end->cookie = cookie;
}

static void closed(void *context, const char *failure)
{
    struct end *const end = context;

    end->link = NULL;
    end->closes++;
    snprintf(end->failure, sizeof end->failure, "%s", failure ? failure : "");
}

static const char *host_of(int rank)
{
    (void)rank;
    return "this host";
}

static int count_descriptors(void)
{
    DIR *const directory = opendir("/proc/self/fd");
    int count = 0;

    REQUIRE(directory);
    while (readdir(directory))
        count++;
    closedir(directory);
    return count;
}

void rig_set_profile(const char *profile)
{
    REQUIRE(setenv("TEST_VERBS", profile, 1) == 0);
    strict_reload();
}

void rig_start(const char *profile)
{
    larm_settings_load();
    larm_counters_reset();
    rig_set_profile(profile);
    memset(origin_ends, 0, (size_t)ranks_in_use * sizeof(struct end));
    memset(server_ends, 0, (size_t)ranks_in_use * sizeof(struct end));
    host_count = 0;
    ranks_in_use = admissions = refusals = 0;
    descriptors = count_descriptors();
    objects = strict_live_objects();
}

void rig_finish(void)
{
    for (size_t i = 0; i < host_count; i++)
        rig_close(&hosts[i]);
    CHECK_EQ(COUNTER(PINNED_BYTES), 0);
    CHECK_EQ(COUNTER(QUEUE_PAIRS), 0);
    CHECK_EQ(strict_live_objects(), objects);
    CHECK_EQ(count_descriptors(), descriptors);
}

struct host *rig_try_open(enum larm_net_role role, int rank)
{
    static const struct larm_net_events events = {admit, connected, received, transferred, closed};
    const struct larm_net_job job = {
        .key = rig_key, .rank = rank, .size = RIG_RANKS, .host_size = 1, .host_of = host_of};

    REQUIRE(host_count < MOST_HOSTS);

    struct host *const host = &hosts[host_count++];

    *host = (struct host){0};
    host->device = net.open_device(&job, host->why, sizeof host->why);
    if (host->device)
        host->endpoint = net.open_endpoint(host->device, role, &events, host, &host->traits,
                                           &host->address, host->why, sizeof host->why);
    return host;
}

struct host *rig_open(enum larm_net_role role, int rank)
{
    struct host *const host = rig_try_open(role, rank);

    if (!host->endpoint)
        tap_note("%s", host->why);
    REQUIRE(host->endpoint);
    return host;
}

struct larm_verbs_endpoint *rig_inside(const struct host *host)
{
    return larm_verbs_endpoint(host->endpoint);
}

static void forget_link(struct end *end, const struct host *host)
{
    if (end->link && larm_verbs_link(end->link)->endpoint == rig_inside(host))
        end->link = NULL;
}

void rig_close(struct host *host)
{
    for (int rank = 0; rank < ranks_in_use; rank++) {
        forget_link(&origin_ends[rank], host);
        forget_link(&server_ends[rank], host);
    }
    if (host->endpoint)
        net.close_endpoint(host->endpoint);
    if (host->device)
        net.close_device(host->device);
    host->endpoint = NULL;
    host->device = NULL;
}

struct end *rig_dial(struct host *origin, const struct larm_net_address *address)
{
    const int rank = rig_inside(origin)->device->job.rank;
    struct end *const end = &origin_ends[rank];

    use_rank(rank);
    *end = (struct end){.largest = 64};
    end->link = net.connect(origin->endpoint, address, SERVER_RANK, end);
    return end;
}

struct end *rig_connect(struct host *origin, const struct host *server)
{
    struct end *const end = rig_dial(origin, &server->address);
    const struct end *const far = &server_ends[end - origin_ends];

    RUN_UNTIL(end->closes ||
              (end->connects && far->link && larm_verbs_link(far->link)->handshake.open));
    CHECK_TEXT(end->failure, "");
    REQUIRE(end->link);
    return end;
}

void rig_exchange(struct end *end, uint64_t count, size_t largest)
{
    end->largest = server_ends[end - origin_ends].largest = largest;
    end->to_send += count;
    SLEEP_UNTIL(end->received == end->to_send || end->closes);
    CHECK_TEXT(end->failure, "");
    REQUIRE(end->link);
}

static bool is_awake(const struct host *host)
{
    return host->endpoint && !host->asleep;
}

static bool sleep_on_hosts(uint64_t nap)
{
    struct pollfd watched[MOST_HOSTS];
    const uint64_t latest = larm_now() + nap;
    uint64_t due = latest;
    nfds_t count = 0;

    for (size_t i = 0; i < host_count; i++) {
        if (is_awake(&hosts[i])) {
            due = larm_min(due, net.arm(hosts[i].endpoint));
            watched[count++] = (struct pollfd){.fd = net.fd(hosts[i].endpoint), .events = POLLIN};
        }
    }

    const struct timespec wait = larm_timespec(due - larm_min(due, larm_now()));

    return ppoll(watched, count, &wait, NULL) != 0 || due < latest;
}

bool rig_step(uint64_t nap)
{
    bool worked = false;

    for (int rank = 0; rank < ranks_in_use; rank++) {
        if (origin_ends[rank].connects)
            send_due(&origin_ends[rank]);
        send_due(&server_ends[rank]);
    }
    for (size_t i = 0; i < host_count; i++)
        worked |= is_awake(&hosts[i]) && net.progress(hosts[i].endpoint);
    return worked || sleep_on_hosts(nap);
}

bool rig_step_or_stall(void)
{
    if (rig_step(RIG_STALL))
        return true;
    for (size_t i = 0; i < host_count; i++) {
        if (is_awake(&hosts[i])) {
            net.dump(hosts[i].endpoint, LARM_LOG_WARNING);
            tap_note("host %zu has %s", i, net.progress(hosts[i].endpoint) ? "work" : "no work");
        }
    }
    return false;
}

void rig_run_for(uint64_t duration)
{
    for (const uint64_t end = larm_now() + duration; larm_now() < end;)
        rig_step(RIG_NAP);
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
