#include "net/verbs/device/device.h"

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/standard_fds.h"
#include "base/system.h"
#include "boot/placement.h"
#include "net/verbs/port/compat.h"

#define MEMLOCK_REMEDY "raise it with ulimit -l unlimited, in the batch system's daemons too"

static void advise(const struct larm_verbs_device *device, int error, char *text, size_t capacity)
{
    if (error == ENOMEM && device->share.lockable != UINT64_MAX)
        snprintf(text, capacity, "locked memory is limited to %s; " MEMLOCK_REMEDY,
                 larm_size_text(device->share.lockable).text);
    else if (error == ENOMEM)
        snprintf(text, capacity,
                 "the host or the device is out of resources; run fewer ranks on "
                 "each node, or lower ARMCI_MAX_CONNECTIONS");
    else
        snprintf(text, capacity, "check the device with armci-info and the kernel's log");
}

bool larm_verbs_explain(const struct larm_verbs_device *device, const char *call, int error,
                        char *why, size_t capacity)
{
    char remedy[160];

    advise(device, error, remedy, sizeof remedy);
    snprintf(why, capacity, "%s failed on %s: %s; %s", call, device->name, larm_strerror(error),
             remedy);
    return false;
}

void larm_verbs_check(const struct larm_verbs_device *device, const char *call, int error)
{
    char remedy[160];

    if (LARM_LIKELY(error == 0))
        return;
    advise(device, error, remedy, sizeof remedy);
    larm_fatal(call, "failed on %s: %s; %s", device->name, larm_strerror(error), remedy);
}

int larm_verbs_never_block(int fd)
{
    const int flags = fcntl(fd, F_GETFL);

    return flags < 0 || fcntl(fd, F_SETFL, flags | O_NONBLOCK) != 0 ? errno : 0;
}

/* Not part of the count: a host that has a device but cannot open it deserves a warning. */
static bool can_lock_enough(char *why, size_t capacity)
{
    const uint64_t lockable = larm_verbs_lockable();

    if (lockable >= LARM_VERBS_MIN_LOCKABLE)
        return true;
    snprintf(why, capacity, "locked memory is limited to %s and verbs needs %s; " MEMLOCK_REMEDY,
             larm_size_text(lockable).text, larm_size_text(LARM_VERBS_MIN_LOCKABLE).text);
    return false;
}

int larm_verbs_count_devices(char *why, size_t capacity)
{
    struct larm_verbs_survey survey = larm_verbs_survey(0);
    const int devices = larm_verbs_usable_devices(&survey, why, capacity);

    larm_verbs_survey_free(&survey);
    return devices;
}

static int divide_up(int dividend, int divisor)
{
    return (dividend + divisor - 1) / divisor;
}

static struct larm_verbs_share estimate_share(const struct larm_net_job *job,
                                              const struct larm_verbs_port *port, int devices)
{
    struct larm_verbs_share share = {.limits = port->limits,
                                     .ranks = divide_up(job->host_size, devices),
                                     .servers = divide_up(job->host_servers, devices),
                                     .lockable = larm_verbs_lockable()};

    share.further_origins = larm_verbs_further_origins(&share, job->further_origins);
    return share;
}

static bool take_port(struct larm_verbs_device *device, const struct larm_verbs_survey *survey,
                      size_t index, char *why, size_t capacity)
{
    const struct larm_verbs_port *const port = &survey->ports[index];

    snprintf(device->name, sizeof device->name, "%s port %u", port->device, (uint8_t)port->number);
    snprintf(device->path, sizeof device->path, "%s", port->path);
    device->choice = survey->choices[index];
    device->share =
        estimate_share(&device->job, port, larm_verbs_usable_devices(survey, why, capacity));
    device->mtu = port->attributes.active_mtu;
    device->max_transfer = (uint32_t)larm_min(port->attributes.max_msg_sz, LARM_GIB);
    device->context = larm_verbs_open_by_name(port->device);
    return device->context || larm_verbs_explain(device, "ibv_open_device", errno, why, capacity);
}

/*
 * Older kernels would give a pinned page to the child at fork. libibverbs prevents that by keeping
 * such pages from the child altogether, which is harmless only for pages that are wholly ours.
 */
static void prepare_for_fork(struct larm_verbs_device *device)
{
    device->may_pin_program_memory = larm_verbs_kernel_handles_fork();
    if (device->may_pin_program_memory)
        return;

    /* It is too late if MPI has registered memory. Our pools protect themselves in any case. */
    const int error = ibv_fork_init();

    if (error)
        larm_debug("ibv_fork_init: %s", larm_strerror(error));
}

