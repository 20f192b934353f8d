#include "sim/background.h"

#include "sim/fabric.h"

struct post {
    struct larm_net_endpoint *endpoint; /* or NULL */
    bool is_watched;
    uint64_t alarm;
    struct sim_thread *sleeper; /* on an origin's endpoint */
    bool is_interrupted;
};

struct sim_background {
    struct larm_origins *origins;
    struct sim_thread *thread;
    uint64_t tick;
    uint64_t next_tick;
    uint64_t paused_until;
    bool was_knocked;
    bool is_stopping;
    struct post posts[]; /* the origins', and then the server's */
};

static struct post *post_at(struct sim_background *b, size_t index)
{
    return &b->posts[larm_min(index, b->origins->count)];
}

static unsigned duties_due(const struct sim_background *b)
{
    unsigned duties = b->was_knocked ? LARM_ATTEND_NEIGHBOURS : 0;

    for (size_t i = 0; i <= b->origins->count; i++)
        if (b->posts[i].alarm <= sim_now() ||
            (b->posts[i].is_watched && sim_endpoint_is_readable(b->posts[i].endpoint)))
            duties |= i < b->origins->count ? 1U << i : LARM_ATTEND_SERVER;
    return duties | (b->next_tick <= sim_now() ? LARM_ATTEND_ORIGINS : 0);
}

static uint64_t next_alarm(const struct sim_background *b)
{
    uint64_t next = b->next_tick;

    for (size_t i = 0; i <= b->origins->count; i++)
        next = larm_min(next, b->posts[i].alarm);
    return next;
}

static bool ends_sleep(const struct post *post)
{
    return post->is_interrupted || sim_endpoint_is_readable(post->endpoint);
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
            left = larm_origins_attend(b->origins, duties);
            sim_compute(0);
        }
    }
}

static void look_again(void *context)
{
    struct sim_background *b = context;

    for (size_t i = 0; i < b->origins->count; i++)
        if (b->posts[i].sleeper && ends_sleep(&b->posts[i]))
            sim_wake(b->posts[i].sleeper);
    if (!b->thread)
        return;
    if (b->is_stopping || duties_due(b) != 0)
        sim_wake(b->thread);
    else
        sim_move_deadline(b->thread, next_alarm(b));
}

static void watch(void *context, size_t index, bool watched)
{
    post_at(context, index)->is_watched = watched;
    look_again(context);
}

static void set_alarm(void *context, size_t index, uint64_t time)
{
    post_at(context, index)->alarm = time;
    look_again(context);
}

static void sleep_on_origin(void *context, size_t index, uint64_t duration)
{
    struct post *post = post_at(context, index);

    SIM_CHECK(!post->sleeper, "two threads sleep on one endpoint");
    post->sleeper = sim_current_thread();
    if (ends_sleep(post))
        sim_compute(0);
    else
        sim_sleep_until(sim_now() + duration);
    post->sleeper = NULL;
    post->is_interrupted = false;
}

static void interrupt(void *context, size_t index)
{
    post_at(context, index)->is_interrupted = true;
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

static void open_post(struct sim_background *b, const struct larm_endpoint *endpoint)
{
    post_at(b, endpoint->index)->endpoint = endpoint->transport.endpoint;
    sim_endpoint_listen(endpoint->transport.endpoint, look_again, b);
}

struct sim_background *sim_background_start(struct sim_process *process,
                                            struct larm_origins *origins,
                                            struct larm_server *server,
                                            struct larm_waiting *waiting)
{
    static const struct larm_waker waker = {watch, set_alarm, sleep_on_origin, interrupt};
    const struct larm_origin *origin = larm_origin_at(origins, 0);
    struct sim_background *b = sim_allocate(sizeof *b + (origins->count + 1) * sizeof *b->posts);

    b->origins = origins;
    /* With datagrams it is as many resends long as the real one. */
    b->tick = origin->endpoint.lanes ? 50 * origin->endpoint.transport.traits.costs.resend
                                     : LARM_MILLISECOND;
    b->next_tick = origin->cap == SIZE_MAX ? LARM_NEVER : sim_now() + b->tick;
    for (size_t i = 0; i <= origins->count; i++)
        b->posts[i].alarm = LARM_NEVER;
    for (size_t i = 0; i < origins->count; i++)
        open_post(b, &larm_origin_at(origins, i)->endpoint);
    if (server)
        open_post(b, &server->endpoint);
    larm_origins_drive(origins, server, waiting, berth_in(origins->topology), &waker, b);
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
