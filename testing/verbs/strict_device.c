/* The strict layer's profile, and the calls that describe a device or make its simpler objects. */
#include <dlfcn.h>
#include <errno.h>
#include <stdarg.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "strict_layer.h"

enum { TWELVE_LANES = 8, NDR = 128 };

struct strict_profile strict_profile;

static char failing_call[48];
static long failing_number;
static bool keeps_failing;
static atomic_long calls_seen;
static atomic_int live_objects;
static atomic_int live_routes;
static _Atomic(const struct ibv_async_event *) raised_event;
static int (*real_query_port)(struct ibv_context *, uint8_t, struct ibv_port_attr *, size_t);

void strict_require(bool condition, const char *format, ...)
{
    char text[256];
    va_list arguments;

    if (condition)
        return;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    fprintf(stderr, "strict verbs: %s\n", text);
    _exit(STRICT_STATUS);
}

void (*strict_real(const char *name))(void)
{
    /* Through a handle, since RTLD_NEXT may find a symbol's oldest version. */
    void *const library = dlopen("libibverbs.so.1", RTLD_NOW);
    void *const address = library ? dlsym(library, name) : NULL;
    void (*function)(void);

    strict_require(address != NULL, "libibverbs has no %s", name);
    memcpy(&function, &address, sizeof function);
    return function;
}

static void choose_failure(const char *text)
{
    const size_t length = strcspn(text, ":");
    char *end;

    strict_require(text[length] == ':', "TEST_VERBS: fail=%s lacks a number", text);
    snprintf(failing_call, sizeof failing_call, "%.*s", (int)length, text);
    failing_number = strtol(text + length + 1, &end, 10);
    keeps_failing = *end == '+';
}

static void set_item(const char *name, const char *value)
{
    struct strict_profile *const p = &strict_profile;
    const struct {
        const char *name;
        int *value;
    } items[] = {{"srq", &p->srq},         {"inline", &p->inline_bytes},
                 {"sge", &p->sge},         {"pairs", &p->pairs},
                 {"depth", &p->depth},     {"message", &p->message},
                 {"mtu", &p->mtu},         {"reads", &p->reads},
                 {"fork", &p->fork},       {"slow", &p->slow},
                 {"drop", &p->drop},       {"repeat", &p->repeat},
                 {"reverse", &p->reverse}, {"routes", &p->routes},
                 {"links", &p->links},     {"faster", &p->faster},
                 {"arp", &p->arp},         {"lean", &p->lean},
                 {"paging", &p->paging}};

    for (size_t i = 0; i < sizeof items / sizeof items[0]; i++) {
        if (strcmp(name, items[i].name) == 0) {
            *items[i].value = (int)strtol(value, NULL, 10);
            return;
        }
    }
    strict_require(strcmp(name, "fail") == 0, "TEST_VERBS: unknown item %s", name);
    choose_failure(value);
}

__attribute__((constructor)) void strict_reload(void)
{
    const char *const setting = getenv("TEST_VERBS");
    char text[256];
    char *rest = text;

    strict_profile = (struct strict_profile){
        .srq = STRICT_UNSET,
        .inline_bytes = STRICT_UNSET,
        .sge = STRICT_UNSET,
        .pairs = STRICT_UNSET,
        .depth = STRICT_UNSET,
        .message = STRICT_UNSET,
        .mtu = STRICT_UNSET,
        .reads = STRICT_UNSET,
        .routes = STRICT_UNSET,
        .faster = STRICT_UNSET,
        .links = 1,
        .lean = 1,
        .fork = 1,
    };
    failing_call[0] = '\0';
    calls_seen = 0;
    snprintf(text, sizeof text, "%s", setting ? setting : "");
    while (rest && *rest) {
        char *value = strsep(&rest, ",");
        const char *const name = strsep(&value, "=");

        set_item(name, value ? value : "");
    }
}

bool strict_fails(const char *call)
{
    if (strcmp(call, failing_call) != 0)
        return false;

    const long number = ++calls_seen;

    errno = ENOMEM;
    return number == failing_number || (keeps_failing && number > failing_number);
}

bool strict_has_failed_a_call(void)
{
    return failing_call[0] && calls_seen >= failing_number;
}

void *strict_made(void *object)
{
    live_objects += object != NULL;
    return object;
}

int strict_destroyed(int error)
{
    live_objects -= error == 0;
    return error;
}

int strict_live_objects(void)
{
    return live_objects;
}

static void lower(int *value, int limit)
{
    if (*value > limit)
        *value = limit;
}

