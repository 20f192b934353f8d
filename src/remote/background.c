#include "remote/background.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "boot/boot.h"
#include "boot/placement.h"
#include "node/courier.h"
#include "node/health.h"
#include "remote/network.h"
#include "remote/origin.h"
#include "remote/server.h"

#define TICK (100 * LARM_MILLISECOND)
/* How long a server with a core to itself waits for the next request before it sleeps. */
#define LINGER (100 * LARM_MICROSECOND)

/* Bit numbers. The first two are those of enum larm_net_role. */
enum source { ORIGIN, SERVER, ALARM, TICKER, COURIER, SOURCE_COUNT };

static struct {
    pthread_t thread;
    int epoll;
    int fds[SOURCE_COUNT];
    atomic_bool stopping;
    pthread_mutex_t alarm_lock;
    uint64_t alarm_time;
} background = {.alarm_lock = PTHREAD_MUTEX_INITIALIZER};

static void control(int operation, enum source source, bool watched)
{
    struct epoll_event event = {.events = watched ? EPOLLIN : 0, .data.u32 = 1U << source};

    if (epoll_ctl(background.epoll, operation, background.fds[source], &event) != 0)
        larm_fatal_errno("epoll_ctl");
}

static void add_source(enum source source, int fd, bool watched)
{
    background.fds[source] = fd;
    control(EPOLL_CTL_ADD, source, watched);
}

void larm_background_watch(enum larm_net_role role, bool watched)
{
    control(EPOLL_CTL_MOD, role == LARM_NET_ORIGIN ? ORIGIN : SERVER, watched);
}

static int open_timer(void)
{
    const int fd = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC | TFD_NONBLOCK);

    if (fd < 0)
        larm_fatal_errno("timerfd_create");
    return fd;
}

static void set_timer(enum source source, uint64_t time, uint64_t period)
{
    /* A time of 0 would disarm it. */
    const struct itimerspec setting = {larm_timespec(period), larm_timespec(larm_max(time, 1))};

    if (timerfd_settime(background.fds[source], TFD_TIMER_ABSTIME, &setting, NULL) != 0)
        larm_fatal_errno("timerfd_settime");
}

static void clear_timer(enum source source)
{
    uint64_t expirations;

    if (read(background.fds[source], &expirations, sizeof expirations) < 0 && errno != EAGAIN)
        larm_fatal_errno("read");
}

void larm_background_call_at(uint64_t time)
{
    if (time == LARM_NEVER)
        return;
    larm_lock(&background.alarm_lock);
    if (time < background.alarm_time) {
        background.alarm_time = time;
        set_timer(ALARM, time, 0);
    }
    larm_unlock(&background.alarm_lock);
}

static bool has(unsigned sources, enum source source)
{
    return (sources >> source & 1) != 0;
}

static unsigned collect_sources(bool may_sleep)
{
    struct epoll_event events[SOURCE_COUNT];
    const int count = epoll_wait(background.epoll, events, SOURCE_COUNT, may_sleep ? -1 : 0);
    unsigned sources = 0;

    if (count < 0 && errno != EINTR)
        larm_fatal_errno("epoll_wait");
    for (int i = 0; i < count; i++)
        sources |= events[i].data.u32;
    return sources;
}

/* Returns the endpoints that the timers and the courier call for. */
static unsigned do_chores(unsigned sources)
{
    if (has(sources, ALARM)) {
        larm_lock(&background.alarm_lock);
        clear_timer(ALARM);
        background.alarm_time = LARM_NEVER;
        larm_unlock(&background.alarm_lock);
    }
    if (has(sources, TICKER)) {
        clear_timer(TICKER);
        larm_health_check();
    }
    if (has(sources, COURIER))
        larm_courier_drain();
    /* On the tick too, in case a neighbour's socket was too full to knock. */
    if (larm_net.serves && (has(sources, COURIER) || has(sources, TICKER)))
        larm_server_attend_neighbours();
    return has(sources, ALARM) || has(sources, TICKER) ? 1U << ORIGIN | 1U << SERVER : 0;
}

static void *run(void *unused)
{
    const struct larm_topology *t = &larm_topology;
    const bool has_own_core = t->host_cores >= t->host_size + t->node_entries[t->node].servers;
    unsigned due = 1U << SERVER;

    (void)unused;
    larm_boot_mark_background_thread();
    larm_placement_bind_thread(larm_net.ops->device_path(larm_net.device));
    while (!atomic_load(&background.stopping)) {
        unsigned sources = due | collect_sources(due == 0);

        sources |= do_chores(sources);
        due = 0;
        if (has(sources, SERVER) && larm_net.serves &&
            larm_server_attend(has_own_core ? LINGER : 0))
            due |= 1U << SERVER;
        if (has(sources, ORIGIN) && larm_origin_attend())
            due |= 1U << ORIGIN;
    }
    return NULL;
}

/* The program's signals are for its own threads. */
static void create_thread(void)
{
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    larm_check("pthread_sigmask", pthread_sigmask(SIG_SETMASK, &all, &before));
    larm_check("pthread_create", pthread_create(&background.thread, NULL, run, NULL));
    larm_check("pthread_sigmask", pthread_sigmask(SIG_SETMASK, &before, NULL));
    if (pthread_setname_np(background.thread, "longarm") != 0)
        larm_debug("the background thread could not be named");
}

void larm_background_start(struct larm_net_endpoint *origin, struct larm_net_endpoint *server)
{
    background.epoll = epoll_create1(EPOLL_CLOEXEC);
    if (background.epoll < 0)
        larm_fatal_errno("epoll_create1");
    add_source(ORIGIN, larm_net.ops->fd(origin), false);
    add_source(ALARM, open_timer(), true);
    add_source(TICKER, open_timer(), true);
    if (server) {
        add_source(SERVER, larm_net.ops->fd(server), true);
        add_source(COURIER, larm_courier_fd(), true);
    }
    set_timer(TICKER, larm_now() + TICK, TICK);
    background.alarm_time = LARM_NEVER;
    atomic_store(&background.stopping, false);
    create_thread();
}

void larm_background_stop(void)
{
    atomic_store(&background.stopping, true);
    larm_background_call_at(0);
    larm_check("pthread_join", pthread_join(background.thread, NULL));
    larm_close(&background.fds[ALARM]);
    larm_close(&background.fds[TICKER]);
    larm_close(&background.epoll);
}
