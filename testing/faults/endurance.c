/* What a job must come through unharmed: stopped ranks, outages, signals, forks and strangers. */
#include <armcix.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/support/process.h"
#include "faults/helpers.h"
#include "ranks.h"

#define MAX_RANKS 16
#define MAX_FD 512
#define WORDS (1 << 17)
#define BYTES (WORDS * (int)sizeof(long))
#define CROWD 200

static void *blocks[MAX_RANKS];
static long ones[WORDS];
static long rounds_done;

static bool inherited[MAX_FD];
static struct sigaction first_actions[NSIG];
static sigset_t first_mask;
static atomic_long interruptions;

static long milliseconds_in(const char *variable)
{
    const char *text = getenv(variable);
    char *unit;

    REQUIRE(text);
    long value = strtol(text, &unit, 10);
    REQUIRE(strcmp(unit, "ms") == 0);
    return value;
}

/* Between these, ranks add to every block. A lost or repeated message shows in the totals. */
static void begin_sums(void)
{
    REQUIRE(nproc <= MAX_RANKS && ARMCI_Malloc(blocks, BYTES) == 0);
    memset(blocks[me], 0, BYTES);
    for (int i = 0; i < WORDS; i++)
        ones[i] = 1;
    rounds_done = 0;
    ARMCI_Barrier();
}

static void add_rounds(int rounds)
{
    long scale = 1;

    for (int round = 0; round < rounds; round++, rounds_done++)
        for (int proc = 0; proc < nproc; proc++)
            ARMCI_NbAcc(ARMCI_ACC_LNG, &scale, ones, blocks[proc], BYTES, proc, NULL);
}

static void check_sums(void)
{
    static long copy[WORDS];
    long wrong = 0;

    ARMCI_Barrier();
    armci_msg_lgop(&rounds_done, 1, "+");
    for (int proc = 0; proc < nproc; proc++) {
        ARMCI_Get(blocks[proc], copy, BYTES, proc);
        for (int i = 0; i < WORDS; i++)
            wrong += copy[i] != rounds_done;
    }
    CHECK_EQ(wrong, 0);
    ARMCI_Barrier();
    ARMCI_Free(blocks[me]);
}

static void sums_are_exact(void)
{
    begin_sums();
    add_rounds(2);
    check_sums();
}

/* Every rank reaches its neighbours through memory, and the others over the expected path. */
static void paths_follow_the_layout(void)
{
    const char *layout = getenv("TEST_LAYOUT");

    REQUIRE(layout && (int)strlen(layout) == nproc);
    for (int proc = 0; proc < nproc; proc++)
        CHECK_TEXT(ARMCIX_Path(proc), layout[proc] == layout[me] ? "shm" : getenv("TEST_PATH"));
}

FAMILY(basic, CASE(sums_are_exact, ANY_JOB), CASE(paths_follow_the_layout, ANY_JOB));

/* Rank 2 is a server in the layouts used, and is sent more than its sockets can hold. */
static void a_stopped_rank_is_waited_for(void)
{
    begin_sums();
    if (me == 2)
        freeze_ms(5 * milliseconds_in("ARMCI_TIMEOUT") / 2);
    add_rounds(24);
    check_sums();
}

/* As a batch system does when it suspends a job. */
static void the_whole_job_may_be_stopped(void)
{
    begin_sums();
    add_rounds(4);
    freeze_ms(3 * milliseconds_in("ARMCI_TIMEOUT") / 2 + 50L * me);
    add_rounds(4);
    check_sums();
}

static void a_short_outage_loses_nothing(void)
{
    begin_sums();
    add_rounds(2);
    if (me == nproc - 1) {
        set_wire("cut");
        sleep_ms(milliseconds_in("ARMCI_TIMEOUT") / 2);
        set_wire("mend");
    }
    add_rounds(24);
    check_sums();
}

/* The script makes the file when it has read the others' reports. */
static void a_late_rank_holds_up_the_others(void)
{
    const char *release = getenv("TEST_RELEASE");
    const int late = nproc - 1;
    long word = me;

    REQUIRE(release && ARMCI_Create_mutexes(1) == 0);
    if (me == late)
        ARMCI_Lock(0, 0);
    ARMCI_Barrier();
    if (me == late) {
        while (access(release, F_OK) != 0)
            sleep_ms(10);
        ARMCI_Unlock(0, 0);
        armci_msg_snd(7, &word, sizeof word, 1);
    } else if (me == 0) {
        ARMCI_Lock(0, 0);
        ARMCI_Unlock(0, 0);
    } else if (me == 1) {
        armci_msg_rcv(7, &word, sizeof word, NULL, late);
        CHECK_EQ(word, late);
    }
    ARMCI_Barrier();
    ARMCI_Destroy_mutexes();
}