static int query_port(struct ibv_context *context, uint8_t port, struct ibv_port_attr *attributes,
                      size_t size)
{
    const int error =
        strict_fails("ibv_query_port") ? errno : real_query_port(context, port, attributes, size);

    if (!error && attributes->max_msg_sz > (uint32_t)strict_profile.message)
        attributes->max_msg_sz = (uint32_t)strict_profile.message;
    if (!error && (int)attributes->active_mtu > strict_profile.mtu)
        attributes->active_mtu = (enum ibv_mtu)strict_profile.mtu;

    const char *const name = context->device->name;

    if (!error && name[strlen(name) - 1] - '0' == strict_profile.faster) {
        attributes->active_width = TWELVE_LANES;
        attributes->active_speed = NDR;
    }
    return error;
}

struct ibv_context *ibv_open_device(struct ibv_device *device)
{
    struct ibv_context *const context =
        strict_fails(__func__) ? NULL : REAL(ibv_open_device)(device);

    if (context) {
        struct verbs_context *const extended = verbs_get_ctx(context);

        real_query_port = extended->query_port;
        extended->query_port = query_port;
        strict_watch_queues(context);
        strict_offer_paging(context);
    }
    return strict_made(context);
}

int ibv_close_device(struct ibv_context *context)
{
    return strict_destroyed(REAL(ibv_close_device)(context));
}

int ibv_query_device(struct ibv_context *context, struct ibv_device_attr *device_attr)
{
    const int error = strict_fails(__func__) ? errno : REAL(ibv_query_device)(context, device_attr);

    if (error)
        return error;
    lower(&device_attr->max_srq, strict_profile.srq);
    lower(&device_attr->max_sge, strict_profile.sge);
    /* As on several devices, reads have less. */
    lower(&device_attr->max_sge_rd, device_attr->max_sge < 3 ? device_attr->max_sge : 3);
    lower(&device_attr->max_qp, strict_profile.pairs);
    lower(&device_attr->max_ah, strict_profile.routes);
    lower(&device_attr->max_qp_wr, strict_profile.depth);
    lower(&device_attr->max_srq_wr, strict_profile.depth);
    lower(&device_attr->max_qp_rd_atom, strict_profile.reads);
    lower(&device_attr->max_qp_init_rd_atom, strict_profile.reads);
    return 0;
}

#ifdef HAVE_IBV_IS_FORK_INITIALIZED
enum ibv_fork_status ibv_is_fork_initialized(void)
{
    return strict_profile.fork ? REAL(ibv_is_fork_initialized)() : IBV_FORK_DISABLED;
}
#endif

struct ibv_pd *ibv_alloc_pd(struct ibv_context *context)
{
    return strict_made(strict_fails(__func__) ? NULL : REAL(ibv_alloc_pd)(context));
}

int ibv_dealloc_pd(struct ibv_pd *pd)
{
    return strict_destroyed(REAL(ibv_dealloc_pd)(pd));
}

struct ibv_ah *ibv_create_ah(struct ibv_pd *pd, struct ibv_ah_attr *attr)
{
    if (strict_profile.arp)
        usleep((useconds_t)strict_profile.arp);

    struct ibv_ah *const ah = strict_fails(__func__) ? NULL : REAL(ibv_create_ah)(pd, attr);

    strict_require(!ah || ++live_routes <= strict_profile.routes, "too many address handles");
    return strict_made(ah);
}

int ibv_destroy_ah(struct ibv_ah *ah)
{
    live_routes--;
    return strict_destroyed(REAL(ibv_destroy_ah)(ah));
}

struct ibv_comp_channel *ibv_create_comp_channel(struct ibv_context *context)
{
    return strict_made(strict_fails(__func__) ? NULL : REAL(ibv_create_comp_channel)(context));
}

int ibv_destroy_comp_channel(struct ibv_comp_channel *channel)
{
    return strict_destroyed(REAL(ibv_destroy_comp_channel)(channel));
}

/* The event that this thread was last given, if it was an invented one. */
static _Thread_local const struct ibv_async_event *invented;

void strict_raise(const struct ibv_async_event *event)
{
    raised_event = event;
}

bool strict_is_raising(void)
{
    return raised_event != NULL;
}

int ibv_get_async_event(struct ibv_context *context, struct ibv_async_event *event)
{
    strict_require(!invented, "an asynchronous event was never acknowledged");
    invented = atomic_exchange(&raised_event, NULL);
    if (!invented)
        return REAL(ibv_get_async_event)(context, event);
    *event = *invented;
    return 0;
}

void ibv_ack_async_event(struct ibv_async_event *event)
{
    if (!invented)
        REAL(ibv_ack_async_event)(event);
    invented = NULL;
}
