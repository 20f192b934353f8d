/* A UD queue pair's address handles: one for each port that it writes to. */
#ifndef LARM_NET_VERBS_HANDSHAKE_ROUTES_H
#define LARM_NET_VERBS_HANDSHAKE_ROUTES_H

#include "base/map.h"
#include "net/verbs/device/device.h"

struct larm_verbs_routes {
    const struct larm_verbs_device *device;
    struct ibv_pd *domain;
    struct larm_map by_port;
};

/* Whether it has that route, or is seeking it. */
bool larm_verbs_routes_include(const struct larm_verbs_routes *routes,
                               const struct larm_verbs_location *to);
/* Returns 0, the errno of ibv_create_ah, or EINPROGRESS if the caller is to ask again later. */
int larm_verbs_routes_find(struct larm_verbs_routes *routes, const struct larm_verbs_location *to,
                           struct ibv_ah **handle);
/* The device must have done with all that was sent on them. */
void larm_verbs_routes_forget(struct larm_verbs_routes *routes);

#endif
