/*
 * How a handshake shows that its sender holds the job key: the last bytes of each of its messages
 * are the SipHash-2-4 of the others under that key. bytes is the length of the whole.
 */
#ifndef LARM_NET_COMMON_PROOF_H
#define LARM_NET_COMMON_PROOF_H

#include "base/siphash.h"
#include "net/common/bytes.h"

#define LARM_NET_PROOF_BYTES ((size_t)8)

static inline void larm_net_prove(const struct larm_key *job_key, unsigned char *message,
                                  size_t bytes)
{
    const size_t proved = bytes - LARM_NET_PROOF_BYTES;

    larm_net_store(message + proved, LARM_NET_PROOF_BYTES, larm_siphash(job_key, message, proved));
}

/* One comparison of words, so that its time tells nothing of where a forgery went wrong. */
static inline bool larm_net_is_proved(const struct larm_key *job_key, const unsigned char *message,
                                      size_t bytes)
{
    const size_t proved = bytes - LARM_NET_PROOF_BYTES;

    return larm_net_load(message + proved, LARM_NET_PROOF_BYTES) ==
           larm_siphash(job_key, message, proved);
}

#endif
