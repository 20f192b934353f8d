#include "remote/background.h"

#include <errno.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "base/settings.h"
#include "base/threads.h"
#include "boot/boot.h"
#include "node/health.h"
#include "node/local_socket.h"

#define TICK (100 * LARM_MILLISECOND)
#define DOZING_TICK LARM_SECOND
/* With less, such ticks would be too coarse to tell an outage from the loss of a host. */
#define LEAST_TIMEOUT_FOR_DOZING (20 * DOZING_TICK)

/* An endpoint's descriptors. Each event in the epoll set carries the duties that it calls for. */
struct post {
    int fd; /* -1 if it cannot sleep */
    int alarm;
    int interruption; /* an origin's */
};

/* It covers the neighbours too, in case one's socket was too full to knock. */
#define TICK_DUTIES (LARM_ATTEND_ORIGINS | LARM_ATTEND_NEIGHBOURS)

static struct background {
    struct larm_origins *origins;
    const char *device_path;
    struct larm_occupancy host;
    pthread_t thread;
    int epoll;
    int ticker;
    struct post posts[LARM_MOST_ENDPOINTS];
    bool is_dozing; /* only with one origin, and under its lock */
    atomic_bool stopping;
} background;

static void control(const struct background *b, int operation, int fd, unsigned duties,
                    bool watched)
{
    struct epoll_event event = {.events = watched ? EPOLLIN : 0, .data.u32 = duties};

    if (epoll_ctl(b->epoll, operation, fd, &event) != 0)
        larm_fatal_errno("epoll_ctl");
}

static int fd_of(const struct larm_endpoint *endpoint)
{
    const struct larm_transport *transport = &endpoint->transport;

    return transport->traits.can_sleep ? transport->ops->fd(transport->endpoint) : -1;
}

static int open_timer(void)
{
    const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

    if (fd < 0)
        larm_fatal_errno("timerfd_create");
    return fd;
}

static void open_post(struct background *b, const struct larm_endpoint *endpoint)
{
    struct post *post = &b->posts[endpoint->index];

    *post = (struct post){fd_of(endpoint), open_timer(),
                          endpoint->role == LARM_NET_ORIGIN ? larm_event_open() : -1};
    if (post->fd >= 0)
        control(b, EPOLL_CTL_ADD, post->fd, 1U << endpoint->index, false);
    control(b, EPOLL_CTL_ADD, post->alarm, 1U << endpoint->index, true);
}

static void close_post(struct post *post)
{
    larm_close(&post->alarm);
    larm_close(&post->interruption);
}

/* Also makes the timer unreadable until it next expires. */
static void set_timer(int timer, uint64_t time, uint64_t period)
{
    const struct itimerspec setting = {larm_timespec(period),
                                       larm_timespec(time == LARM_NEVER ? 0 : larm_max(time, 1))};

    if (timerfd_settime(timer, TFD_TIMER_ABSTIME, &setting, NULL) != 0)
        larm_fatal_errno("timerfd_settime");
}

static void set_pace(struct background *b, bool dozes)
{
    const uint64_t period = dozes ? DOZING_TICK : TICK;

    if (dozes == b->is_dozing)
        return;
    set_timer(b->ticker, larm_now() + period, period);
    b->is_dozing = dozes;
}

/* A thread that serves nobody need seldom tick, until its one origin is next used. */
static void doze_if_idle(struct background *b)
{
    struct larm_progress *progress = b->origins->progress[0];

    if (b->origins->serving.server || b->origins->count > 1 ||
        larm_settings.timeout < LEAST_TIMEOUT_FOR_DOZING ||
        !larm_endpoint_trylock(&progress->origin->endpoint))
        return;
    set_pace(b, larm_progress_watch_idle_origin(progress));
    larm_endpoint_unlock(&progress->origin->endpoint);
}

static void watch(void *context, size_t index, bool watched)
{
    struct background *b = context;

    control(b, EPOLL_CTL_MOD, b->posts[index].fd, 1U << index, watched);
    if (index != LARM_SERVER_INDEX)
        set_pace(b, false);
}

static void set_alarm(void *context, size_t index, uint64_t time)
{
    struct background *b = context;

    set_timer(b->posts[index].alarm, time, 0);
    if (index != LARM_SERVER_INDEX)
        set_pace(b, false);
}

