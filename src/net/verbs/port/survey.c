#include "net/verbs/port/survey.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "net/verbs/port/compat.h"

static struct larm_verbs_port *add_port(struct larm_verbs_survey *survey,
                                        const struct ibv_device *device, int number)
{
    survey->ports = larm_realloc(survey->ports, survey->count + 1, sizeof *survey->ports);

    struct larm_verbs_port *const port = &survey->ports[survey->count++];

    *port = (struct larm_verbs_port){.number = number,
                                     .foreign = device->transport_type != IBV_TRANSPORT_IB};
    snprintf(port->device, sizeof port->device, "%s", device->name);
    snprintf(port->path, sizeof port->path, "%s", device->ibdev_path);
    return port;
}

/* Returns whether the call succeeded. */
static bool note(struct larm_verbs_port *port, const char *call, int error)
{
    if (error) {
        port->failed_call = call;
        port->error = error;
    }
    return !error;
}

static int query_pkeys(struct ibv_context *context, struct larm_verbs_port *port)
{
    port->pkeys = larm_calloc(port->attributes.pkey_tbl_len, sizeof *port->pkeys);
    for (int index = 0; index < port->attributes.pkey_tbl_len; index++) {
        __be16 pkey;

        if (ibv_query_pkey(context, (uint8_t)port->number, index, &pkey) != 0)
            return errno;
        port->pkeys[port->pkey_count++] = be16toh(pkey);
    }
    return 0;
}

/* A RoCE table may list addresses that are of no use here, such as another namespace's. */
static void try_gids(struct ibv_pd *domain, struct larm_verbs_port *port)
{
    for (size_t i = 0; i < port->gid_count; i++) {
        struct larm_verbs_gid *const gid = &port->gids[i];
        const struct larm_verbs_choice self = {
            .location = {.gid = gid->value,
                         .network = larm_verbs_gid_network(port, gid),
                         .needs_grh = true},
            .port = (uint8_t)port->number,
            .gid_index = (uint8_t)gid->index,
        };
        struct ibv_ah_attr route = larm_verbs_route(&self, &self.location, &larm_settings);
        struct ibv_ah *const handle = ibv_create_ah(domain, &route);

        gid->unroutable = !handle;
        if (handle)
            larm_check("ibv_destroy_ah", ibv_destroy_ah(handle));
    }
}

/* Only some drivers have this file, and it is empty until an administrator sets a class. */
static int read_traffic_class(const struct larm_verbs_port *port)
{
    static const char label[] = "Global tclass=";
    char path[sizeof port->path + 64];
    char text[64];

    snprintf(path, sizeof path, "%s/tc/%d/traffic_class", port->path, port->number);
    if (!larm_read_text(path, text, sizeof text) || strncmp(text, label, strlen(label)) != 0)
        return LARM_AUTO;

    const long value = strtol(text + strlen(label), NULL, 10);

    return value >= 0 && value <= UINT8_MAX ? (int)value : LARM_AUTO;
}

static void survey_port(struct ibv_context *context, struct larm_verbs_port *port)
{
    if (!note(port, "ibv_query_port",
              ibv_query_port(context, (uint8_t)port->number, &port->attributes)) ||
        port->foreign)
        return;
    port->gids = larm_calloc((size_t)port->attributes.gid_tbl_len, sizeof *port->gids);
    if (!note(port, "ibv_query_gid", larm_verbs_query_gids(context, port)) ||
        port->attributes.state != IBV_PORT_ACTIVE ||
        !note(port, "ibv_query_pkey", query_pkeys(context, port)) ||
        port->attributes.link_layer != IBV_LINK_LAYER_ETHERNET)
        return;
    port->traffic_class = read_traffic_class(port);

    struct ibv_pd *const domain = ibv_alloc_pd(context);

    if (!domain) {
        note(port, "ibv_alloc_pd", errno);
        return;
    }
    try_gids(domain, port);
    larm_check("ibv_dealloc_pd", ibv_dealloc_pd(domain));
}

static void survey_device(struct larm_verbs_survey *survey, struct ibv_device *device)
{
    struct ibv_context *const context = ibv_open_device(device);
    struct ibv_device_attr limits = {0};
    const int error = context ? ibv_query_device(context, &limits) : errno;

    if (error)
        note(add_port(survey, device, 0), context ? "ibv_query_device" : "ibv_open_device", error);
    for (int number = 1; !error && number <= limits.phys_port_cnt; number++) {
        struct larm_verbs_port *const port = add_port(survey, device, number);

        port->limits = limits;
        survey_port(context, port);
    }
    if (context && ibv_close_device(context) != 0)
        larm_fatal_errno("ibv_close_device");
}

static int compare_ports(const void *first, const void *second)
{
    const struct larm_verbs_port *const a = first;
    const struct larm_verbs_port *const b = second;
    const int order = strverscmp(a->device, b->device);

    return order ? order : a->number - b->number;
}

struct larm_verbs_survey larm_verbs_survey(uint64_t avoided)
{
    struct larm_verbs_survey survey = {0};
    /* NULL where the kernel has no RDMA support, which is the same as having no device. */
    struct ibv_device **const devices = ibv_get_device_list(NULL);

    for (size_t i = 0; devices && devices[i]; i++)
        survey_device(&survey, devices[i]);
    if (devices)
        ibv_free_device_list(devices);
    if (survey.count > 0)
        qsort(survey.ports, survey.count, sizeof *survey.ports, compare_ports);
    for (size_t i = 0; i < survey.count && i < LARM_VERBS_NUMBERED_PORTS; i++)
        survey.ports[i].avoided = avoided >> i & 1;
    survey.choices = larm_calloc(survey.count, sizeof *survey.choices);
    larm_verbs_judge(survey.ports, survey.count, &larm_settings, survey.choices);
    return survey;
}

void larm_verbs_survey_free(struct larm_verbs_survey *survey)
{
    for (size_t i = 0; i < survey->count; i++) {
        free(survey->ports[i].gids);
        free(survey->ports[i].pkeys);
    }
    free(survey->ports);
    free(survey->choices);
}

static void explain(const struct larm_verbs_survey *survey, char *why, size_t capacity)
{
    size_t length = 0;

    snprintf(why, capacity, "the host has no RDMA device");
    for (size_t i = 0; i < survey->count && length < capacity; i++)
        length += (size_t)snprintf(why + length, capacity - length, "%s%s port %d: %s",
                                   i ? "; " : "", survey->ports[i].device, survey->ports[i].number,
                                   survey->choices[i].problem);
}

int larm_verbs_usable_devices(const struct larm_verbs_survey *survey, char *why, size_t capacity)
{
    const char *last = "";
    int devices = 0;

    for (size_t i = 0; i < survey->count; i++) {
        if (!survey->choices[i].problem[0] && strcmp(survey->ports[i].device, last) != 0) {
            last = survey->ports[i].device;
            devices++;
        }
    }
    if (devices == 0)
        explain(survey, why, capacity);
    return devices;
}

struct ibv_context *larm_verbs_open_by_name(const char *name)
{
    struct ibv_device **const devices = ibv_get_device_list(NULL);
    struct ibv_context *context = NULL;
    int error = ENODEV;

    if (!devices)
        return NULL;
    for (size_t i = 0; devices[i] && !context; i++) {
        if (strcmp(devices[i]->name, name) == 0) {
            context = ibv_open_device(devices[i]);
            error = errno;
        }
    }
    ibv_free_device_list(devices);
    errno = error;
    return context;
}
