/* What the fabric's files share: fabric.c takes the calls, and the others move things. */
#ifndef TESTING_SIM_FABRIC_STATE_H
#define TESTING_SIM_FABRIC_STATE_H

#include "sim/fabric.h"

#define MOST_PIECES 3

struct adapter {
    uint64_t sends_until;
    uint64_t receives_until;
    struct sim_traffic traffic;
};

struct device {
    struct adapter *adapter;
    struct sim_process *process;
    int rank;
    struct endpoint *first_origin;
};

/* It lasts until the end of the run, so that late arrivals find it closed. */
struct endpoint {
    struct device device;
    enum larm_net_role role;
    struct larm_net_events events;
    void *owner;
    bool is_closed;
    bool is_cut_off;
    bool is_armed;
    bool is_readable;
    void (*ready)(void *);
    void *listener;

    struct larm_list arrivals;
    size_t arrival_count;
    struct larm_list datagrams;
    size_t datagram_count;
    size_t datagram_receives;
    size_t max_datagram;
    size_t handshakes;
    struct larm_list ends;
    size_t end_count;
    struct endpoint *registrar; /* whose regions it uses */
    struct larm_list regions;
    struct endpoint *next;
};

struct region {
    struct larm_list entry;
    struct endpoint *endpoint;
    char *start;
    size_t bytes;
    uint64_t rkey;
    size_t users; /* transfers that have it as their local buffer */
};

enum end_state { END_UNKNOWN, END_CONNECTING, END_OPEN, END_CLOSED };

/* One end of a link. */
struct end {
    struct endpoint *endpoint;
    struct end *peer;
    void *context;
    enum end_state state;
    bool is_closing; /* its user, or its peer, has disconnected */
    bool has_sent_close;
    bool is_in_handshake;
    bool is_starved; /* it was refused a buffer, and must be told when there is one */
    size_t credits_used;
    uint64_t last_number;
    struct item *open; /* the open message */
    struct larm_list unflushed;
    struct larm_list under_way; /* in order; those that have yet to take full effect */
    struct larm_list in_endpoint;
    size_t references; /* of both ends; kept in the origin's */
};

/* The first three are numbered as the transport's operations are. */
enum item_kind { WRITE, READ, MESSAGE, CONNECT, ACCEPT, REFUSAL, CLOSE, COMPLETION, CREDIT };

/* Anything that travels. */
struct item {
    struct sim_event event;
    enum item_kind kind;
    struct end *end;        /* that started it */
    struct larm_list entry; /* unflushed, or among an endpoint's arrivals */
    struct larm_list in_under_way;
    uint64_t number;
    uint64_t binds_from; /* operations from this number on follow it, whatever the traits say */
    bool is_parked;      /* it has arrived, but must follow one that has not */
    bool is_queued;      /* at the receiver, who takes arrivals in order */

    char *data;
    size_t bytes;
    char *local;
    struct region *region;
    uint64_t remote;
    uint64_t rkey;
    void *cookie;
    bool raises_event;
    bool by_own_device; /* of a refusal */
    size_t cuts[MOST_PIECES + 1];
    size_t first_piece;
    size_t pieces_moved;
    size_t pieces;
};

extern struct sim_fabric fabric;

struct item *item_create(struct end *end, enum item_kind kind);
void item_free(struct item *item);
void end_release(struct end *end);

/* Sends an item of the first seven kinds on its way, no sooner than after the delay. */
void transit_start(struct item *item, uint64_t delay);
/* The receiver has taken it. Frees it. */
void transit_finish(struct item *item);
/* Without connections: has the origin's end accepted, by its own endpoint. */
void transit_resolve_address(struct end *end);
/* Has the starved end told, soon, that it may try again. */
void transit_end_shortage(struct end *end);
/* The sender has learnt that the write with that number was received. */
void transit_bind(struct end *end, uint64_t number);
/* Mostly none or short, and now and then as long as allowed. */
uint64_t transit_random_delay(void);
/* Returns how long from now an adapter will take, after what it has to do already. */
uint64_t transit_occupy(uint64_t *busy_until, size_t bytes);
/* Something has been added to one of its queues. */
void transit_announce_arrival(struct endpoint *endpoint);

struct larm_net_contact datagram_contact(struct endpoint *endpoint);
bool datagram_send(struct endpoint *from, const struct larm_net_contact *to,
                   const struct iovec *pieces, size_t count);
void datagram_take_first(struct endpoint *endpoint);

static inline uint64_t time_to_copy(size_t bytes)
{
    return bytes * LARM_MICROSECOND / fabric.costs.copy_rate;
}

#endif