static void sleep_on_origin(void *context, size_t index, uint64_t duration)
{
    const struct post *post = &((const struct background *)context)->posts[index];
    const struct timespec span = larm_timespec(duration);
    struct pollfd fds[] = {{.fd = post->fd, .events = POLLIN},
                           {.fd = post->interruption, .events = POLLIN}};

    if (ppoll(fds, LARM_COUNT_OF(fds), &span, NULL) < 0 && errno != EINTR)
        larm_fatal_errno("ppoll");
    if (fds[1].revents != 0)
        larm_event_clear(post->interruption);
}

static void interrupt(void *context, size_t index)
{
    const struct background *b = context;

    larm_event_signal(b->posts[index].interruption);
}

static void tick(const struct background *b)
{
    uint64_t expirations;

    if (read(b->ticker, &expirations, sizeof expirations) < 0 && errno != EAGAIN)
        larm_fatal_errno("read");
    larm_health_check();
}

static unsigned collect_duties(const struct background *b, bool may_sleep, bool *has_ticked)
{
    struct epoll_event events[2 * LARM_MOST_ENDPOINTS + 2];
    const int count = epoll_wait(b->epoll, events, LARM_COUNT_OF(events), may_sleep ? -1 : 0);
    unsigned duties = 0;

    if (count < 0 && errno != EINTR)
        larm_fatal_errno("epoll_wait");
    for (int i = 0; i < count; i++) {
        *has_ticked |= events[i].data.u32 == TICK_DUTIES;
        if (events[i].data.u32 == TICK_DUTIES)
            tick(b);
        else if (events[i].data.u32 == LARM_ATTEND_NEIGHBOURS)
            larm_local_socket_drain();
        duties |= events[i].data.u32;
    }
    return duties;
}

static void *run(void *context)
{
    struct background *b = context;

    larm_boot_mark_background_thread();
    larm_placement_bind_thread(&b->host, b->origins->serving.seat, b->device_path);
    for (unsigned left = 0; !atomic_load(&b->stopping);) {
        bool has_ticked = false;

        left = larm_origins_attend(b->origins, left | collect_duties(b, left == 0, &has_ticked));
        if (has_ticked && left == 0)
            doze_if_idle(b);
    }
    return NULL;
}

static void create_thread(struct background *b)
{
    larm_check("pthread_create", larm_thread_create(&b->thread, run, b));
    if (pthread_setname_np(b->thread, "longarm") != 0)
        larm_debug("the background thread could not be named");
}

static struct larm_berth find_berth(struct background *b, const struct larm_topology *t,
                                    bool serves)
{
    b->host = (struct larm_occupancy){.bound = &t->host_bound,
                                      .ranks = t->host_size,
                                      .servers = larm_host_servers_before(t, t->servers),
                                      .quota = t->host_quota,
                                      .spare = larm_settings.spare_cores};
    return larm_placement_berth(
        &b->host, serves ? larm_host_servers_before(t, larm_server_number(t, t->rank)) : -1);
}

void larm_background_start(struct larm_origins *origins, struct larm_server *server,
                           const char *device_path)
{
    static const struct larm_waker waker = {watch, set_alarm, sleep_on_origin, interrupt};
    struct background *b = &background;

    b->origins = origins;
    b->device_path = device_path;
    b->is_dozing = false;
    b->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (b->epoll < 0)
        larm_fatal_errno("epoll_create1");
    b->ticker = open_timer();
    control(b, EPOLL_CTL_ADD, b->ticker, TICK_DUTIES, true);
    for (size_t i = 0; i < origins->count; i++)
        open_post(b, &larm_origin_at(origins, i)->endpoint);
    if (server) {
        open_post(b, &server->endpoint);
        control(b, EPOLL_CTL_ADD, larm_local_socket_fd(), LARM_ATTEND_NEIGHBOURS, true);
    }
    set_timer(b->ticker, larm_now() + TICK, TICK);
    larm_origins_drive(origins, server, &larm_waiting,
                       find_berth(b, origins->topology, server != NULL), &waker, b);
    atomic_store(&b->stopping, false);
    create_thread(b);
}

enum larm_seat larm_background_seat(void)
{
    return background.origins->serving.seat;
}

void larm_background_stop(void)
{
    struct background *b = &background;

    atomic_store(&b->stopping, true);
    set_timer(b->ticker, 0, TICK);
    larm_check("pthread_join", pthread_join(b->thread, NULL));
    larm_waiting.work = NULL;
    for (size_t i = 0; i < b->origins->count; i++)
        close_post(&b->posts[i]);
    if (b->origins->serving.server)
        close_post(&b->posts[LARM_SERVER_INDEX]);
    larm_close(&b->ticker);
    larm_close(&b->epoll);
}
