/* An endpoint's buffers and work, all taken as it opens, so that its footprint never grows. */
#ifndef LARM_NET_OFI_POOL_H
#define LARM_NET_OFI_POOL_H

#include "net/ofi/port.h"

/* Each work has this much of its own, so that small operations hold no buffer. */
#define LARM_OFI_SMALL_BYTES 512

enum larm_ofi_task {
    LARM_OFI_RECEIVE,
    LARM_OFI_SEND,
    LARM_OFI_WRITE,
    LARM_OFI_READ,
    LARM_OFI_PROBE
};

/* One operation of libfabric's. */
struct larm_ofi_work {
    struct fi_context2 context; /* the provider's, while the work is posted */
    struct larm_list entry;
    enum larm_ofi_task task;
    struct larm_ofi_link *link;
    char *small;
    char *buffer; /* or NULL */
    void *data;   /* in one of those two, or in a region */
    void *descriptor;
    size_t bytes;
    uint64_t remote;
    uint64_t rkey;
    void *destination; /* of a staged read */
    void *cookie;
    bool raises_event;
};

struct larm_ofi_counts {
    size_t receives;
    size_t works;
    size_t buffers;
};

struct larm_ofi_pool {
    struct larm_ofi_region region; /* registered only if the provider needs that */
    struct larm_ofi_counts all;
    struct larm_ofi_work *works; /* the receives first */
    struct larm_list unposted_receives;
    struct larm_list idle_works;
    size_t idle_work_count;
    char **idle_buffers;
    size_t idle_buffer_count;
};

/* If it fails, it must still be closed. */
bool larm_ofi_pool_open(struct larm_ofi_pool *pool, struct larm_ofi_port *port,
                        struct larm_ofi_counts counts, char *why, size_t capacity);
/* Only after its port has closed. */
void larm_ofi_pool_close(struct larm_ofi_pool *pool);

static inline struct larm_ofi_work *larm_ofi_work_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct larm_ofi_work, entry);
}

#endif