FAMILY(delays, CASE(a_stopped_rank_is_waited_for, BY_NAME),
       CASE(the_whole_job_may_be_stopped, BY_NAME), CASE(a_short_outage_loses_nothing, BY_NAME),
       CASE(a_late_rank_holds_up_the_others, BY_NAME));

static void count_interruption(int signal)
{
    (void)signal;
    interruptions++;
}

/* From before ARMCI_Init until exit, and without SA_RESTART. */
static void start_interruptions(void)
{
    const struct sigaction action = {.sa_handler = count_interruption};
    const struct timeval period = {.tv_usec = 500};

    REQUIRE(sigaction(SIGALRM, &action, NULL) == 0);
    REQUIRE(setitimer(ITIMER_REAL, &(struct itimerval){period, period}, NULL) == 0);
}

static void interruptions_change_nothing(void)
{
    const long before = interruptions;

    REQUIRE(ARMCI_Create_mutexes(1) == 0);
    for (int round = 0; round < nproc; round++) {
        begin_sums();
        ARMCI_Lock(0, 0);
        add_rounds(2);
        sleep_ms(10);
        ARMCI_Unlock(0, 0);
        check_sums();
    }
    ARMCI_Destroy_mutexes();
    CHECK(interruptions > before);
}

static void handlers_and_mask_are_untouched(void)
{
    sigset_t mask;

    sums_are_exact();
    REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &mask) == 0);
    for (int signal = 1; signal < NSIG; signal++) {
        struct sigaction action;

        if (sigaction(signal, NULL, &action) == 0)
            CHECK_THAT(action.sa_handler == first_actions[signal].sa_handler &&
                           sigismember(&mask, signal) == sigismember(&first_mask, signal),
                       "signal %d is as the program left it", signal);
    }
}

FAMILY(signals, CASE(interruptions_change_nothing, BY_NAME),
       CASE(handlers_and_mask_are_untouched, ANY_JOB));

static void list_descriptors(bool is_open[MAX_FD])
{
    for (int fd = 0; fd < MAX_FD; fd++)
        is_open[fd] = fcntl(fd, F_GETFD) >= 0;
}

static void await_child(pid_t child)
{
    int status;

    while (waitpid(child, &status, 0) != child)
        REQUIRE(errno == EINTR);
    CHECK_EQ(status, 0);
}

static void fork_and_system_are_safe_during_transfers(void)
{
    begin_sums();
    for (int round = 0; round < 3; round++) {
        add_rounds(2);
        REQUIRE(fflush(NULL) == 0);
        pid_t child = fork();
        REQUIRE(child >= 0);
        if (child == 0) {
            memset(ones, 0, sizeof ones);
            sleep_ms(5);
            _exit(EXIT_SUCCESS);
        }
        add_rounds(2);
        CHECK_EQ(run_shell("true"), 0);
        await_child(child);
    }
    check_sums();
}

/* The connection that PMIx opens for the library counts too. */
static void no_descriptor_survives_exec(void)
{
    int ours = 0;

    sums_are_exact();
    for (int fd = 0; fd < MAX_FD; fd++) {
        int flags = fcntl(fd, F_GETFD);

        if (flags >= 0 && !inherited[fd]) {
            ours++;
            CHECK_THAT(flags & FD_CLOEXEC, "descriptor %d is closed by exec", fd);
        }
    }
    CHECK(ours > 0);
}

FAMILY(children, CASE(fork_and_system_are_safe_during_transfers, ANY_JOB),
       CASE(no_descriptor_survives_exec, ANY_JOB));

/* Finds a TCP port on which this very process listens. */
static bool find_own_port(struct sockaddr_storage *address, socklen_t *length)
{
    for (int fd = 0; fd < MAX_FD; fd++) {
        int listening = 0;
        socklen_t size = sizeof listening;

        *length = sizeof *address;
        if (!inherited[fd] && getsockopt(fd, SOL_SOCKET, SO_ACCEPTCONN, &listening, &size) == 0 &&
            listening && getsockname(fd, (struct sockaddr *)address, length) == 0 &&
            (address->ss_family == AF_INET || address->ss_family == AF_INET6))
            return true;
    }
    return false;
}

