/* The transport's endpoints and links, which net.h knows only as handles. */
#ifndef LARM_NET_OFI_STATE_H
#define LARM_NET_OFI_STATE_H

#include "base/map.h"
#include "net/ofi/pool.h"

struct larm_ofi_endpoint {
    struct larm_ofi_port port;
    struct larm_ofi_pool pool;
    const struct larm_net_job *job;
    enum larm_net_role role;
    const struct larm_net_events *events;
    void *owner;
    struct larm_ofi_address address; /* an origin has only the dialect and the name */
    struct larm_ofi_region beacon;   /* a server's */
    uint64_t write_flags;

    struct larm_map links;   /* by token. They stay until the endpoint closes */
    struct larm_list due;    /* links with errands or unposted work */
    struct larm_list failed; /* links that have yet to raise closed */
    size_t under_way;        /* posted work, but for receives and probes */
    size_t connecting;

    /* An origin's links are each in one of these, oldest first. */
    struct larm_list trusted;
    struct larm_list questioned; /* a greeting or a probe awaits its answer */
    uint64_t last_tick;
    uint64_t awake; /* a clock that stands still while the process is stopped */
};

enum larm_ofi_link_state { LARM_OFI_CONNECTING, LARM_OFI_OPEN, LARM_OFI_FAILED };

/* What a link owes of its own accord, and starts as soon as there is work to spare. */
enum larm_ofi_errand {
    LARM_OFI_OWES_GREETING = 1,
    LARM_OFI_OWES_CREDIT = 2,
    LARM_OFI_OWES_PROBE = 4
};

struct larm_ofi_link {
    struct larm_ofi_endpoint *endpoint;
    void *context; /* at a server, NULL until the first message */
    enum larm_ofi_link_state state;
    int rank; /* the peer's */
    uint64_t token;
    fi_addr_t peer;
    uint64_t nonce; /* the server's, as are the next two */
    uint64_t beacon;
    uint64_t beacon_key;

    struct larm_ofi_work *open; /* the open message, or NULL */
    size_t capacity;            /* of that message */
    struct larm_list queue;     /* work that the provider has yet to take, in order */
    unsigned errands;
    size_t works;     /* that it holds */
    size_t buffers;   /* likewise */
    size_t transfers; /* reads and writes among those */
    size_t load;      /* what its posted work takes of the provider's window_bytes */

    /* Counts of messages, modulo 2^16. */
    uint16_t sent;
    uint16_t acknowledged; /* of those */
    uint16_t consumed;
    uint16_t reported; /* of those */

    uint64_t nudged_at;
    uint64_t heard_at; /* on the endpoint's awake clock */
    char *failure;
    struct larm_list in_due;
    struct larm_list in_watch; /* trusted, questioned or failed */
};

static inline struct larm_ofi_endpoint *larm_ofi_endpoint_of(const struct larm_net_endpoint *handle)
{
    return (struct larm_ofi_endpoint *)handle;
}

static inline struct larm_ofi_link *larm_ofi_link_of(struct larm_net_link *handle)
{
    return (struct larm_ofi_link *)handle;
}

#define LARM_OFI_LINK_AT(item, member) LARM_CONTAINER_OF(item, struct larm_ofi_link, member)

#endif
