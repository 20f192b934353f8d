/* When a thread that waits for an operation of its own takes over its rank's server. */
#include "remote/serving.h"

#include "tap.h"

#define BY_ADAPTER LARM_MICROSECOND
#define BY_KERNEL (4 * LARM_MICROSECOND)
#define NOW LARM_SECOND
#define JUST_NOW (NOW - 10 * LARM_MICROSECOND)

enum { FEW_TURNS = 8, MANY_TURNS = 100 };

struct outcome {
    int polls;      /* of the server, by the waiter */
    int hand_overs; /* in either direction; each is a system call */
    bool is_watched;
};

static struct outcome outcome;

static uint64_t now(void)
{
    return NOW;
}

static bool spin(struct larm_eventcount *event, uint64_t time, uint64_t deadline, bool yields)
{
    (void)event, (void)time, (void)deadline, (void)yields;
    return true;
}

static bool progress(struct larm_net_endpoint *endpoint)
{
    (void)endpoint;
    outcome.polls++;
    return false;
}

static uint64_t arm(struct larm_net_endpoint *endpoint)
{
    (void)endpoint;
    return LARM_NEVER;
}

static void watch(void *context, size_t index, bool watched)
{
    (void)context, (void)index;
    outcome.hand_overs++;
    outcome.is_watched = watched;
}

static void set_alarm(void *context, size_t index, uint64_t time)
{
    (void)context, (void)index, (void)time;
}

static void wait_for_turns(int turns, uint64_t send_cost, uint64_t last_request)
{
    static const struct larm_clock clock = {.now = now, .spin = spin};
    static const struct larm_net_ops ops = {.progress = progress, .arm = arm};
    static const struct larm_waker waker = {.watch = watch, .set_alarm = set_alarm};
    struct larm_server server = {
        .endpoint = {.transport = {.ops = &ops,
                                   .traits = {.can_sleep = true, .costs.send = send_cost}},
                     .role = LARM_NET_SERVER,
                     .clock = &clock,
                     .mutex = PTHREAD_MUTEX_INITIALIZER,
                     .last_work = last_request},
        .retry_at = LARM_NEVER};
    struct larm_waiting waiting = {.clock = &clock};
    struct larm_wait wait = larm_wait_for(&waiting, "a get", LARM_NO_PEER);
    struct larm_serving serving;

    larm_list_init(&server.owed);
    larm_list_init(&server.deferring);
    larm_serving_start(&serving, &server, &waiting, LARM_SEAT_SHARED, &waker, NULL);
    outcome.hand_overs = 0;
    outcome.polls = 0;
    wait.one_sided = true;
    for (int turn = 0; turn < turns; turn++)
        CHECK(larm_wait_spin(&wait));
    larm_wait_end(&wait);
    CHECK(outcome.is_watched);
}

static void through_the_kernel_it_serves_from_the_first_turn(void)
{
    wait_for_turns(FEW_TURNS, BY_KERNEL, JUST_NOW);
    CHECK_EQ(outcome.polls, FEW_TURNS);
    CHECK_EQ(outcome.hand_overs, 2);
}

static void with_an_adapter_only_a_long_wait_takes_over(void)
{
    wait_for_turns(FEW_TURNS, BY_ADAPTER, JUST_NOW);
    CHECK_EQ(outcome.polls + outcome.hand_overs, 0);
    wait_for_turns(MANY_TURNS, BY_ADAPTER, JUST_NOW);
    CHECK(outcome.polls > 0);
    CHECK_EQ(outcome.hand_overs, 2);
}

static void an_idle_server_is_left_alone(void)
{
    wait_for_turns(MANY_TURNS, BY_KERNEL, 0);
    CHECK_EQ(outcome.polls + outcome.hand_overs, 0);
}

int main(void)
{
    TAP_RUN(through_the_kernel_it_serves_from_the_first_turn);
    TAP_RUN(with_an_adapter_only_a_long_wait_takes_over);
    TAP_RUN(an_idle_server_is_left_alone);
    return tap_done();
}
