#include "remote/background.h"

#include <errno.h>
#include <signal.h>
#include <sys/epoll.h>
#include <sys/timerfd.h>
#include <unistd.h>

#include "boot/boot.h"
#include "boot/placement.h"
#include "node/health.h"
#include "node/local_socket.h"
#include "remote/network.h"
#include "remote/progress.h"
#include "remote/server/server.h"

#define TICK (100 * LARM_MILLISECOND)
/* How long a server with a core to itself waits for the next request before it sleeps. */
#define LINGER (100 * LARM_MICROSECOND)

enum source { ORIGIN, SERVER, ORIGIN_ALARM, SERVER_ALARM, TICKER, LOCAL_SOCKET, SOURCE_COUNT };

enum duty { ATTEND_ORIGIN = 1, ATTEND_SERVER = 2, ATTEND_NEIGHBOURS = 4, KEEP_WATCH = 8 };

/* The tick covers the neighbours too, in case one's socket was too full to knock. */
static const unsigned duties_of[SOURCE_COUNT] = {
    [ORIGIN] = ATTEND_ORIGIN,
    [SERVER] = ATTEND_SERVER,
    [ORIGIN_ALARM] = ATTEND_ORIGIN,
    [SERVER_ALARM] = ATTEND_SERVER,
    [TICKER] = KEEP_WATCH | ATTEND_ORIGIN | ATTEND_SERVER | ATTEND_NEIGHBOURS,
    [LOCAL_SOCKET] = ATTEND_SERVER | ATTEND_NEIGHBOURS};

static struct {
    pthread_t thread;
    int epoll;
    int fds[SOURCE_COUNT];
    atomic_bool stopping;
    uint64_t alarm_times[LARM_NET_SERVER + 1];
} background;

static void control(int operation, enum source source, bool watched)
{
    struct epoll_event event = {.events = watched ? EPOLLIN : 0, .data.u32 = duties_of[source]};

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

/* Also makes the timer unreadable until it next expires. */
static void set_timer(enum source source, uint64_t time, uint64_t period)
{
    const struct itimerspec setting = {larm_timespec(period),
                                       larm_timespec(time == LARM_NEVER ? 0 : larm_max(time, 1))};

    if (timerfd_settime(background.fds[source], TFD_TIMER_ABSTIME, &setting, NULL) != 0)
        larm_fatal_errno("timerfd_settime");
}

void larm_background_set_alarm(enum larm_net_role role, uint64_t time)
{
    if (time != background.alarm_times[role])
        set_timer(role == LARM_NET_ORIGIN ? ORIGIN_ALARM : SERVER_ALARM, time, 0);
    background.alarm_times[role] = time;
}

static unsigned collect_duties(bool may_sleep)
{
    struct epoll_event events[SOURCE_COUNT];
    const int count = epoll_wait(background.epoll, events, SOURCE_COUNT, may_sleep ? -1 : 0);
    unsigned duties = 0;

    if (count < 0 && errno != EINTR)
        larm_fatal_errno("epoll_wait");
    for (int i = 0; i < count; i++)
        duties |= events[i].data.u32;
    return duties;
}

static void keep_watch(void)
{
    uint64_t expirations;

    if (read(background.fds[TICKER], &expirations, sizeof expirations) < 0 && errno != EAGAIN)
        larm_fatal_errno("read");
    larm_health_check();
}

/* Returns those that are still not done. */
static unsigned do_duties(unsigned duties, uint64_t linger)
{
    unsigned left = 0;

    if (duties & KEEP_WATCH)
        keep_watch();
    if (larm_net.serves && (duties & ATTEND_NEIGHBOURS)) {
        larm_local_socket_drain();
        larm_server_attend_neighbours();
    }
    if (larm_net.serves && (duties & ATTEND_SERVER) && larm_server_attend(linger))
        left |= ATTEND_SERVER;
    if ((duties & ATTEND_ORIGIN) && larm_origin_attend())
        left |= ATTEND_ORIGIN;
    return left;
}

static void *run(void *unused)
{
    const struct larm_topology *t = &larm_topology;
    const bool has_own_core = t->host_cores >= t->host_size + t->node_entries[t->node].servers;

    (void)unused;
    larm_boot_mark_background_thread();
    larm_placement_bind_thread(larm_net.ops->device_path(larm_net.device));
    for (unsigned left = ATTEND_SERVER; !atomic_load(&background.stopping);)
        left = do_duties(left | collect_duties(left == 0), has_own_core ? LINGER : 0);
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
    add_source(ORIGIN_ALARM, open_timer(), true);
    add_source(SERVER_ALARM, open_timer(), true);
    add_source(TICKER, open_timer(), true);
    if (server) {
        add_source(SERVER, larm_net.ops->fd(server), true);
        add_source(LOCAL_SOCKET, larm_local_socket_fd(), true);
    }
    set_timer(TICKER, larm_now() + TICK, TICK);
    background.alarm_times[LARM_NET_ORIGIN] = background.alarm_times[LARM_NET_SERVER] = LARM_NEVER;
    atomic_store(&background.stopping, false);
    create_thread();
}

void larm_background_stop(void)
{
    atomic_store(&background.stopping, true);
    set_timer(TICKER, 0, TICK);
    larm_check("pthread_join", pthread_join(background.thread, NULL));
    larm_close(&background.fds[ORIGIN_ALARM]);
    larm_close(&background.fds[SERVER_ALARM]);
    larm_close(&background.fds[TICKER]);
    larm_close(&background.epoll);
}
