/* Running short of locked memory or of the device's objects, and living with fork. */
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/system.h"
#include "net/verbs/describe.h"
#include "rig.h"

#define NOBODY 65534

static void every_failure_to_open_is_explained_and_undone(void)
{
    static const char *const calls[] = {
        "ibv_open_device:1+", "ibv_query_device:1+", "ibv_query_port:1+",
        "ibv_alloc_pd:1+",    "ibv_create_cq:1",     "ibv_create_comp_channel:1",
        "ibv_reg_mr:1",       "ibv_reg_mr:2",        "ibv_reg_mr:3",
        "ibv_create_srq:1",   "ibv_create_qp:1+",    "ibv_create_qp:2",
        "ibv_modify_qp:2",    "ibv_post_recv:5"};
    char text[64];

    for (size_t i = 0; i < COUNT_OF(calls); i++) {
        snprintf(text, sizeof text, "fail=%s", calls[i]);
        rig_start(text);

        const struct side *const side = rig_try_open(LARM_NET_SERVER, SERVER_RANK, &rig_job_key);

        snprintf(text, sizeof text, "%.*s failed", (int)strcspn(calls[i], ":"), calls[i]);
        CHECK(!side->endpoint);
        CHECK_HAS(side->why, text);
        rig_end();
    }
}

static void a_failure_to_connect_is_retried_or_explained(void)
{
    static const struct {
        const char *profile;
        const char *failure;
    } cases[] = {{"fail=ibv_create_qp:1", ""},
                 {"fail=ibv_create_ah:1", ""},
                 {"fail=ibv_create_ah:2", ""},
                 {"fail=ibv_create_qp:1+", "ibv_create_qp failed on"},
                 {"fail=ibv_create_ah:1+", "ibv_create_ah failed on"},
                 {"fail=ibv_create_qp:2+", "it could not set up a queue pair"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        rig_start("");
        larm_settings.timeout = 300 * LARM_MILLISECOND;

        const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
        struct side *const origin = rig_open(LARM_NET_ORIGIN, 1);

        rig_set_profile(cases[i].profile);

        const struct end *const end = rig_dial(origin, &server->address);

        RUN_UNTIL(end->connects || end->closes);
        CHECK(strict_has_failed_a_call());
        CHECK_EQ(end->connects, !cases[i].failure[0]);
        CHECK_HAS(end->failure, cases[i].failure);
        rig_end();
    }
}

static void a_slow_route_does_not_hold_the_endpoint(void)
{
    rig_start("");

    const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct side *const origin = rig_open(LARM_NET_ORIGIN, 1);

    rig_set_profile("arp=1000000");

    const struct end *const end = rig_dial(origin, &server->address);

    /* The call is back, and its request has had no way to leave. */
    CHECK_EQ(rig_inside(origin)->ud.sent, 0);
    RUN_UNTIL(end->connects || end->closes);
    CHECK_TEXT(end->failure, "");
    rig_end();
}

/* RoCE ignores the LID, so each gives another route to our own port. */
static bool sends_by_route(struct larm_verbs_ud *ud, uint16_t lid)
{
    struct larm_verbs_contact contact = larm_verbs_ud_contact(ud);
    const uint64_t before = ud->sent;

    if (contact.location.network != LARM_VERBS_INFINIBAND)
        contact.location.lid = lid;
    larm_verbs_ud_send_data(ud, &contact, NULL, 0);
    return ud->sent > before;
}

/* Routes go once the device has done with them, which only a signalled send can show. */
static void a_slow_route_that_fills_the_table_stops_no_others(void)
{
    rig_start("");

    struct larm_verbs_ud *const ud = &rig_inside(rig_open(LARM_NET_ORIGIN, 1))->ud;

    ud->max_routes = 2;
    RUN_UNTIL(ud->sent > 0 || sends_by_route(ud, 1));
    rig_set_profile("arp=200000");
    sends_by_route(ud, 2);
    rig_set_profile("");
    for (uint16_t lid = 3; lid < 7; lid++) {
        const uint64_t before = ud->sent;

        RUN_UNTIL(ud->sent > before || sends_by_route(ud, lid));
    }
    rig_end();
}

static void queue_pairs_are_lean_where_they_can_be(void)
{
    for (int is_offered = 0; is_offered <= 1; is_offered++) {
        rig_start(is_offered ? "" : "lean=0");

        const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);

        rig_exchange(rig_establish(rig_open(LARM_NET_ORIGIN, 1), server), 4, 64);
        CHECK(rig_inside(server)->max_inline > 0);
#ifdef HAVE_IBV_QP_TO_QP_EX
        /* Other devices may not offer it. */
        if (!is_offered || strncmp(rig_inside(server)->device->name, "rxe", 3) == 0)
            CHECK_EQ(rig_inside(server)->has_lean_queues, is_offered);
#endif
        rig_end();
    }
}

