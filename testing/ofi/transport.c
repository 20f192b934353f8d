/* What the contract leaves out: strangers, lost servers, footprint, and the host's other users. */
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/loaded.h"
#include "base/settings.h"
#include "net/ofi/link.h"
#include "net/ofi/ops.h"
#include "node/segment.h"
#include "ofi/rig.h"

#define SHORT_TIMEOUT (400 * LARM_MILLISECOND)

static struct side *server;
static struct side *origin;

static uint64_t strangers(void)
{
    return larm_counter_value(LARM_COUNTER_STRANGERS);
}

static struct end *link_up(void)
{
    rig_begin(&ofi_fixture);
    servers_answer = true;
    server = rig_open(LARM_NET_SERVER, SERVER_RANK);
    origin = rig_open(LARM_NET_ORIGIN, 1);

    struct end *const end = rig_connect(origin, server);

    rig_exchange(end, 1, 64);
    return end;
}

static bool is_loaded(void)
{
    char file[256];

    return larm_find_definition("fi_getinfo", file, sizeof file);
}

static uint64_t digest_of_environment(void)
{
    uint64_t digest = 0;

    for (char **entry = environ; *entry; entry++)
        for (const char *c = *entry; strncmp(*entry, "FI_", 3) == 0 && *c; c++)
            digest = larm_mix(digest, (unsigned char)*c);
    return digest;
}

static void on_signal(int number)
{
    (void)number;
}

/* First, while nothing is loaded. */
static void libfabric_is_loaded_when_wanted_and_changes_nothing(void)
{
    const uint64_t environment = digest_of_environment();
    char why[512];

    larm_settings = (struct larm_settings){.ofi_provider = "tcp"};
    CHECK_EQ(larm_ofi_ops.count_devices(why, sizeof why), 0);
    CHECK_HAS(why, "needs ARMCI_TRANSPORT=ofi");
    CHECK(!is_loaded());
    REQUIRE(signal(SIGTERM, on_signal) != SIG_ERR);
    link_up();
    CHECK(is_loaded());
    CHECK(signal(SIGTERM, SIG_DFL) == on_signal);
    CHECK_EQ(digest_of_environment(), environment);
}

static void an_endpoint_keeps_to_its_buffers(void)
{
    rig_begin(&ofi_fixture);
    servers_answer = true;
    origin = rig_open(LARM_NET_ORIGIN, 1);

    const uint64_t of_origin = larm_counter_value(LARM_COUNTER_OFI_BUFFER_BYTES);

    server = rig_open(LARM_NET_SERVER, SERVER_RANK);

    const uint64_t of_both = larm_counter_value(LARM_COUNTER_OFI_BUFFER_BYTES);

    tap_note("an origin has %s of buffers, and a server %s", larm_size_text(of_origin).text,
             larm_size_text(of_both - of_origin).text);
    CHECK(of_origin > 0 && of_origin < 5 * LARM_MIB && of_both - of_origin < 8 * LARM_MIB);
    rig_exchange(rig_connect(origin, server), 200, origin->traits.max_message);
    CHECK_EQ(larm_counter_value(LARM_COUNTER_OFI_BUFFER_BYTES), of_both);
}

/* As the protocol does, it asks for 4 KiB and a head, and takes whatever room there is. */
static size_t send_answer(struct end *end)
{
    size_t room;

    return net->reserve(end->link, 4 * LARM_KIB + 16, &room) && rig_send(end, room, BY_COMMIT)
               ? room
               : 0;
}

/* The protocol lets an origin compute while it is owed 64 KiB. */
static void origins_that_do_not_poll_leave_a_server_its_buffers(void)
{
    enum { COMPUTING = 6 };
    const struct larm_ofi_pool *const pool =
        &larm_ofi_endpoint_of(rig_server_end(link_up())->side->endpoint)->pool;

    for (int i = 0; i < COMPUTING; i++) {
        struct side *const computing = rig_open(LARM_NET_ORIGIN, 2 + i);
        struct end *const end = rig_connect(computing, server);
        size_t owed = 64 * LARM_KIB;

        rig_exchange(end, 1, 64);
        computing->stopped = true;
        for (size_t sent = 1; sent > 0 && owed > 0; owed -= larm_min(sent, owed))
            sent = send_answer(rig_server_end(end));
        CHECK(owed < 64 * LARM_KIB);
    }
    RUN_UNTIL(pool->idle_buffer_count == pool->all.buffers);
}

