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

enum source { ORIGIN, SERVER, ORIGIN_ALARM, SERVER_ALARM, TICKER, LOCAL_SOCKET, SOURCE_COUNT };

/* The tick covers the neighbours too, in case one's socket was too full to knock. */
static const unsigned duties_of[SOURCE_COUNT] = {[ORIGIN] = LARM_ATTEND_ORIGIN,
                                                 [SERVER] = LARM_ATTEND_SERVER,
                                                 [ORIGIN_ALARM] = LARM_ATTEND_ORIGIN,
                                                 [SERVER_ALARM] = LARM_ATTEND_SERVER,
                                                 [TICKER] =
                                                     LARM_ATTEND_ORIGIN | LARM_ATTEND_NEIGHBOURS,
                                                 [LOCAL_SOCKET] = LARM_ATTEND_NEIGHBOURS};

static struct background {
    struct larm_progress progress;
    const char *device_path;
    struct larm_occupancy host;
    pthread_t thread;
    int epoll;
    int fds[SOURCE_COUNT]; /* -1 for an endpoint that cannot sleep */
    int interruption;
    bool is_dozing; /* under the origin's lock */
    atomic_bool stopping;
} background;

static void control(const struct background *b, int operation, enum source source, bool watched)
{
    struct epoll_event event = {.events = watched ? EPOLLIN : 0, .data.u32 = source};

    if (epoll_ctl(b->epoll, operation, b->fds[source], &event) != 0)
        larm_fatal_errno("epoll_ctl");
}

static void add_source(struct background *b, enum source source, int fd, bool watched)
{
    b->fds[source] = fd;
    if (fd >= 0)
        control(b, EPOLL_CTL_ADD, source, watched);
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

/* Also makes the timer unreadable until it next expires. */
static void set_timer(const struct background *b, enum source source, uint64_t time,
                      uint64_t period)
{
    const struct itimerspec setting = {larm_timespec(period),
                                       larm_timespec(time == LARM_NEVER ? 0 : larm_max(time, 1))};

    if (timerfd_settime(b->fds[source], TFD_TIMER_ABSTIME, &setting, NULL) != 0)
        larm_fatal_errno("timerfd_settime");
}

static void set_pace(struct background *b, bool dozes)
{
    const uint64_t period = dozes ? DOZING_TICK : TICK;

    if (dozes != b->is_dozing)
        set_timer(b, TICKER, larm_now() + period, period);
    b->is_dozing = dozes;
}

/* A thread that serves nobody need seldom tick, until its origin is next used. */
static void doze_if_idle(struct background *b)
{
    struct larm_endpoint *endpoint = &b->progress.origin->endpoint;

    if (b->progress.serving.server || larm_settings.timeout < LEAST_TIMEOUT_FOR_DOZING ||
        !larm_endpoint_trylock(endpoint))
        return;
    set_pace(b, larm_progress_watch_idle_origin(&b->progress));
    larm_endpoint_unlock(endpoint);
}

static void watch(void *context, enum larm_net_role role, bool watched)
{
    control(context, EPOLL_CTL_MOD, role == LARM_NET_ORIGIN ? ORIGIN : SERVER, watched);
    if (role == LARM_NET_ORIGIN)
        set_pace(context, false);
}

static void set_alarm(void *context, enum larm_net_role role, uint64_t time)
{
    set_timer(context, role == LARM_NET_ORIGIN ? ORIGIN_ALARM : SERVER_ALARM, time, 0);
    if (role == LARM_NET_ORIGIN)
        set_pace(context, false);
}

static void sleep_on_origin(void *context, uint64_t duration)
{
    const struct background *b = context;
    const struct timespec span = larm_timespec(duration);
    struct pollfd fds[] = {{.fd = b->fds[ORIGIN], .events = POLLIN},
                           {.fd = b->interruption, .events = POLLIN}};

    if (ppoll(fds, LARM_COUNT_OF(fds), &span, NULL) < 0 && errno != EINTR)
        larm_fatal_errno("ppoll");
    if (fds[1].revents != 0)
        larm_event_clear(b->interruption);
}

static void interrupt(void *context)
{
    const struct background *b = context;

    larm_event_signal(b->interruption);
}

static void tick(const struct background *b)
{
    uint64_t expirations;

    if (read(b->fds[TICKER], &expirations, sizeof expirations) < 0 && errno != EAGAIN)
        larm_fatal_errno("read");
    larm_health_check();
}

static unsigned collect_duties(const struct background *b, bool may_sleep, bool *has_ticked)
{
    struct epoll_event events[SOURCE_COUNT];
    const int count = epoll_wait(b->epoll, events, SOURCE_COUNT, may_sleep ? -1 : 0);
    unsigned duties = 0;

    if (count < 0 && errno != EINTR)
        larm_fatal_errno("epoll_wait");
    for (int i = 0; i < count; i++) {
        *has_ticked |= events[i].data.u32 == TICKER;
        if (events[i].data.u32 == TICKER)
            tick(b);
        else if (events[i].data.u32 == LOCAL_SOCKET)
            larm_local_socket_drain();
        duties |= duties_of[events[i].data.u32];
    }
    return duties;
}

static void *run(void *context)
{
    struct background *b = context;

    larm_boot_mark_background_thread();
    larm_placement_bind_thread(&b->host, b->progress.serving.seat, b->device_path);
    for (unsigned left = 0; !atomic_load(&b->stopping);) {
        bool has_ticked = false;

        left = larm_progress_attend(&b->progress, left | collect_duties(b, left == 0, &has_ticked));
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

struct larm_progress *larm_background_start(struct larm_origin *origin, struct larm_server *server,
                                            const char *device_path)
{
    static const struct larm_waker waker = {watch, set_alarm, sleep_on_origin, interrupt};
    struct background *b = &background;

    b->device_path = device_path;
    b->is_dozing = false;
    b->interruption = larm_event_open();
    b->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (b->epoll < 0)
        larm_fatal_errno("epoll_create1");
    add_source(b, ORIGIN, fd_of(&origin->endpoint), false);
    add_source(b, ORIGIN_ALARM, open_timer(), true);
    add_source(b, SERVER_ALARM, open_timer(), true);
    add_source(b, TICKER, open_timer(), true);
    if (server) {
        add_source(b, SERVER, fd_of(&server->endpoint), false);
        add_source(b, LOCAL_SOCKET, larm_local_socket_fd(), true);
    }
    set_timer(b, TICKER, larm_now() + TICK, TICK);
    larm_progress_start(&b->progress, origin, server, &larm_waiting,
                        find_berth(b, origin->endpoint.topology, server != NULL), &waker, b);
    atomic_store(&b->stopping, false);
    create_thread(b);
    return &b->progress;
}

enum larm_seat larm_background_seat(void)
{
    return background.progress.serving.seat;
}

void larm_background_stop(void)
{
    struct background *b = &background;

    atomic_store(&b->stopping, true);
    set_timer(b, TICKER, 0, TICK);
    larm_check("pthread_join", pthread_join(b->thread, NULL));
    larm_waiting.work = NULL;
    larm_close(&b->fds[ORIGIN_ALARM]);
    larm_close(&b->fds[SERVER_ALARM]);
    larm_close(&b->fds[TICKER]);
    larm_close(&b->interruption);
    larm_close(&b->epoll);
}