#ifdef HAVE_IBV_REG_MR_IOVA2
static void only_what_a_completion_announces_is_relaxed(void)
{
    static char block[64];
    uint64_t rkey;

    for (int is_relaxed = 0; is_relaxed <= 1; is_relaxed++) {
        rig_start("srq=0");
        larm_settings.verbs_relaxed_ordering = is_relaxed ? LARM_RELAX_LOCAL : LARM_RELAX_NONE;
        strict_take_relaxed(false);

        const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
        struct side *const origin = rig_open(LARM_NET_ORIGIN, 1);

        rig_exchange(rig_establish(origin, server), 4, 2048);
        CHECK_EQ(strict_take_relaxed(false) > 0, is_relaxed);
        net->deregister_memory(
            net->register_memory(origin->endpoint, block, sizeof block, false, &rkey));
        CHECK_EQ(strict_take_relaxed(false), is_relaxed);
        net->deregister_memory(
            net->register_memory(server->endpoint, block, sizeof block, false, &rkey));
        CHECK_EQ(strict_take_relaxed(true), 0);
        rig_end();
    }
}

static void relaxed_targets_weaken_the_completion(void)
{
    static char block[64];
    uint64_t rkey;
    char why[256];
    struct larm_net_traits traits;
    struct larm_net_address address;

    rig_start("");

    const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);

    rig_inside(server)->device->job.terms.relaxes_writes = true;
    net->deregister_memory(
        net->register_memory(server->endpoint, block, sizeof block, false, &rkey));
    CHECK_EQ(strict_take_relaxed(true), 1);

    struct larm_net_endpoint *const origin =
        net->open_endpoint(server->device, LARM_NET_ORIGIN, &(struct larm_net_events){0}, NULL,
                           &traits, &address, why, sizeof why);

    REQUIRE(origin);
    CHECK_EQ(traits.completion, LARM_NET_SENT);
    net->close_endpoint(origin);
    rig_end();
}
#endif

static void flood_with_no_more_memory(void)
{
    rig_start("inline=0");

    const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct end *const end = rig_establish(rig_open(LARM_NET_ORIGIN, 1), server);
    const uint64_t pinned = COUNTER(PINNED_BYTES);

    rig_set_profile("fail=ibv_reg_mr:1+");
    rig_exchange(end, 200, 2048);
    CHECK_EQ(COUNTER(PINNED_BYTES), pinned);
    rig_end();
}

static void check_one_warning(const char *errors, const char *part)
{
    CHECK_HAS(errors, "longarm: warning");
    CHECK_HAS(errors, part);
    CHECK(strchr(errors, '\n') == strrchr(errors, '\n'));
}

static void pools_that_cannot_grow_make_senders_wait(void)
{
    char errors[2048];

    CHECK_EQ(rig_run_apart(flood_with_no_more_memory, errors, sizeof errors), 0);
    check_one_warning(errors, "senders will wait");
}

/* Root is exempt from the limit. */
static void limit_locked_memory(rlim_t bytes)
{
    REQUIRE(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){bytes, bytes}) == 0);
    REQUIRE(geteuid() != 0 || setuid(NOBODY) == 0);
}

static void open_with_64_kib(void)
{
    char why[256];

    rig_start("");
    limit_locked_memory(64 * LARM_KIB);

    const struct side *const side = rig_try_open(LARM_NET_ORIGIN, 1, &rig_job_key);

    CHECK(!side->device);
    CHECK_HAS(side->why, "limited to 64 KiB and verbs needs 1 MiB; raise it with ulimit -l");
    CHECK(net->count_devices(why, sizeof why) > 0);
}

static void too_little_locked_memory_is_declined_quietly(void)
{
    char errors[2048];

    CHECK_EQ(rig_run_apart(open_with_64_kib, errors, sizeof errors), 0);
    CHECK(!strstr(errors, "longarm"));
}

static size_t lockable;

