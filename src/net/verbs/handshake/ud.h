/* An endpoint's UD queue pair, which carries the handshake's datagrams and the lanes'. */
#ifndef LARM_NET_VERBS_HANDSHAKE_UD_H
#define LARM_NET_VERBS_HANDSHAKE_UD_H

#include "net/verbs/handshake/datagram.h"
#include "net/verbs/handshake/routes.h"

/*
 * The low bits of a work request's identifier say what it was, since a failed completion does not.
 * Above them is a slot, a buffer's address or a running number.
 */
enum larm_verbs_tag {
    LARM_VERBS_TAG_RECEIVE,
    LARM_VERBS_TAG_SEND,
    LARM_VERBS_TAG_DATAGRAM_RECEIVE,
    LARM_VERBS_TAG_DATAGRAM_SEND,
    LARM_VERBS_TAGS
};

struct larm_verbs_ud {
    const struct larm_verbs_device *device;
    struct ibv_qp *queue_pair;
    struct ibv_mr *slots; /* the sends', then the receives' */
    uint32_t qkey;
    uint64_t token;
    uint32_t send_slots;
    uint64_t sent;
    uint64_t signalled; /* the value of sent after the last that asked for a completion */
    uint64_t completed;
    struct larm_verbs_routes routes;
    uint32_t max_routes;
    bool must_forget_routes;
    bool has_warned;
};

/* On failure, with why, it must still be closed. */
bool larm_verbs_ud_open(struct larm_verbs_ud *ud, const struct larm_verbs_device *device,
                        struct ibv_pd *domain, struct ibv_cq *completions,
                        const struct larm_verbs_plan *plan, char *why, size_t capacity);
/* Harmless on one that is all zeros. */
void larm_verbs_ud_close(struct larm_verbs_ud *ud);

struct larm_verbs_contact larm_verbs_ud_contact(const struct larm_verbs_ud *ud);

static inline uint32_t larm_verbs_ud_unsent(const struct larm_verbs_ud *ud)
{
    return (uint32_t)(ud->sent - ud->completed);
}

/*
 * Fills in the sender and sends. If every slot is busy the datagram is dropped, as the network
 * might have done. Returns 0, or as larm_verbs_routes_find if there is no route just now.
 */
int larm_verbs_ud_send(struct larm_verbs_ud *ud, const struct larm_verbs_contact *to,
                       struct larm_verbs_datagram *datagram);

/* The transport's send_datagram, and the most that it takes. */
bool larm_verbs_ud_send_data(struct larm_verbs_ud *ud, const struct larm_verbs_contact *to,
                             const struct iovec *pieces, size_t count);
uint32_t larm_verbs_ud_max_data(const struct larm_verbs_ud *ud);

/* The completion of a send covers all those before it. */
static inline void larm_verbs_ud_retire(struct larm_verbs_ud *ud, const struct ibv_wc *completion)
{
    ud->completed = completion->wr_id / LARM_VERBS_TAGS;
}

/*
 * Takes either kind of completion, and raises the event for a lane's datagram. True if it brought
 * one of the handshake's that proves the job key.
 */
bool larm_verbs_ud_complete(struct larm_verbs_ud *ud, const struct ibv_wc *completion,
                            const struct larm_net_events *events, void *owner,
                            struct larm_verbs_datagram *datagram);

#endif
