/* An endpoint's UD queue pair, which carries the handshake's datagrams. */
#ifndef LARM_NET_VERBS_HANDSHAKE_UD_H
#define LARM_NET_VERBS_HANDSHAKE_UD_H

#include "base/map.h"
#include "net/verbs/device/device.h"
#include "net/verbs/handshake/datagram.h"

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

struct larm_verbs_mailbox {
    const struct larm_verbs_device *device;
    struct ibv_qp *queue_pair;
    struct ibv_mr *slots; /* the sends', then the receives' */
    uint32_t queue_key;
    uint32_t send_slots;
    uint64_t sent;
    uint64_t completed;
    struct larm_map routes; /* one address handle for each port ever written to */
};

/* On failure, with why, the mailbox must still be closed. */
bool larm_verbs_mailbox_open(struct larm_verbs_mailbox *mailbox,
                             const struct larm_verbs_device *device, struct ibv_pd *domain,
                             struct ibv_cq *completions, const struct larm_verbs_plan *plan,
                             char *why, size_t capacity);
/* Harmless on one that is all zeros. */
void larm_verbs_mailbox_close(struct larm_verbs_mailbox *mailbox);

struct larm_verbs_contact larm_verbs_mailbox_contact(const struct larm_verbs_mailbox *mailbox);

static inline uint32_t larm_verbs_mailbox_unsent(const struct larm_verbs_mailbox *mailbox)
{
    return (uint32_t)(mailbox->sent - mailbox->completed);
}

/*
 * Fills in the sender and sends. If every slot is busy the datagram is dropped, as the network
 * might have done. Returns 0, or the errno of ibv_create_ah if there is no route just now.
 */
int larm_verbs_mailbox_send(struct larm_verbs_mailbox *mailbox, const struct larm_verbs_contact *to,
                            struct larm_verbs_datagram *datagram);

/* Takes either kind of completion. True if it brought a datagram that proves the job's key. */
bool larm_verbs_mailbox_complete(struct larm_verbs_mailbox *mailbox,
                                 const struct ibv_wc *completion,
                                 struct larm_verbs_datagram *datagram);

#endif
