/* RDMA devices with their ports and GIDs, and why each is or is not usable. */
#include <glob.h>

#include "base/settings.h"
#include "net/registry.h"
#include "net/verbs/describe.h"
#include "tools/info/host.h"
#include "tools/info/text.h"

struct verdict {
    int usable;
    char why_none[512];
};

static struct verdict judge(void)
{
    struct verdict verdict = {0};

    verdict.usable =
        larm_transport_named("verbs")->count_devices(verdict.why_none, sizeof verdict.why_none);
    return verdict;
}

static void print_port(void *unused, const struct larm_verbs_port_description *port)
{
    (void)unused;
    print_wrapped(2, "%s port %d: %s%s", port->device, port->port,
                  port->problem ? "not usable: " : "usable", port->problem ? port->problem : "");
    if (port->port == 0)
        return;
    print_wrapped(4,
                  "%s, %s, MTU %d, LID %d, pkey %#x, up to %d queue pairs, %s shared receive queue",
                  port->state, port->link_layer, port->mtu, port->lid, (unsigned)port->pkey,
                  port->max_queue_pairs, port->shared_receive_queue ? "has a" : "no");
    for (size_t i = 0; i < port->gid_count; i++) {
        const struct larm_verbs_gid_description *gid = &port->gids[i];

        print_wrapped(4, "GID %d: %s (%s): %s%s", gid->index, gid->address, gid->kind,
                      gid->problem  ? "not usable: "
                      : gid->chosen ? "chosen"
                                    : "usable",
                      gid->problem ? gid->problem : "");
    }
}

void print_devices(void)
{
    const struct verdict verdict = judge();

    printf("\nRDMA devices\n");
    larm_verbs_describe(print_port, NULL);
    if (verdict.usable > 0)
        printf("  %d usable device%s\n", verdict.usable, plural(verdict.usable));
    else
        print_wrapped(2, "none usable: %s", verdict.why_none);
}

static void write_port(void *context, const struct larm_verbs_port_description *port)
{
    struct larm_json *json = context;

    larm_json_open(json, NULL, '{');
    larm_json_text(json, "device", port->device);
    larm_json_integer(json, "port", port->port);
    larm_json_text(json, "problem", port->problem);
    larm_json_text(json, "state", port->state);
    larm_json_text(json, "link_layer", port->link_layer);
    larm_json_integer(json, "mtu", port->mtu);
    larm_json_integer(json, "lid", port->lid);
    larm_json_integer(json, "pkey", port->pkey);
    larm_json_integer(json, "max_queue_pairs", port->max_queue_pairs);
    larm_json_bool(json, "shared_receive_queue", port->shared_receive_queue);
    larm_json_open(json, "gids", '[');
    for (size_t i = 0; i < port->gid_count; i++) {
        larm_json_open_line(json, NULL, '{');
        larm_json_integer(json, "index", port->gids[i].index);
        larm_json_text(json, "address", port->gids[i].address);
        larm_json_text(json, "kind", port->gids[i].kind);
        larm_json_bool(json, "chosen", port->gids[i].chosen);
        larm_json_text(json, "problem", port->gids[i].problem);
        larm_json_close(json, '}');
    }
    larm_json_close(json, ']');
    larm_json_close(json, '}');
}

void write_devices(struct larm_json *json)
{
    const struct verdict verdict = judge();

    larm_json_open(json, "verbs", '{');
    larm_json_integer(json, "usable_devices", verdict.usable);
    larm_json_text(json, "problem", verdict.usable > 0 ? NULL : verdict.why_none);
    larm_json_open(json, "ports", '[');
    larm_verbs_describe(write_port, json);
    larm_json_close(json, ']');
    larm_json_close(json, '}');
}

/* Asks the kernel, since a build without libibverbs, or without a provider, sees none. */
static bool has_rdma_hardware(void)
{
    glob_t found;
    const bool any = glob("/sys/class/infiniband/*", GLOB_NOSORT, NULL, &found) == 0;

    globfree(&found);
    return any;
}

int examine_devices(struct problems *problems)
{
    const struct verdict verdict = judge();

    if (verdict.usable > 0)
        return verdict.usable;
    if (larm_settings.transport == LARM_TRANSPORT_VERBS)
        add_problem(problems, ERROR, "make a device usable, or unset ARMCI_TRANSPORT to allow TCP",
                    "ARMCI_TRANSPORT is verbs, but no device is usable: %s", verdict.why_none);
    else if (larm_settings.transport == LARM_TRANSPORT_AUTO && has_rdma_hardware())
        add_problem(problems, WARNING,
                    "run armci-info on that host to see each port, or set ARMCI_TRANSPORT=tcp",
                    "no RDMA device is usable, so nodes will talk over TCP: %s", verdict.why_none);
    return 0;
}

void examine_interfaces(struct problems *problems)
{
    char why[512] = "";

    if ((larm_settings.transport == LARM_TRANSPORT_AUTO ||
         larm_settings.transport == LARM_TRANSPORT_TCP) &&
        larm_transport_named("tcp")->count_devices(why, sizeof why) == 0)
        add_problem(problems, larm_settings.transport == LARM_TRANSPORT_TCP ? ERROR : WARNING, NULL,
                    "TCP cannot be used: %s", why);
}
