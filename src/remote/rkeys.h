/* RDMA keys for chunks. Only its server can register a rank's chunk, so the rank asks for that. */
#ifndef LARM_REMOTE_RKEYS_H
#define LARM_REMOTE_RKEYS_H

#include "base/util.h"

/* A chunk with no key is reached through the server. A key's low half is the device's. */
#define LARM_NO_RKEY UINT64_C(0)

static inline uint64_t larm_rkey_from_device(uint32_t key)
{
    return UINT64_C(1) << 32 | key;
}

/* While this is off, no chunk gets a key. */
void larm_rkeys_enable(bool enabled);

/* Each waits for the server. The caller makes one request at a time. */
uint64_t larm_rkeys_obtain(char *address, size_t bytes);
void larm_rkeys_revoke(char *address);

struct larm_rkey_service {
    uint64_t (*obtain)(char *address, size_t bytes);
    void (*revoke)(char *address);
};

/* In a server: answers what its ranks have asked. */
void larm_rkeys_serve(const struct larm_rkey_service *service);

#endif
