/*
 * Endpoints of any transport, driven from one thread. Each end of a link records its events, sends
 * numbered messages and checks its peer's. Time and sleep come from the fixture.
 */
#ifndef TESTING_NET_RIG_H
#define TESTING_NET_RIG_H

#include "base/clock.h"
#include "net/fixture.h"
#include "tap.h"

#define RIG_RANKS 1024
#define RIG_SIDES 128
#define SERVER_RANK 0

/* A device and one endpoint on it. */
struct side {
    struct larm_net_device *device;
    struct larm_net_endpoint *endpoint;
    struct larm_net_traits traits;
    struct larm_net_address address;
    enum larm_net_role role;
    int rank;
    bool stopped;         /* is given no progress, as if its process were stopped */
    size_t last_datagram; /* the size of the last to come */
    char why[512];
};

struct end {
    struct larm_net_link *link; /* NULL once closed */
    const struct side *side;
    int connects;
    int closes;
    char failure[1024]; /* empty after an orderly close */

    uint64_t sent;
    uint64_t received;
    uint64_t sent_digest; /* of the messages' numbers and sizes, in any order */
    uint64_t received_digest;
    uint64_t to_send; /* the rig sends until sent reaches this */
    size_t largest;   /* of those messages */
    bool answers;     /* sends one for each received */
    uint64_t transfers;
    /* Optional, and called from the event's handler. */
    void (*on_message)(struct end *end, uint64_t number);
    void (*on_transfer)(void *cookie);
};

extern const struct fixture *fixture;
extern const struct larm_net_ops *net;
extern const struct larm_key rig_job_key;

/* The two ends of each origin rank's link. */
extern struct end origin_ends[RIG_RANKS];
extern struct end server_ends[RIG_RANKS];
extern int admissions;
/* A case may set these. */
extern int refusals;        /* still to be made */
extern bool servers_answer; /* the first value of answers in a server's end */
extern bool many_hosts;     /* the job is not confined to loopback */

/* Ends any case that is still under way, and starts another. */
void rig_begin(const struct fixture *chosen);
/* Closes every side that is still open. */
void rig_end(void);

/* On failure the result has no endpoint, and says why. */
struct side *rig_try_open(enum larm_net_role role, int rank, const struct larm_key *job_key);
struct side *rig_open(enum larm_net_role role, int rank);
/* Closes the endpoint alone. */
void rig_close_endpoint(struct side *side);
void rig_close(struct side *side);

/* Starts a link from the origin's rank, and returns that end. */
struct end *rig_dial(struct side *origin, const struct larm_net_address *address);
/* The same, and waits until the link is up. */
struct end *rig_connect(struct side *origin, const struct side *server);
static inline struct end *rig_server_end(const struct end *origin_end)
{
    return &server_ends[origin_end - origin_ends];
}

enum rig_method {
    BY_COMMIT,      /* and flush */
    BY_COMMIT_WITH, /* where the transport has it */
    BY_TWO_COMMITS, /* and flush */
    WITHOUT_FLUSH
};
/* Sends the end's next message, of at least 8 bytes. False if there is no room. */
bool rig_send(struct end *end, size_t bytes, enum rig_method method);
bool rig_send_datagram(const struct side *from, const struct side *to, size_t bytes);
/* Sends the largest messages until the transport has pushed back for a while. */
void rig_fill(struct end *end);
/* Has an origin's end send count more messages, and waits for their answers. */
void rig_exchange(struct end *end, uint64_t count, size_t largest);
/* Waits until each end of an origin's link has received what the other has sent. */
void rig_await_delivery(const struct end *end);

/* Events may come only from within this. */
bool rig_progress(const struct side *side);
/* Arms the side, and lets time pass. True if it has work, or is woken, by the deadline. */
bool rig_wakes(const struct side *side, uint64_t deadline);
/*
 * Sends what is due, gives every side progress, and if none had work sleeps on their descriptors
 * for at most nap. Returns false if that sleep ran out.
 */
bool rig_step(uint64_t nap);
/* One step with a long sleep. If that runs out, it shows the sides' state and returns false. */
bool rig_step_or_stall(void);
void rig_run_for(uint64_t duration);

#define RIG_NAP (2 * LARM_MILLISECOND)
/* Long enough for whatever is on its way to arrive, as a rule. */
#define RIG_MOMENT (50 * LARM_MILLISECOND)
#define RIG_STALL (30 * LARM_SECOND)
#define RIG_PATIENCE (120 * LARM_SECOND)
#define RIG_UNTIL(condition, step)                                                                 \
    for (const uint64_t deadline = fixture->now() + RIG_PATIENCE; !(condition);)                   \
    REQUIRE(fixture->now() < deadline && (step) && #condition)
#define RUN_UNTIL(condition) RIG_UNTIL(condition, (rig_step(RIG_NAP), true))
/* For what must come about with no help from the clock: a missed wake-up ends the test. */
#define SLEEP_UNTIL(condition) RIG_UNTIL(condition, rig_step_or_stall())

#define CHECK_HAS(text, part) CHECK_THAT(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

#endif
