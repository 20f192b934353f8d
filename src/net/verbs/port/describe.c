#include "net/verbs/describe.h"

#include <arpa/inet.h>
#include <stdlib.h>

#include "base/system.h"
#include "net/verbs/port/survey.h"

static const char *state_name(enum ibv_port_state state)
{
    switch (state) {
    case IBV_PORT_DOWN:
        return "down";
    case IBV_PORT_INIT:
        return "initializing";
    case IBV_PORT_ARMED:
        return "armed";
    case IBV_PORT_ACTIVE:
        return "active";
    case IBV_PORT_ACTIVE_DEFER:
        return "recovering";
    default:
        return "unknown";
    }
}

static struct larm_verbs_gid_description *describe_gids(const struct larm_verbs_port *port,
                                                        const struct larm_verbs_choice *choice)
{
    struct larm_verbs_gid_description *const gids = larm_calloc(port->gid_count, sizeof *gids);

    for (size_t i = 0; i < port->gid_count; i++) {
        const struct larm_verbs_gid *const gid = &port->gids[i];

        gids[i].index = gid->index;
        gids[i].kind = larm_verbs_network_name(larm_verbs_gid_network(port, gid));
        gids[i].chosen = !choice->problem[0] && choice->gid_index == gid->index;
        gids[i].problem = larm_verbs_gid_problem(gid, &larm_settings);
        if (!inet_ntop(AF_INET6, gid->value.raw, gids[i].address, sizeof gids[i].address))
            larm_fatal_errno("inet_ntop");
    }
    return gids;
}

void larm_verbs_describe(void (*visit)(void *context,
                                       const struct larm_verbs_port_description *port),
                         void *context)
{
    struct larm_verbs_survey survey = larm_verbs_survey(0);

    for (size_t i = 0; i < survey.count; i++) {
        const struct larm_verbs_port *const port = &survey.ports[i];
        const struct ibv_port_attr *const attributes = &port->attributes;
        const struct larm_verbs_choice *const choice = &survey.choices[i];
        struct larm_verbs_gid_description *const gids = describe_gids(port, choice);
        const struct larm_verbs_port_description description = {
            .device = port->device,
            .port = port->number,
            .state = state_name(attributes->state),
            .link_layer =
                attributes->link_layer == IBV_LINK_LAYER_ETHERNET ? "Ethernet" : "InfiniBand",
            .mtu = attributes->active_mtu ? 128 << attributes->active_mtu : 0,
            .lid = attributes->lid,
            .pkey = choice->location.pkey,
            .max_queue_pairs = port->limits.max_qp,
            .shared_receive_queue = port->limits.max_srq > 0,
            .problem = choice->problem[0] ? choice->problem : NULL,
            .gid_count = port->gid_count,
            .gids = gids,
        };

        visit(context, &description);
        free(gids);
    }
    larm_verbs_survey_free(&survey);
}