/* On these, strictly ordered writes can cost a device much of its bandwidth. */
static bool has_zen_processor(void)
{
    enum { FIRST_ZEN = 0x17 };
    char text[256];

    if (!larm_read_text("/proc/cpuinfo", text, sizeof text) || !strstr(text, "AuthenticAMD"))
        return false;

    const char *const label = strstr(text, "cpu family");
    const char *const colon = label ? strchr(label, ':') : NULL;

    return colon && strtol(colon + 1, NULL, 10) >= FIRST_ZEN;
}

/* The device then follows the page tables itself, so the registration cannot go stale. */
static void register_whole_space(struct larm_verbs_device *device)
{
    const uint32_t needed = IBV_ODP_SUPPORT_SEND | IBV_ODP_SUPPORT_WRITE | IBV_ODP_SUPPORT_READ;
    struct ibv_device_attr_ex attributes = {0};

    if (!larm_settings.verbs_on_demand_paging ||
        ibv_query_device_ex(device->context, NULL, &attributes) != 0 ||
        !(attributes.odp_caps.general_caps & IBV_ODP_SUPPORT_IMPLICIT) ||
        (attributes.odp_caps.per_transport_caps.rc_odp_caps & needed) != needed)
        return;
    device->whole_space =
        larm_verbs_reg_mr(device->domains[LARM_NET_ORIGIN], NULL, SIZE_MAX,
                          IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_ON_DEMAND, device->is_relaxed);
    larm_debug("verbs: on-demand paging on %s: %s", device->name,
               device->whole_space ? "in use" : larm_strerror(errno));
}

static bool set_up(struct larm_verbs_device *device, char *why, size_t capacity)
{
    const int error = larm_verbs_never_block(device->context->async_fd);

    if (error)
        return larm_verbs_explain(device, "fcntl", error, why, capacity);
    for (size_t role = 0; role < LARM_COUNT_OF(device->domains); role++) {
        device->domains[role] = ibv_alloc_pd(device->context);
        if (!device->domains[role])
            return larm_verbs_explain(device, "ibv_alloc_pd", errno, why, capacity);
    }
    return true;
}

struct larm_verbs_device *larm_verbs_open_port(const struct larm_net_job *job,
                                               const struct larm_verbs_survey *survey, size_t index,
                                               char *why, size_t capacity)
{
    struct larm_verbs_device *const device = larm_calloc(1, sizeof *device);

    device->job = *job;
    device->is_relaxed = larm_settings.verbs_relaxed_ordering == LARM_RELAX_AUTO
                             ? has_zen_processor()
                             : larm_settings.verbs_relaxed_ordering != LARM_RELAX_NONE;
    prepare_for_fork(device);
    if (can_lock_enough(why, capacity) && take_port(device, survey, index, why, capacity) &&
        set_up(device, why, capacity))
        return device;
    larm_verbs_close_device((struct larm_net_device *)device);
    return NULL;
}

static size_t choose_port(const struct larm_net_job *job, struct larm_verbs_survey *survey)
{
    for (size_t i = 0; i < survey->count; i++)
        survey->ports[i].near = larm_placement_is_near(survey->ports[i].path);
    return (size_t)larm_verbs_spread(survey->ports, survey->choices, survey->count, job->host_rank,
                                     job->host_size);
}

struct larm_net_device *larm_verbs_open_device(const struct larm_net_job *job, char *why,
                                               size_t capacity)
{
    struct larm_verbs_survey survey = larm_verbs_survey(job->terms.avoided_ports);
    struct larm_verbs_device *const device =
        larm_verbs_usable_devices(&survey, why, capacity) > 0
            ? larm_verbs_open_port(job, &survey, choose_port(job, &survey), why, capacity)
            : NULL;

    larm_verbs_survey_free(&survey);
    if (!device)
        return NULL;
    larm_debug("verbs: using %s, GID %u (%s), pkey %#x, MTU %d, traffic class %u%s", device->name,
               device->choice.gid_index, larm_verbs_network_name(device->choice.location.network),
               device->choice.location.pkey, 128 << device->mtu, device->choice.traffic_class,
               device->is_relaxed ? ", relaxed ordering" : "");
    register_whole_space(device);
    return (struct larm_net_device *)device;
}

