/*
 * The TCP handshake. A fuzzer cannot sign, so the input chooses a genuine greeting and damage to do
 * to it. Each check must accept exactly the greetings that are due at its step.
 */
#include "fuzz/fuzz.h"
#include "net/tcp/handshake.h"

static bool is(const struct larm_tcp_greeting *greeting, const struct larm_key *job_key,
               enum larm_tcp_step step, const struct larm_tcp_terms *terms)
{
    struct larm_tcp_greeting genuine = larm_tcp_sign(job_key, step, terms);

    return memcmp(greeting, &genuine, sizeof genuine) == 0;
}

static void check_origin(const struct larm_key *job_key, const struct larm_tcp_greeting *greeting,
                         const struct larm_tcp_terms *before, const struct larm_tcp_terms *after)
{
    struct larm_tcp_terms terms = *before;
    enum larm_tcp_step step = larm_tcp_check_answer(job_key, LARM_TCP_HELLO, greeting, &terms);

    MUST((step == LARM_TCP_CHALLENGE) == (is(greeting, job_key, LARM_TCP_CHALLENGE, after) ||
                                          is(greeting, job_key, LARM_TCP_CHALLENGE, before)));
    MUST((step == LARM_TCP_BUSY) == is(greeting, job_key, LARM_TCP_BUSY, before));
    MUST(step != LARM_TCP_ACCEPT && step != LARM_TCP_HELLO && step != LARM_TCP_PROOF);
    if (step == LARM_TCP_CHALLENGE)
        MUST(is(greeting, job_key, LARM_TCP_CHALLENGE, &terms));
    else
        MUST(memcmp(&terms, before, sizeof terms) == 0);

    terms = *after;
    step = larm_tcp_check_answer(job_key, LARM_TCP_PROOF, greeting, &terms);
    if (is(greeting, job_key, LARM_TCP_ACCEPT, after))
        MUST(step == LARM_TCP_ACCEPT);
    else
        MUST(step ==
             (is(greeting, job_key, LARM_TCP_BUSY, after) ? LARM_TCP_BUSY : LARM_TCP_INVALID));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    struct larm_net_job job = {.key = {{1, 2}}};
    struct larm_tcp_terms before = {0};
    struct larm_tcp_terms found;

    enum larm_tcp_step step = (enum larm_tcp_step)(fuzz_number(&input, 1) % (LARM_TCP_REJECT + 1));
    uint64_t flags = fuzz_number(&input, 1);
    job.size = 1 + (int)fuzz_number(&input, 1);
    job.rank = (int)fuzz_number(&input, 1) % job.size;
    before.origin = (uint32_t)fuzz_number(&input, 4);
    before.server = (uint32_t)fuzz_number(&input, 4);
    before.origin_nonce = fuzz_number(&input, 8);
    struct larm_tcp_terms after = before;
    after.server_nonce = fuzz_number(&input, 8);

    const struct larm_key signer = {{1, flags & 1 ? 3 : 2}};
    struct larm_tcp_greeting greeting = larm_tcp_sign(&signer, step, flags & 2 ? &after : &before);
    for (size_t i = 0; i < sizeof greeting.bytes; i++)
        greeting.bytes[i] ^= (unsigned char)fuzz_number(&input, 1);

    bool is_hello = is(&greeting, &job.key, LARM_TCP_HELLO, &before) &&
                    before.server == (uint32_t)job.rank && before.origin < (uint32_t)job.size;
    MUST(larm_tcp_check_hello(&job, &greeting, &found) == is_hello);
    MUST(!is_hello || memcmp(&found, &before, sizeof found) == 0);
    MUST(larm_tcp_check_proof(&job.key, &greeting, &after) ==
         is(&greeting, &job.key, LARM_TCP_PROOF, &after));
    check_origin(&job.key, &greeting, &before, &after);
    return 0;
}
