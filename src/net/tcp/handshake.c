#include "net/tcp/handshake.h"

#include <string.h>

#include "net/common/proof.h"

enum offset {
    MAGIC_AT = 0,
    VERSION_AT = 4,
    STEP_AT = 6,
    ORIGIN_AT = 8,
    SERVER_AT = 12,
    ORIGIN_NONCE_AT = 16,
    SERVER_NONCE_AT = 24,
    PROOF_AT = 32
};

static const unsigned char magic[] = {'L', 'A', 'R', 'M'};

static struct larm_tcp_greeting begin(enum larm_tcp_step step)
{
    struct larm_tcp_greeting greeting = {{0}};

    memcpy(greeting.bytes + MAGIC_AT, magic, sizeof magic);
    larm_net_store(greeting.bytes + VERSION_AT, 2, LARM_WIRE_VERSION);
    larm_net_store(greeting.bytes + STEP_AT, 2, step);
    return greeting;
}

struct larm_tcp_greeting larm_tcp_sign(const struct larm_key *job_key, enum larm_tcp_step step,
                                       const struct larm_tcp_terms *terms)
{
    struct larm_tcp_greeting greeting = begin(step);

    larm_net_store(greeting.bytes + ORIGIN_AT, 4, terms->origin);
    larm_net_store(greeting.bytes + SERVER_AT, 4, terms->server);
    larm_net_store(greeting.bytes + ORIGIN_NONCE_AT, 8, terms->origin_nonce);
    larm_net_store(greeting.bytes + SERVER_NONCE_AT, 8, terms->server_nonce);
    larm_net_prove(job_key, greeting.bytes, sizeof greeting.bytes);
    return greeting;
}

struct larm_tcp_greeting larm_tcp_rejection(void)
{
    return begin(LARM_TCP_REJECT);
}

bool larm_tcp_looks_like_greeting(const struct larm_tcp_greeting *greeting, size_t bytes)
{
    return memcmp(greeting->bytes + MAGIC_AT, magic, larm_min(bytes, sizeof magic)) == 0;
}

static bool is_signed(const struct larm_key *job_key, enum larm_tcp_step step,
                      const struct larm_tcp_terms *terms, const struct larm_tcp_greeting *greeting)
{
    const struct larm_tcp_greeting expected = larm_tcp_sign(job_key, step, terms);

    return memcmp(greeting->bytes, expected.bytes, PROOF_AT) == 0 &&
           larm_net_is_proved(job_key, greeting->bytes, sizeof greeting->bytes);
}

bool larm_tcp_check_hello(const struct larm_net_job *job, const struct larm_tcp_greeting *greeting,
                          struct larm_tcp_terms *terms)
{
    const struct larm_tcp_terms claimed = {
        .origin = (uint32_t)larm_net_load(greeting->bytes + ORIGIN_AT, 4),
        .server = (uint32_t)job->rank,
        .origin_nonce = larm_net_load(greeting->bytes + ORIGIN_NONCE_AT, 8)};

    if (!is_signed(&job->key, LARM_TCP_HELLO, &claimed, greeting) ||
        claimed.origin >= (uint32_t)job->size)
        return false;
    *terms = claimed;
    return true;
}

bool larm_tcp_check_proof(const struct larm_key *job_key, const struct larm_tcp_greeting *greeting,
                          const struct larm_tcp_terms *terms)
{
    return is_signed(job_key, LARM_TCP_PROOF, terms, greeting);
}

enum larm_tcp_step larm_tcp_check_answer(const struct larm_key *job_key, enum larm_tcp_step sent,
                                         const struct larm_tcp_greeting *greeting,
                                         struct larm_tcp_terms *terms)
{
    if (is_signed(job_key, LARM_TCP_BUSY, terms, greeting))
        return LARM_TCP_BUSY;
    if (sent == LARM_TCP_PROOF)
        return is_signed(job_key, LARM_TCP_ACCEPT, terms, greeting) ? LARM_TCP_ACCEPT
                                                                    : LARM_TCP_INVALID;

    struct larm_tcp_terms claimed = *terms;
    claimed.server_nonce = larm_net_load(greeting->bytes + SERVER_NONCE_AT, 8);
    if (is_signed(job_key, LARM_TCP_CHALLENGE, &claimed, greeting)) {
        *terms = claimed;
        return LARM_TCP_CHALLENGE;
    }
    bool rejected = larm_tcp_looks_like_greeting(greeting, sizeof greeting->bytes) &&
                    larm_net_load(greeting->bytes + STEP_AT, 2) == LARM_TCP_REJECT;
    return rejected ? LARM_TCP_REJECT : LARM_TCP_INVALID;
}
