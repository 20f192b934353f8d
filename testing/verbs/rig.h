/*
 * Endpoints of the verbs transport in one thread, on this host's device and under the strict
 * layer. Each end of a link is a struct end, which sends a numbered stream and checks the peer's.
 */
#ifndef TESTING_VERBS_RIG_H
#define TESTING_VERBS_RIG_H

#include <sys/types.h>

#include "base/counters.h"
#include "net/verbs/link.h"
#include "net/verbs/ops.h"
#include "strict.h"
#include "tap.h"

#define RIG_RANKS 1024
#define SERVER_RANK 0
#define net larm_verbs_ops
#define COUNTER(name) larm_counter_value(LARM_COUNTER_##name)

struct end {
    struct larm_net_link *link; /* NULL once closed */
    int connects;
    int closes;
    char failure[512];
    size_t largest;   /* message to send */
    uint64_t to_send; /* the rig sends until sent reaches this */
    uint64_t sent;
    uint64_t received;
    bool answers;       /* sends one for each received */
    uint64_t transfers; /* completed */
    const void *cookie; /* of the last */
};

struct host {
    struct larm_net_device *device;
    struct larm_net_endpoint *endpoint;
    struct larm_net_traits traits;
    struct larm_net_address address;
    bool asleep; /* the rig gives it no progress */
    char why[512];
};

/* The two ends of each origin rank's link. */
extern struct end origin_ends[RIG_RANKS];
extern struct end server_ends[RIG_RANKS];
extern int admissions;
extern int refusals; /* still to be made */
extern const struct larm_key rig_key;

/* Starts a case, with default settings and the given TEST_VERBS. */
void rig_start(const char *profile);
void rig_set_profile(const char *profile);
/* Closes what is still open, and checks that nothing is left. */
void rig_finish(void);

/* On failure the result has no endpoint, and says why. */
struct host *rig_try_open(enum larm_net_role role, int rank);
struct host *rig_open(enum larm_net_role role, int rank);
void rig_close(struct host *host);
struct larm_verbs_endpoint *rig_inside(const struct host *host);

/* Starts a link from the origin's rank, and returns that end. */
struct end *rig_dial(struct host *origin, const struct larm_net_address *address);
/* The same, and waits until both ends can send. */
struct end *rig_connect(struct host *origin, const struct host *server);
/* Has an end send count more messages, each of which is answered, and waits for the answers. */
void rig_exchange(struct end *end, uint64_t count, size_t largest);

/*
 * Sends what is due, gives every host progress, and if none had work sleeps on their descriptors
 * for at most nap. Returns false if that sleep ran out.
 */
bool rig_step(uint64_t nap);
/* One step with a long sleep. If that runs out, it shows the hosts' state and returns false. */
bool rig_step_or_stall(void);
void rig_run_for(uint64_t duration);

#define RIG_NAP (50 * LARM_MILLISECOND)
#define RIG_STALL (30 * LARM_SECOND)
#define RIG_PATIENCE (120 * LARM_SECOND)
#define RUN_UNTIL(condition)                                                                       \
    for (const uint64_t deadline = larm_now() + RIG_PATIENCE; !(condition); rig_step(RIG_NAP))     \
    REQUIRE(larm_now() < deadline && #condition)
/* For what must come about with no help from the clock: a missed wake-up ends the test. */
#define SLEEP_UNTIL(condition)                                                                     \
    while (!(condition))                                                                           \
    REQUIRE(rig_step_or_stall() && #condition)

/* Runs body in a child with standard error captured. Returns its exit status, or -1. */
int rig_run_apart(void (*body)(void), char *errors, size_t capacity);
#define CHECK_HAS(text, part) CHECK_THAT(strstr(text, part), "\"%s\" lacks \"%s\"", text, part)

void run_traffic_cases(void);
void run_connection_cases(void);
void run_fault_cases(void);
void run_resource_cases(void);

#endif