/* Returns whether the server learns of a transfer. */
static bool is_announced(struct end *end, bool writes)
{
    static uint64_t word;
    const struct larm_ofi_link *const far = larm_ofi_link_of(rig_server_end(end)->link);
    const uint16_t before = far->consumed;
    const uint64_t transfers = end->transfers;
    uint64_t local = 0;
    uint64_t rkey;
    struct larm_net_region *const region =
        net->register_memory(server->endpoint, &word, sizeof word, false, &rkey);
    const uint64_t remote = origin->traits.addressing == LARM_NET_OFFSETS ? 0 : (uintptr_t)&word;

    REQUIRE(region);
    REQUIRE(writes ? net->write(end->link, &local, NULL, remote, rkey, sizeof word, &word)
                   : net->read(end->link, &local, NULL, remote, rkey, sizeof word, &word));
    RUN_UNTIL(end->transfers > transfers);
    rig_exchange(end, 1, 64);
    RUN_UNTIL(far->consumed == larm_ofi_link_of(end->link)->sent);
    net->deregister_memory(region);
    return (uint16_t)(far->consumed - before) > 1;
}

static void a_server_is_told_of_just_the_rma_that_it_must_serve(void)
{
    const char *const options = getenv("TEST_OFI");
    const char *const imitation = options ? options : "";
    const char *const provider = larm_settings.ofi_provider;
    const bool adapter_reads = strstr(provider, "cxi") || strstr(provider, "verbs") ||
                               (strstr(provider, "efa") && !strstr(imitation, ",old"));

    CHECK_EQ(is_announced(link_up(), false), !adapter_reads);
    CHECK_EQ(is_announced(link_up(), true), !adapter_reads || strstr(imitation, ",reads"));
}

static bool is_in_page_table(const void *page)
{
    const int fd = open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC);
    const size_t index = (uintptr_t)page / (size_t)sysconf(_SC_PAGESIZE);
    uint64_t entry = 0;

    REQUIRE(pread(fd, &entry, sizeof entry, (off_t)(index * sizeof entry)) == sizeof entry);
    close(fd);
    return entry >> 63;
}

