#include "tcp/rig.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <sched.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/settings.h"
#include "net/tcp/frame.h"
#include "net/tcp/ops.h"

#define MAX_SIDES 128

const struct larm_net_ops *const tcp = &larm_tcp_ops;
const struct larm_key rig_key = {{0x0123456789abcdefU, 0xfedcba9876543210U}};
struct end admitted[RIG_RANKS];
int refusals;
char rig_why[256];

static struct side sides[MAX_SIDES];
static bool job_on_one_host;
static int current_node = RIG_HERE;

/* Message n is this text from offset n % 256. */
static const unsigned char *content(uint64_t number)
{
    static unsigned char text[LARM_TCP_MAX_MESSAGE + 256];
    static bool filled;
    uint64_t state = 1;

    for (size_t i = 0; !filled && i < sizeof text; i++)
        text[i] = (unsigned char)tap_random(&state);
    filled = true;
    return text + number % 256;
}

static void *on_admit(void *owner, struct larm_net_link *link, int rank)
{
    (void)owner;
    REQUIRE(rank >= 0 && rank < RIG_RANKS);
    if (refusals > 0) {
        refusals--;
        return NULL;
    }
    REQUIRE(!admitted[rank].link);
    admitted[rank] = (struct end){.link = link, .connects = 1};
    return &admitted[rank];
}

static void on_connected(void *context)
{
    ((struct end *)context)->connects++;
}

static void on_received(void *context, const void *message, size_t bytes)
{
    struct end *end = context;

    CHECK_EQ((uintptr_t)message % 8, 0);
    CHECK_THAT(memcmp(message, content(end->received), bytes) == 0, "message %llu is intact",
               (unsigned long long)end->received);
    end->received++;
    end->received_bytes += bytes;
}

static void on_closed(void *context, const char *failure)
{
    struct end *end = context;

    end->link = NULL;
    end->closes++;
    snprintf(end->failure, sizeof end->failure, "%s", failure ? failure : "");
}

static const char *host_of(int rank)
{
    (void)rank;
    return "somewhere";
}

void rig_begin(uint64_t timeout, bool one_host)
{
    larm_settings = (struct larm_settings){.timeout = timeout};
    larm_counters_reset();
    memset(admitted, 0, sizeof admitted);
    refusals = 0;
    job_on_one_host = one_host;
}

void rig_end(void)
{
    for (int i = 0; i < MAX_SIDES; i++)
        if (sides[i].endpoint)
            rig_close(&sides[i]);
}

void rig_enter(int node)
{
    char path[32];

    if (node == current_node)
        return;
    snprintf(path, sizeof path, "/run/netns/node%d", node);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    REQUIRE(fd >= 0 && setns(fd, CLONE_NEWNET) == 0);
    close(fd);
    current_node = node;
}

struct side *rig_try_open(enum larm_net_role role, int rank, const struct larm_key *key)
{
    static const struct larm_net_events events = {
        .admit = on_admit, .connected = on_connected, .received = on_received, .closed = on_closed};
    const struct larm_net_job job = {.key = *key,
                                     .rank = rank,
                                     .size = RIG_RANKS,
                                     .host_size = 1,
                                     .one_host = job_on_one_host,
                                     .host_of = host_of};
    struct side *side = sides;

    while (side->endpoint)
        REQUIRE(++side < sides + MAX_SIDES);
    *side = (struct side){.device = tcp->open_device(&job, rig_why, sizeof rig_why),
                          .node = current_node};
    if (!side->device)
        return NULL;
    side->endpoint = tcp->open_endpoint(side->device, role, &events, side, &side->traits,
                                        &side->address, rig_why, sizeof rig_why);
    if (side->endpoint)
        return side;
    tcp->close_device(side->device);
    return NULL;
}

struct side *rig_open(enum larm_net_role role, int rank)
{
    struct side *side = rig_try_open(role, rank, &rig_key);

    if (!side)
        tap_bail_out(__FILE__, __LINE__, rig_why);
    return side;
}

void rig_close(struct side *side)
{
    tcp->close_endpoint(side->endpoint);
    tcp->close_device(side->device);
    side->endpoint = NULL;
}

struct larm_tcp_place rig_place(const struct side *server)
{
    struct larm_tcp_places places;

    larm_tcp_unpack(&server->address, &places);
    REQUIRE(places.count > 0);
    return places.at[0];
}

void rig_dial(struct side *origin, const struct larm_net_address *address, struct end *end)
{
    *end = (struct end){0};
    rig_enter(origin->node);
    end->link = tcp->connect(origin->endpoint, address, RIG_SERVER, end);
}

void rig_connect(struct side *origin, const struct side *server, struct end *end)
{
    rig_dial(origin, &server->address, end);
    RIG_AWAIT(end->connects || end->closes);
    if (end->closes)
        tap_bail_out(__FILE__, __LINE__, end->failure);
}

bool rig_send(struct end *end, size_t bytes, enum rig_method method)
{
    const unsigned char *text = content(end->sent);
    size_t room = 0;

    REQUIRE(end->link);
    void *space = tcp->reserve(end->link, bytes, &room);
    if (!space)
        return false;
    REQUIRE(room >= bytes && (uintptr_t)space % 8 == 0);
    if (method == BY_COMMIT_WITH) {
        const size_t first = (bytes - 8) / 3;
        const struct iovec pieces[] = {{(void *)(text + 8), first},
                                       {(void *)(text + 8 + first), bytes - 8 - first}};

        memcpy(space, text, 8);
        tcp->commit_with(end->link, 8, pieces, LARM_COUNT_OF(pieces));
    } else {
        memcpy(space, text, bytes);
        tcp->commit(end->link, bytes);
        tcp->flush(end->link);
    }
    end->sent++;
    end->sent_bytes += bytes;
    return true;
}

void rig_fill(struct end *end)
{
    uint64_t before;

    do {
        before = end->sent;
        while (rig_send(end, LARM_TCP_MAX_MESSAGE, BY_COMMIT_WITH))
            REQUIRE(end->sent_bytes < LARM_GIB);
        rig_run_for(50 * LARM_MILLISECOND);
    } while (end->sent != before);
}

void rig_step(void)
{
    struct pollfd fds[MAX_SIDES];
    nfds_t count = 0;
    bool busy = false;

    for (int i = 0; i < MAX_SIDES; i++) {
        if (sides[i].endpoint && !sides[i].stopped) {
            rig_enter(sides[i].node);
            busy |= tcp->progress(sides[i].endpoint);
        }
    }
    for (int i = 0; i < MAX_SIDES && !busy; i++) {
        if (sides[i].endpoint && !sides[i].stopped) {
            busy = tcp->arm(sides[i].endpoint) <= larm_now();
            fds[count++] = (struct pollfd){.fd = tcp->fd(sides[i].endpoint), .events = POLLIN};
        }
    }
    if (!busy)
        REQUIRE(poll(fds, count, 2) >= 0);
}

void rig_run_for(uint64_t duration)
{
    for (uint64_t until = larm_now() + duration; larm_now() < until;)
        rig_step();
}

int count_descriptors(void)
{
    DIR *folder = opendir("/proc/self/fd");
    int count = 0;

    REQUIRE(folder);
    while (readdir(folder))
        count++;
    closedir(folder);
    return count;
}