static void work_under_a_limit(void)
{
    const size_t chunk = lockable / 8;
    uint64_t rkey;
    int chunks = 0;

    rig_start("inline=0");
    limit_locked_memory(lockable);

    const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    struct end *const end = rig_establish(rig_open(LARM_NET_ORIGIN, 1), server);
    char *const heap = mmap(NULL, chunk, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

    REQUIRE(heap != MAP_FAILED);
    for (int i = 0; i < 10; i++)
        chunks += !!net->register_memory(server->endpoint, heap, chunk, false, &rkey);
    CHECK_EQ(chunks, 3);

    /* The pools can still grow, all the way. */
    for (int round = 0; round < 2; round++) {
        struct larm_verbs_endpoint *const inside =
            round ? rig_inside(server) : larm_verbs_link(end->link)->endpoint;
        const uint32_t cap = inside->send_pool.cap;

        while (larm_verbs_pool_grow(&inside->send_pool))
            continue;
        CHECK_EQ(inside->send_pool.count, cap);
    }
    rig_exchange(end, 100, LARM_VERBS_MAX_MESSAGE);
}

static void data_leaves_locked_memory_for_the_pools(void)
{
    char errors[2048];

    for (lockable = LARM_VERBS_MIN_LOCKABLE; lockable <= 8 * LARM_MIB; lockable *= 8) {
        CHECK_EQ(rig_run_apart(work_under_a_limit, errors, sizeof errors), 0);
        check_one_warning(errors, "data will be copied");
        CHECK_HAS(errors, larm_size_text(lockable).text);
    }
}

static char *program_memory;

static void read_program_memory(void)
{
    CHECK_TEXT(program_memory, "still here");
}

static void a_child_keeps_the_programs_memory(void)
{
    char errors[256];

    /* Under ibv_fork_init, as MPI may have left it, registering hides pages from children. */
    for (int round = 0; round < 2; round++) {
        rig_start(round ? "" : "fork=0");

        const struct side *const server = rig_open(LARM_NET_SERVER, SERVER_RANK);
        struct side *const origin = rig_open(LARM_NET_ORIGIN, 1);
        struct end *const end = rig_establish(origin, server);

        program_memory = strdup("still here");

        struct larm_net_region *const region =
            net->register_memory(origin->endpoint, program_memory, 8, true, NULL);

        CHECK_EQ(region != NULL, round && rig_inside(origin)->device->may_pin_program_memory);
        end->to_send = 20;
        rig_step(0);
        CHECK_EQ(rig_run_apart(read_program_memory, errors, sizeof errors), 0);
        rig_exchange(end, 20, 4096);
        CHECK(fcntl(net->fd(origin->endpoint), F_GETFD) & FD_CLOEXEC);
        CHECK(fcntl(rig_inside(origin)->device->context->async_fd, F_GETFD) & FD_CLOEXEC);
        CHECK(fcntl(rig_inside(origin)->device->context->cmd_fd, F_GETFD) & FD_CLOEXEC);
        if (region)
            net->deregister_memory(region);
        free(program_memory);
        rig_end();
    }
}

static void forking_cases(void)
{
    char errors[2048];

    /* Apart, since ibv_fork_init is for good and must come before any registration. */
    CHECK_EQ(rig_run_apart(a_child_keeps_the_programs_memory, errors, sizeof errors), 0);
    CHECK_TEXT(errors, "");
}

static void count_usable(void *context, const struct larm_verbs_port_description *port)
{
    int chosen = 0;

    for (size_t i = 0; i < port->gid_count; i++)
        chosen += port->gids[i].chosen && !port->gids[i].problem && port->gids[i].address[0];
    CHECK_EQ(chosen, port->problem ? 0 : 1);
    *(int *)context += !port->problem;
}

static void the_description_follows_the_settings(void)
{
    char why[512];
    int usable = 0;

    rig_start("");
    larm_verbs_describe(count_usable, &usable);
    CHECK(usable > 0 && net->count_devices(why, sizeof why) > 0);
    usable = 0;
    snprintf(larm_settings.verbs_device, sizeof larm_settings.verbs_device, "absent0");
    larm_verbs_describe(count_usable, &usable);
    CHECK_EQ(usable + net->count_devices(why, sizeof why), 0);
    CHECK_HAS(why, "not listed in ARMCI_VERBS_DEVICE");
    rig_end();
}

void run_resource_cases(void)
{
    tap_run("a_child_keeps_the_programs_memory", forking_cases);
    TAP_RUN(every_failure_to_open_is_explained_and_undone);
    TAP_RUN(a_failure_to_connect_is_retried_or_explained);
    TAP_RUN(a_slow_route_does_not_hold_the_endpoint);
    TAP_RUN(a_slow_route_that_fills_the_table_stops_no_others);
    TAP_RUN(queue_pairs_are_lean_where_they_can_be);
#ifdef HAVE_IBV_REG_MR_IOVA2
    TAP_RUN(only_what_a_completion_announces_is_relaxed);
    TAP_RUN(relaxed_targets_weaken_the_completion);
#endif
    TAP_RUN(pools_that_cannot_grow_make_senders_wait);
    TAP_RUN(too_little_locked_memory_is_declined_quietly);
    TAP_RUN(data_leaves_locked_memory_for_the_pools);
    TAP_RUN(the_description_follows_the_settings);
}