void larm_verbs_close_device(struct larm_net_device *handle)
{
    struct larm_verbs_device *const device = larm_verbs_device(handle);

    if (device->whole_space)
        larm_verbs_check(device, "ibv_dereg_mr", ibv_dereg_mr(device->whole_space));
    for (size_t role = 0; role < LARM_COUNT_OF(device->domains); role++) {
        if (device->domains[role])
            larm_verbs_check(device, "ibv_dealloc_pd", ibv_dealloc_pd(device->domains[role]));
    }
    if (device->context && ibv_close_device(device->context) != 0)
        larm_verbs_check(device, "ibv_close_device", errno);
    free(device);
}

const char *larm_verbs_device_path(const struct larm_net_device *handle)
{
    return ((const struct larm_verbs_device *)handle)->path;
}

static _Noreturn void fail(const struct larm_verbs_device *device, enum ibv_event_type type)
{
    larm_fatal("ibv_get_async_event", "%s reports: %s; check the device and the kernel's log",
               device->name, ibv_event_type_str(type));
}

/* Returns what is no longer as peers were told, or NULL. */
static const char *find_change(const struct larm_verbs_device *device)
{
    const struct larm_verbs_choice *const choice = &device->choice;
    struct ibv_port_attr attributes = {0};
    union ibv_gid gid;
    __be16 pkey;

    if (ibv_query_port(device->context, choice->port, &attributes) != 0 ||
        attributes.lid != choice->location.lid)
        return "LID";
    if (ibv_query_gid(device->context, choice->port, choice->gid_index, &gid) != 0 ||
        memcmp(gid.raw, choice->location.gid.raw, sizeof gid.raw) != 0)
        return "GID";
    if (ibv_query_pkey(device->context, choice->port, choice->pkey_index, &pkey) != 0 ||
        be16toh(pkey) != choice->location.pkey)
        return "partition key";
    return NULL;
}

/* These events come for any entry of the port's tables, and to every rank of the host. */
static void check_address(const struct larm_verbs_device *device)
{
    /* Some answers are read from sysfs. */
    larm_standard_fds_hold();
    const char *const change = find_change(device);

    larm_standard_fds_release();
    if (change)
        larm_log(device->job.host_rank == 0 ? LARM_LOG_WARNING : LARM_LOG_INFO,
                 "the %s of %s has changed, and the job will end unless it changes back; check the "
                 "subnet manager or the network interface",
                 change, device->name);
}

/* The queue pair, and so its context, cannot be destroyed until the event is acknowledged. */
static void handle_event(const struct larm_verbs_device *device,
                         const struct ibv_async_event *event)
{
    struct larm_verbs_alarm *alarm;

    switch (event->event_type) {
    case IBV_EVENT_QP_FATAL:
    case IBV_EVENT_QP_REQ_ERR:
    case IBV_EVENT_QP_ACCESS_ERR:
        alarm = event->element.qp->qp_context;
        if (!alarm)
            fail(device, event->event_type);
        atomic_store_explicit(&alarm->failure, (int)event->event_type, memory_order_relaxed);
        /* Release: the owner that sees raised must see failure. */
        atomic_store_explicit(alarm->raised, true, memory_order_release);
        break;
    case IBV_EVENT_QP_LAST_WQE_REACHED: /* not every device sends it, so we go by the clock */
        break;
    case IBV_EVENT_CQ_ERR:
    case IBV_EVENT_SRQ_ERR:
    case IBV_EVENT_DEVICE_FATAL:
        fail(device, event->event_type);
    case IBV_EVENT_PORT_ERR:
        /* Every rank of the host hears of it. If it lasts, the links will say so. */
        if (event->element.port_num == device->choice.port)
            larm_log(device->job.host_rank == 0 ? LARM_LOG_WARNING : LARM_LOG_INFO,
                     "%s went down; waiting ARMCI_TIMEOUT for it to return", device->name);
        break;
    case IBV_EVENT_LID_CHANGE:
    case IBV_EVENT_GID_CHANGE:
    case IBV_EVENT_PKEY_CHANGE:
        if (event->element.port_num == device->choice.port)
            check_address(device);
        break;
    default:
        larm_debug("verbs: %s reports: %s", device->name, ibv_event_type_str(event->event_type));
    }
}

void larm_verbs_read_events(struct larm_verbs_device *device)
{
    struct ibv_async_event event;

    while (ibv_get_async_event(device->context, &event) == 0) {
        handle_event(device, &event);
        ibv_ack_async_event(&event);
    }
    if (errno != EAGAIN && errno != EINTR)
        larm_verbs_check(device, "ibv_get_async_event", errno);
}
