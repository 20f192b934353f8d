/* Endpoints of the TCP transport, driven from one thread, which record what happens to them. */
#ifndef TESTING_TCP_RIG_H
#define TESTING_TCP_RIG_H

#include "base/clock.h"
#include "net/net.h"
#include "net/tcp/address.h"
#include "tap.h"

#define RIG_RANKS 256
#define RIG_SERVER 0
#define RIG_HERE (-1)
#define RIG_PATIENCE (60 * LARM_SECOND)

extern const struct larm_net_ops *const tcp;
extern const struct larm_key rig_key;

/* One end of a link. Each message's bytes follow from its number, and are checked on arrival. */
struct end {
    struct larm_net_link *link;
    int connects;
    int closes;
    char failure[1024]; /* empty after an orderly close */
    uint64_t sent;
    uint64_t received;
    uint64_t sent_bytes;
    uint64_t received_bytes;
};

struct side {
    struct larm_net_device *device;
    struct larm_net_endpoint *endpoint;
    struct larm_net_traits traits;
    struct larm_net_address address;
    int node;     /* of net-lab, or RIG_HERE */
    bool stopped; /* is given no progress, as if its process were stopped */
};

/* Servers' ends, by the origin's rank, and how many more origins to refuse. */
extern struct end admitted[RIG_RANKS];
extern int refusals;

/* Forgets the last case, and sets ARMCI_TIMEOUT and whether the job is on one host. */
void rig_begin(uint64_t timeout, bool one_host);
/* Closes every side that is still open. */
void rig_end(void);

/* In net-lab: moves to a node's network, where the sides opened next will stay. */
void rig_enter(int node);

/* NULL, with the reason in rig_why, if it cannot. */
struct side *rig_try_open(enum larm_net_role role, int rank, const struct larm_key *key);
extern char rig_why[256];
struct side *rig_open(enum larm_net_role role, int rank);
void rig_close(struct side *side);
struct larm_tcp_place rig_place(const struct side *server);

void rig_dial(struct side *origin, const struct larm_net_address *address, struct end *end);
/* Dials and waits until the link is up. */
void rig_connect(struct side *origin, const struct side *server, struct end *end);

enum rig_method { BY_COMMIT, BY_COMMIT_WITH };
/* Sends the end's next message, of at least 8 bytes. False if there is no room. */
bool rig_send(struct end *end, size_t bytes, enum rig_method method);
/* Sends until the transport pushes back, and the sockets are full. */
void rig_fill(struct end *end);

/* One pass of progress on every side. If none had work, sleeps briefly as the library would. */
void rig_step(void);
void rig_run_for(uint64_t duration);
#define RIG_AWAIT(condition)                                                                       \
    do {                                                                                           \
        for (uint64_t limit_ = larm_now() + RIG_PATIENCE; !(condition) && larm_now() < limit_;)    \
            rig_step();                                                                            \
        REQUIRE(condition);                                                                        \
    } while (0)

int count_descriptors(void);

#endif