/* That is what makes a provider forget a registration that it has cached. */
static void deregistering_unmaps_the_heaps_pages_and_keeps_their_data(void)
{
    char *const heap =
        mmap(NULL, LARM_MIB, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    uint64_t rkey;

    REQUIRE(heap != MAP_FAILED);
    link_up();
    larm_segment.base = heap;
    larm_segment.bytes = LARM_MIB;
    heap[0] = 7;

    struct larm_net_region *const region =
        net->register_memory(server->endpoint, heap, LARM_MIB, false, &rkey);

    REQUIRE(region && is_in_page_table(heap));
    net->deregister_memory(region);
    CHECK(!is_in_page_table(heap));
    CHECK_EQ(heap[0], 7);
    larm_segment.bytes = 0;
    REQUIRE(munmap(heap, LARM_MIB) == 0);
}

static void another_jobs_greeting_gets_no_answer(void)
{
    struct end *const own = link_up();
    struct side *const other = rig_try_open(LARM_NET_ORIGIN, 2, &(struct larm_key){{1, 2}});

    REQUIRE(other->endpoint);

    const struct end *const end = rig_dial(other, &server->address);

    RUN_UNTIL(strangers() == 1);
    rig_exchange(own, 4, 64);
    origin->stopped = true;
    larm_settings.timeout = SHORT_TIMEOUT;
    RUN_UNTIL(end->closes);
    CHECK(end->connects == 0 && admissions == 1);
    CHECK_HAS(end->failure, "has not answered our greeting");
}

static void a_greeting_for_another_server_gets_no_answer(void)
{
    link_up();

    struct larm_net_address address = server->address;

    address.words[offsetof(struct larm_ofi_address, nonce) / sizeof address.words[0]]++;

    const struct end *const end = rig_dial(rig_open(LARM_NET_ORIGIN, 2), &address);

    RUN_UNTIL(strangers() == 1);
    rig_run_for(RIG_MOMENT);
    CHECK_EQ(end->connects, 0);
}

/* Goes round the transport, to send bytes of its own choice through the end's endpoint. */
static void send_garbage(const struct end *end, size_t bytes, uint64_t *state)
{
    struct larm_ofi_link *const link = larm_ofi_link_of(end->link);
    struct larm_ofi_work *work;

    RUN_UNTIL((work = larm_ofi_link_take(link, LARM_OFI_SEND, bytes)));
    for (size_t i = 0; i < bytes; i++)
        ((unsigned char *)work->data)[i] = (unsigned char)tap_random(state);
    if (bytes >= sizeof(struct larm_ofi_header)) {
        struct larm_ofi_header *const header = work->data;

        header->version = LARM_WIRE_VERSION;
        header->kind = (uint16_t)(tap_random(state) % (LARM_OFI_NUDGE + 1));
        header->token = link->token ^ UINT64_C(1) << tap_random(state) % 64;
    }
    larm_ofi_work_start(work);
}

static void messages_without_a_links_token_are_dropped(void)
{
    static const size_t sizes[] = {
        1, 15, 16, 24, sizeof(struct larm_ofi_greeting), 4096, LARM_OFI_BUFFER_BYTES};
    struct end *const end = link_up();
    uint64_t state = tap_seed();
    uint64_t sent = 0;

    for (; sent < 80 * COUNT_OF(sizes); sent++)
        send_garbage(sent % 2 ? end : rig_server_end(end), sizes[sent % COUNT_OF(sizes)], &state);
    RUN_UNTIL(strangers() == sent);
    rig_exchange(end, 50, 4096);
    rig_await_delivery(end);
    CHECK_EQ(admissions, 1);
}

static void a_quiet_server_is_kept_and_a_vanished_one_lost(void)
{
    struct end *const end = link_up();

    larm_settings.timeout = SHORT_TIMEOUT;
    rig_run_for(3 * SHORT_TIMEOUT);
    rig_exchange(end, 1, 64);
    rig_close(server);
    RUN_UNTIL(end->closes);
    CHECK_HAS(end->failure, "killed");
    rig_run_for(RIG_MOMENT);
    CHECK_EQ(end->closes, 1);
}

static void a_stopped_server_is_kept_only_if_its_adapter_answers(void)
{
    struct end *const end = link_up();

    larm_settings.timeout = SHORT_TIMEOUT;
    server->stopped = true;
    if (larm_ofi_endpoint_of(origin->endpoint)->port.adapter_serves_reads) {
        rig_run_for(3 * SHORT_TIMEOUT);
        server->stopped = false;
        rig_exchange(end, 1, 64);
    } else {
        RUN_UNTIL(end->closes);
        CHECK_HAS(end->failure, "to wait for a rank that is stopped, raise ARMCI_TIMEOUT");
    }
}

static void time_for_which_the_origin_is_stopped_does_not_count(void)
{
    struct end *const end = link_up();
    const struct larm_ofi_endpoint *const endpoint = larm_ofi_endpoint_of(origin->endpoint);

    larm_settings.timeout = SHORT_TIMEOUT;
    server->stopped = true;
    RUN_UNTIL(!larm_list_empty(&endpoint->questioned));
    larm_sleep(2 * SHORT_TIMEOUT);
    rig_progress(origin);
    server->stopped = false;
    rig_exchange(end, 1, 64);
}

static void a_server_on_another_provider_is_named(void)
{
    link_up();

    struct larm_net_address address = server->address;

    address.words[offsetof(struct larm_ofi_address, dialect) / sizeof address.words[0]]++;

    const struct end *const end = rig_dial(rig_open(LARM_NET_ORIGIN, 2), &address);

    SLEEP_UNTIL(end->closes);
    CHECK_HAS(end->failure, "give every rank the same libfabric and ARMCI_OFI_PROVIDER");
}

int main(void)
{
    TAP_RUN(libfabric_is_loaded_when_wanted_and_changes_nothing);
    TAP_RUN(an_endpoint_keeps_to_its_buffers);
    /* udp and sockets acknowledge every message in software. */
    if (larm_ofi_provider_named(larm_settings.ofi_provider)->has_adapter)
        TAP_RUN(origins_that_do_not_poll_leave_a_server_its_buffers);
    TAP_RUN(a_server_is_told_of_just_the_rma_that_it_must_serve);
    TAP_RUN(deregistering_unmaps_the_heaps_pages_and_keeps_their_data);
    TAP_RUN(another_jobs_greeting_gets_no_answer);
    TAP_RUN(a_greeting_for_another_server_gets_no_answer);
    TAP_RUN(messages_without_a_links_token_are_dropped);
    TAP_RUN(a_quiet_server_is_kept_and_a_vanished_one_lost);
    TAP_RUN(a_stopped_server_is_kept_only_if_its_adapter_answers);
    TAP_RUN(time_for_which_the_origin_is_stopped_does_not_count);
    TAP_RUN(a_server_on_another_provider_is_named);
    rig_end();
    return tap_done();
}
