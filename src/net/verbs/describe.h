/* What armci-info shows of the verbs devices. Present in builds without libibverbs too. */
#ifndef LARM_NET_VERBS_DESCRIBE_H
#define LARM_NET_VERBS_DESCRIBE_H

#include "base/util.h"

/* The lowest limit on locked memory under which the transport runs. */
#define LARM_VERBS_MIN_LOCKABLE LARM_MIB

/* What the process may pin, or UINT64_MAX if there is no limit or it is exempt. */
uint64_t larm_verbs_lockable(void);

/* Text lasts until the callback returns. */
struct larm_verbs_gid_description {
    int index;
    char address[48];
    const char *kind;    /* such as "RoCE v2, IPv4" */
    bool chosen;         /* the one that this port would use */
    const char *problem; /* NULL if it is usable */
};

struct larm_verbs_port_description {
    const char *device;
    int port;               /* 0 for a device that could not be queried */
    const char *state;      /* such as "active" */
    const char *link_layer; /* "InfiniBand" or "Ethernet" */
    int mtu;
    int lid;
    int pkey; /* the one that would be used, or 0 */
    int max_queue_pairs;
    bool shared_receive_queue;
    const char *problem; /* NULL if it is usable; else why not, with any remedy */
    size_t gid_count;    /* holes in the table are left out */
    const struct larm_verbs_gid_description *gids;
};

/*
 * Calls visit for each port of each device, judged by larm_settings. Too low a limit on locked
 * memory is no fault of a port, so it is not reported here.
 */
void larm_verbs_describe(void (*visit)(void *context,
                                       const struct larm_verbs_port_description *port),
                         void *context);

#endif
