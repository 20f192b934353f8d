/* SipHash-2-4, with which a peer proves that it holds the job's key without showing it. */
#ifndef LARM_BASE_SIPHASH_H
#define LARM_BASE_SIPHASH_H

#include <stddef.h>
#include <stdint.h>

struct larm_key {
    uint64_t words[2];
};

uint64_t larm_siphash(const struct larm_key *key, const void *data, size_t bytes);

#endif
