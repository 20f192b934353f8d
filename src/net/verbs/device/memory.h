/* Registered memory: the library's own pages, and regions that upper layers ask for. */
#ifndef LARM_NET_VERBS_DEVICE_MEMORY_H
#define LARM_NET_VERBS_DEVICE_MEMORY_H

#include "net/verbs/device/device.h"

struct larm_verbs_region {
    struct larm_verbs_device *device;
    struct ibv_mr *registration;
    uint64_t charge; /* against the limit on locked memory */
    bool is_exposed; /* peers may read it */
};

/* Maps and registers fresh pages, which a forked child does not get. NULL with errno. */
struct ibv_mr *larm_verbs_pin_pages(struct ibv_pd *domain, size_t bytes, unsigned access,
                                    bool is_relaxed);
void larm_verbs_unpin_pages(struct ibv_mr *pages);

struct larm_net_region *larm_verbs_register(struct larm_verbs_device *device,
                                            enum larm_net_role role, void *address, size_t bytes,
                                            bool transient, uint64_t *rkey);
void larm_verbs_deregister(struct larm_net_region *handle);
bool larm_verbs_expose(const struct larm_net_region *handle, const void *data, uint64_t *remote,
                       uint64_t *rkey);

/* The process's one warning that memory could not be pinned. consequence says what follows. */
void larm_verbs_warn_unpinned(const struct larm_verbs_device *device, size_t bytes, int error,
                              const char *consequence);

#endif
