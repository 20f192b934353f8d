/*
 * The handshake, in which origin and server each prove that they hold the job key. Pure: the
 * caller moves the bytes and draws the nonces. doc/tcp.md gives the format.
 *
 *     origin                server
 *     HELLO         ->
 *                   <-      CHALLENGE, BUSY or REJECT
 *     PROOF         ->
 *                   <-      ACCEPT or BUSY
 */
#ifndef LARM_NET_TCP_HANDSHAKE_H
#define LARM_NET_TCP_HANDSHAKE_H

#include "net/net.h"

#define LARM_TCP_GREETING_BYTES 40

enum larm_tcp_step {
    LARM_TCP_INVALID, /* never sent */
    LARM_TCP_HELLO,
    LARM_TCP_CHALLENGE,
    LARM_TCP_PROOF,
    LARM_TCP_ACCEPT,
    LARM_TCP_BUSY,  /* ask again later */
    LARM_TCP_REJECT /* another job, rank or version; the only step that is not signed */
};

/* What every signature covers, besides the wire version and the step. */
struct larm_tcp_terms {
    uint32_t origin;
    uint32_t server;
    uint64_t origin_nonce;
    uint64_t server_nonce; /* 0 until the challenge */
};

struct larm_tcp_greeting {
    unsigned char bytes[LARM_TCP_GREETING_BYTES];
};

struct larm_tcp_greeting larm_tcp_sign(const struct larm_key *job_key, enum larm_tcp_step step,
                                       const struct larm_tcp_terms *terms);
/* A REJECT. It does not depend on the job key, so that it tells a stranger nothing. */
struct larm_tcp_greeting larm_tcp_rejection(void);

/* Whether the first bytes received could begin a greeting of any job or version. */
bool larm_tcp_looks_like_greeting(const struct larm_tcp_greeting *greeting, size_t bytes);

/* Server: true, filling terms, for a HELLO from one of this job's ranks to this one. */
bool larm_tcp_check_hello(const struct larm_net_job *job, const struct larm_tcp_greeting *greeting,
                          struct larm_tcp_terms *terms);
bool larm_tcp_check_proof(const struct larm_key *job_key, const struct larm_tcp_greeting *greeting,
                          const struct larm_tcp_terms *terms);

/*
 * Origin: the step of the server's answer to the HELLO or PROOF that was sent, or INVALID if it is
 * forged or out of turn. A CHALLENGE sets terms->server_nonce.
 */
enum larm_tcp_step larm_tcp_check_answer(const struct larm_key *job_key, enum larm_tcp_step sent,
                                         const struct larm_tcp_greeting *greeting,
                                         struct larm_tcp_terms *terms);

#endif