static uint64_t strangers_dropped(void)
{
    uint64_t count;

    REQUIRE(ARMCIX_Counter("net.strangers", &count) == 0);
    return count;
}

/* A third each: mute, stopping halfway through a greeting, and sending noise. */
static int play_stranger(int number, const struct sockaddr_storage *address, socklen_t length)
{
    uint64_t noise[64];
    uint64_t state = tap_seed() + (uint64_t)number;
    int fd = socket(address->ss_family, SOCK_STREAM | SOCK_CLOEXEC, 0);

    for (size_t i = 0; i < COUNT_OF(noise); i++)
        noise[i] = tap_random(&state);
    REQUIRE(fd >= 0 && connect(fd, (const struct sockaddr *)address, length) == 0);
    if (number % 3 == 1)
        REQUIRE(send(fd, "LARM", 4, MSG_NOSIGNAL) == 4);
    else if (number % 3 == 2)
        REQUIRE(send(fd, noise, sizeof noise, MSG_NOSIGNAL) > 0);
    return fd;
}

static void a_crowd_at_the_port_changes_nothing(void)
{
    struct sockaddr_storage address = {0};
    socklen_t length;
    int crowd[CROWD];
    const bool is_server = find_own_port(&address, &length);
    long servers = is_server;

    begin_sums();
    for (int i = 0; i < CROWD; i++) {
        crowd[i] = is_server ? play_stranger(i, &address, length) : -1;
        if (i % 50 == 0)
            add_rounds(1);
    }
    check_sums();
    for (int waited = 0; is_server && strangers_dropped() < CROWD / 3 && waited < 6000; waited++)
        sleep_ms(10);
    CHECK(is_server == (strangers_dropped() >= CROWD / 3));
    armci_msg_lgop(&servers, 1, "+");
    CHECK(servers >= 2);
    for (int i = 0; is_server && i < CROWD; i++)
        close(crowd[i]);
}

static void one_node_opens_no_port(void)
{
    struct sockaddr_storage address = {0};
    socklen_t length;

    CHECK(!find_own_port(&address, &length));
}

/* Of this process's own descriptors. */
static int find_heap(void)
{
    for (int fd = 0; fd < MAX_FD; fd++) {
        char path[32];
        char target[64] = "";

        snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
        if (readlink(path, target, sizeof target - 1) > 0 && strstr(target, "memfd:longarm"))
            return fd;
    }
    return -1;
}

static void the_heap_has_no_name_and_is_its_owners_alone(void)
{
    struct stat status;

    REQUIRE(fstat(find_heap(), &status) == 0);
    CHECK_EQ(status.st_nlink, 0);
    CHECK_EQ(status.st_mode & (S_IRWXG | S_IRWXO), 0);
}

#define AS_NOBODY "setpriv --reuid=65534 --regid=65534 --clear-groups"

static bool can_read_heap(const char *prefix)
{
    char command[160];

    snprintf(command, sizeof command, "%s head -c 1 /proc/%d/fd/%d >/dev/null 2>&1", prefix,
             (int)getpid(), find_heap());
    return run_shell(command) == 0;
}

static void another_user_cannot_open_the_heap(void)
{
    if (run_shell(AS_NOBODY " true 2>/dev/null") != 0) {
        skip_case("only root can play another user");
        return;
    }
    CHECK(can_read_heap(""));
    CHECK(!can_read_heap(AS_NOBODY));
}

FAMILY(strangers, CASE(a_crowd_at_the_port_changes_nothing, BY_NAME),
       CASE(the_heap_has_no_name_and_is_its_owners_alone, ANY_JOB),
       CASE(another_user_cannot_open_the_heap, ONE_NODE), CASE(one_node_opens_no_port, ONE_NODE));

int main(int argc, char **argv)
{
    static const struct test_family *const families[] = {
        &basic_family, &delays_family, &signals_family, &children_family, &strangers_family};

    if (getenv("TEST_INTERRUPT"))
        start_interruptions();
    list_descriptors(inherited);
    for (int signal = 1; signal < NSIG; signal++)
        sigaction(signal, NULL, &first_actions[signal]);
    REQUIRE(pthread_sigmask(SIG_BLOCK, NULL, &first_mask) == 0);
    return ranks_main(argc, argv, families, COUNT_OF(families));
}
