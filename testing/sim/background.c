#include "sim/background.h"

#include "sim/fabric.h"

#define ROLES (LARM_NET_SERVER + 1)

struct sim_background {
    struct larm_progress *progress;
    struct sim_thread *thread;
    struct larm_net_endpoint *endpoints[ROLES];
    bool is_watched[ROLES];
    uint64_t alarms[ROLES];
    uint64_t tick;
    uint64_t next_tick;
    uint64_t paused_until;
    bool was_knocked;
    bool is_stopping;

    struct sim_thread *sleeper; /* on the origin's endpoint */
    bool is_interrupted;
};

static unsigned duties_due(const struct sim_background *b)
{
    static const unsigned duty_of[ROLES] = {LARM_ATTEND_ORIGIN, LARM_ATTEND_SERVER};
    unsigned duties = b->was_knocked ? LARM_ATTEND_NEIGHBOURS : 0;

    for (size_t role = 0; role < ROLES; role++)
        if (b->alarms[role] <= sim_now() ||
            (b->is_watched[role] && sim_endpoint_is_readable(b->endpoints[role])))
            duties |= duty_of[role];
    return duties | (b->next_tick <= sim_now() ? LARM_ATTEND_ORIGIN : 0);
}

static uint64_t next_alarm(const struct sim_background *b)
{
    return larm_min(larm_min(b->alarms[LARM_NET_ORIGIN], b->alarms[LARM_NET_SERVER]), b->next_tick);
}

static void run(void *argument)
{
    struct sim_background *b = argument;

    for (unsigned left = 0; !b->is_stopping;) {
        if (sim_now() < b->paused_until)
            sim_compute(b->paused_until - sim_now());

        const unsigned duties = left | duties_due(b);

        b->was_knocked = false;
        if (b->next_tick <= sim_now())
            b->next_tick = sim_now() + b->tick;
        if (duties == 0) {
            sim_sleep_until(next_alarm(b));
        } else {
            left = larm_progress_attend(b->progress, duties);
            sim_compute(0);
        }
    }
}

static void look_again(void *context)
{
    struct sim_background *b = context;

    if (b->sleeper &&
        (b->is_interrupted || sim_endpoint_is_readable(b->endpoints[LARM_NET_ORIGIN])))
        sim_wake(b->sleeper);
    if (!b->thread)
        return;
    if (b->is_stopping || duties_due(b) != 0)
        sim_wake(b->thread);
    else
        sim_move_deadline(b->thread, next_alarm(b));
}

static void watch(void *context, enum larm_net_role role, bool watched)
{
    ((struct sim_background *)context)->is_watched[role] = watched;
    look_again(context);
}

static void set_alarm(void *context, enum larm_net_role role, uint64_t time)
{
    ((struct sim_background *)context)->alarms[role] = time;
    look_again(context);
}

static void sleep_on_origin(void *context, uint64_t duration)
{
    struct sim_background *b = context;

    SIM_CHECK(!b->sleeper, "two threads sleep on one endpoint");
    b->sleeper = sim_current_thread();
    if (b->is_interrupted || sim_endpoint_is_readable(b->endpoints[LARM_NET_ORIGIN]))
        sim_compute(0);
    else
        sim_sleep_until(sim_now() + duration);
    b->sleeper = NULL;
    b->is_interrupted = false;
}

static void interrupt(void *context)
{
    ((struct sim_background *)context)->is_interrupted = true;
    look_again(context);
}

void sim_background_knock(struct sim_background *background)
{
    background->was_knocked = true;
    look_again(background);
}

/* A simulated thread has a core whenever it wants one, so only the protocol's choices differ. */
static struct larm_berth berth_in(const struct larm_topology *t)
{
    const bool has_room = t->host_cores >= t->host_size + t->node_entries[t->node].servers;

    return (struct larm_berth){has_room ? LARM_SEAT_BORROWED : LARM_SEAT_SHARED,
                               t->host_cores >= 2 * t->host_size};
}

struct sim_background *sim_background_start(struct sim_process *process,
                                            struct larm_progress *progress,
                                            struct larm_origin *origin, struct larm_server *server,
                                            struct larm_waiting *waiting)
{
    static const struct larm_waker waker = {watch, set_alarm, sleep_on_origin, interrupt};
    struct sim_background *b = sim_allocate(sizeof *b);

    b->progress = progress;
    /* With datagrams it is as many resends long as the real one. */
    b->tick = origin->endpoint.lanes ? 50 * origin->endpoint.transport.traits.costs.resend
                                     : LARM_MILLISECOND;
    b->next_tick = origin->cap == SIZE_MAX ? LARM_NEVER : sim_now() + b->tick;
    b->endpoints[LARM_NET_ORIGIN] = origin->endpoint.transport.endpoint;
    b->endpoints[LARM_NET_SERVER] = server ? server->endpoint.transport.endpoint : NULL;
    for (size_t role = 0; role < ROLES; role++) {
        b->alarms[role] = LARM_NEVER;
        if (b->endpoints[role])
            sim_endpoint_listen(b->endpoints[role], look_again, b);
    }
    larm_progress_start(progress, origin, server, waiting, berth_in(origin->endpoint.topology),
                        &waker, b);
    b->thread = sim_spawn(process, run, b);
    return b;
}

void sim_background_pause(struct sim_background *background, uint64_t duration)
{
    background->paused_until = sim_now() + duration;
}

void sim_background_stop(struct sim_background *background)
{
    background->is_stopping = true;
    look_again(background);
    sim_join(background->thread);
    background->thread = NULL;
}

void sim_background_free(struct sim_background *background)
{
    sim_free(background);
}
