/* The TCP transport between two nodes of net-lab, on a bad wire. outages.test starts it. */
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tcp/rig.h"

/* A little over the 1.4 s at which Linux retransmits, so that its next try, at 3 s, is too late. */
#define TIMEOUT (2 * LARM_SECOND)
#define SHORT_OUTAGE (1600 * LARM_MILLISECOND)
/* For a busy machine. The kernel by itself would take minutes. */
#define LATE (4 * TIMEOUT)

/* The states in which an outage finds a link. Each is also its origin's rank, less one. */
enum state { IDLE, SENDING, BOTH_SENDING, WINDOW_SHUT, UNANSWERED, DIALLING, STATES };

static const char *const state_names[] = {"idle",        "sending",    "both sending",
                                          "window shut", "unanswered", "dialling"};
static struct end *const near = &origin_ends[1];
static struct side *stopped_server;

static struct end *far(int state)
{
    return &server_ends[state + 1];
}

static void run(char *const arguments[])
{
    pid_t child;
    int status;

    REQUIRE(posix_spawnp(&child, arguments[0], NULL, NULL, arguments, environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void set_wire(char *action)
{
    run((char *[]){"lab-wire", "node1", action, NULL});
}

/* Returns the time of the cut. */
static uint64_t cut_links_in_every_state(void)
{
    struct side *origins[STATES];

    rig_start_in_lab(TIMEOUT);
    const struct side *server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    stopped_server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    for (int state = 0; state < STATES; state++)
        origins[state] = rig_open(LARM_NET_ORIGIN, state + 1);
    for (int state = 0; state <= WINDOW_SHUT; state++)
        rig_connect(origins[state], state == WINDOW_SHUT ? stopped_server : server);
    stopped_server->stopped = true;
    rig_dial(origins[UNANSWERED], &stopped_server->address);
    rig_fill(&near[WINDOW_SHUT]);

    set_wire("cut");
    uint64_t cut = larm_now();
    rig_send(&near[SENDING], 4096, BY_COMMIT);
    rig_send(&near[BOTH_SENDING], 4096, BY_COMMIT);
    rig_send(far(BOTH_SENDING), 4096, BY_COMMIT);
    rig_dial(origins[DIALLING], &server->address);
    return cut;
}

static bool is_settled(int state)
{
    return near[state].closes || far(state)->closes ||
           (near[state].connects && far(state)->received == near[state].sent &&
            near[state].received == far(state)->sent);
}

static void a_short_outage_loses_nothing(void)
{
    cut_links_in_every_state();
    rig_run_for(SHORT_OUTAGE);
    CHECK_EQ(far(SENDING)->received + (uint64_t)near[DIALLING].connects, 0);
    set_wire("mend");
    rig_run_for(TIMEOUT);
    stopped_server->stopped = false;
    for (int state = 0; state < STATES; state++) {
        RUN_UNTIL(is_settled(state));
        CHECK_THAT(!near[state].closes && !far(state)->closes, "%s: %s%s", state_names[state],
                   near[state].failure, far(state)->failure);
    }
}

static void a_cut_is_found_in_every_state(void)
{
    uint64_t cut = cut_links_in_every_state();

    for (int state = 0; state < STATES; state++) {
        RUN_UNTIL(near[state].closes && (state > BOTH_SENDING || far(state)->closes));
        CHECK_THAT(strstr(near[state].failure, "ARMCI_TIMEOUT"), "%s: %s", state_names[state],
                   near[state].failure);
    }
    uint64_t taken = larm_now() - cut;
    tap_note("all found after %.2f times the timeout", (double)taken / (double)TIMEOUT);
    CHECK(taken >= TIMEOUT && taken < LATE);
    CHECK_HAS(far(IDLE)->failure, "was silent for 2 s");
    CHECK_HAS(near[SENDING].failure, "was silent for 2 s");
}

static void use_jumbo_frames(char *node, char *interface)
{
    run((char *[]){"ip", "-n", node, "link", "set", interface, "mtu", "9000", NULL});
}

/*
 * All but the servers' port of the switch have jumbo frames. An origin's long packets vanish in the
 * switch, while a server's kernel sees its own refused.
 */
static void a_mismatched_mtu_is_named(void)
{
    use_jumbo_frames("node0", "eth0");
    use_jumbo_frames("node1", "eth0");
    use_jumbo_frames("switch", "wire0");
    rig_start_in_lab(TIMEOUT);

    const struct side *server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct end *senders[] = {rig_connect(rig_open(LARM_NET_ORIGIN, 1), server),
                             rig_server_end(rig_connect(rig_open(LARM_NET_ORIGIN, 2), server))};
    const uint64_t sent = larm_now();

    for (size_t i = 0; i < COUNT_OF(senders); i++)
        rig_send(senders[i], 4096, BY_COMMIT);
    for (size_t i = 0; i < COUNT_OF(senders); i++) {
        RUN_UNTIL(senders[i]->closes);
        tap_note("found after %.2f times the timeout",
                 (double)(larm_now() - sent) / (double)TIMEOUT);
        CHECK(larm_now() - sent >= TIMEOUT);
        CHECK_HAS(senders[i]->failure, "mismatched MTU");
        CHECK_HAS(senders[i]->failure, "9000 bytes");
    }
}

int main(void)
{
    TAP_RUN(a_short_outage_loses_nothing);
    TAP_RUN(a_cut_is_found_in_every_state);
    set_wire("mend");
    TAP_RUN(a_mismatched_mtu_is_named);
    rig_end();
    return tap_done();
}
