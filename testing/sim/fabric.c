/* The simulated transport's operations. They also check that their caller keeps net.h's rules. */
#include "sim/fabric_state.h"

#define ARRIVALS_PER_POLL 16

static struct adapter *adapters;
static struct endpoint *endpoints;

static struct endpoint *endpoint_of(const struct larm_net_endpoint *handle)
{
    return (struct endpoint *)handle;
}

static void check_serialised(const struct endpoint *endpoint)
{
    SIM_CHECK(!fabric.is_serialised || fabric.is_serialised(endpoint->owner),
              "rank %d calls its endpoint without the lock", endpoint->device.rank);
}

static struct end *end_of(struct larm_net_link *link)
{
    struct end *end = (struct end *)link;

    check_serialised(end->endpoint);
    SIM_CHECK(end->state != END_CLOSED, "rank %d uses a closed link", end->endpoint->device.rank);
    return end;
}

static struct sim_traffic *traffic_of(const struct end *end)
{
    return &end->endpoint->device.adapter->traffic;
}

void sim_fabric_start(const struct sim_fabric *description, int nodes)
{
    sim_copy(&fabric, description, sizeof fabric);
    adapters = sim_allocate((size_t)nodes * sizeof *adapters);
}

void sim_fabric_stop(void)
{
    while (sim_step(LARM_NEVER))
        continue;
    for (struct endpoint *next; endpoints; endpoints = next) {
        next = endpoints->next;
        SIM_CHECK(endpoints->is_closed && larm_list_empty(&endpoints->regions),
                  "rank %d leaves an endpoint or a region behind", endpoints->device.rank);
        sim_free(endpoints);
    }
    sim_free(adapters);
}

struct sim_traffic *sim_fabric_traffic(int node)
{
    return &adapters[node].traffic;
}

struct larm_net_device *sim_fabric_open_device(int node, int rank, struct sim_process *process)
{
    struct device *device = sim_allocate(sizeof *device);

    *device = (struct device){&adapters[node], process, rank, NULL};
    return (struct larm_net_device *)device;
}

static void close_device(struct larm_net_device *device)
{
    sim_free(device);
}

static struct endpoint *registrar_for(struct device *device, struct endpoint *origin)
{
    if (!device->first_origin)
        device->first_origin = origin;
    return fabric.traits.registration == LARM_NET_PER_DEVICE ? device->first_origin : origin;
}

static struct larm_net_endpoint *
open_endpoint(struct larm_net_device *device, enum larm_net_role role,
              const struct larm_net_events *events, void *owner, struct larm_net_traits *traits,
              struct larm_net_address *address, char *why, size_t capacity)
{
    struct endpoint *endpoint = sim_allocate(sizeof *endpoint);

    (void)why, (void)capacity;
    endpoint->device = *(struct device *)device;
    endpoint->registrar =
        role == LARM_NET_ORIGIN ? registrar_for((struct device *)device, endpoint) : endpoint;
    endpoint->role = role;
    endpoint->events = *events;
    endpoint->owner = owner;
    larm_list_init(&endpoint->arrivals);
    larm_list_init(&endpoint->datagrams);
    larm_list_init(&endpoint->ends);
    larm_list_init(&endpoint->regions);
    endpoint->next = endpoints;
    endpoints = endpoint;
    sim_copy(traits, &fabric.traits, sizeof *traits);
    if (role == LARM_NET_ORIGIN)
        traits->datagram_receives = larm_min(traits->datagram_receives, fabric.origin_receives);
    endpoint->datagram_receives = traits->datagram_receives;
    address->words[0] = (uintptr_t)endpoint;
    if (fabric.traits.datagram_receives > 0)
        address->contact = datagram_contact(endpoint);
    return (struct larm_net_endpoint *)endpoint;
}

/* ---- Sending ---- */

static void number(struct item *item)
{
    item->number = ++item->end->last_number;
}

static void send_control(struct end *end, enum item_kind kind, uint64_t delay)
{
    struct item *item = item_create(end, kind);

    number(item);
    transit_start(item, delay);
}

static void add_unflushed(struct item *item)
{
    number(item);
    traffic_of(item->end)->bytes += item->bytes;
    larm_list_append(&item->end->unflushed, &item->entry);
}

static void close_message(struct end *end)
{
    struct item *message = end->open;

    if (!message)
        return;
    end->open = NULL;
    if (message->bytes == 0) {
        end->credits_used--;
        item_free(message);
        return;
    }
    /* Of its own size, so that a sanitizer sees a reader go beyond it. */
    char *buffer = message->data;

    message->data = sim_allocate(message->bytes);
    sim_copy(message->data, buffer, message->bytes);
    sim_free(buffer);
    sim_spend(time_to_copy(message->bytes));
    sim_order_send(message);
    traffic_of(end)->messages++;
    add_unflushed(message);
}

static void flush_end(struct end *end)
{
    close_message(end);
    if (larm_list_empty(&end->unflushed))
        return;
    traffic_of(end)->doorbells++;
    sim_spend(fabric.costs.doorbell);
    while (!larm_list_empty(&end->unflushed))
        transit_start(LARM_CONTAINER_OF(larm_list_pop(&end->unflushed), struct item, entry), 0);
}

static void flush(struct larm_net_link *link)
{
    flush_end(end_of(link));
}

static bool take_credit(struct end *end)
{
    SIM_CHECK(end->state == END_OPEN && !end->is_closing,
              "rank %d sends on a link that is not open", end->endpoint->device.rank);
    if (end->is_starved)
        return false;
    if (end->credits_used < fabric.credits && !sim_one_in(fabric.liberties.shortage_odds)) {
        end->credits_used++;
        return true;
    }
    end->is_starved = true;
    /* Transfers that have not started may hold all the credits. */
    flush_end(end);
    if (end->credits_used == 0)
        transit_end_shortage(end);
    return false;
}

static void *reserve(struct larm_net_link *link, size_t least, size_t *room)
{
    struct end *end = end_of(link);
    const size_t most = fabric.traits.max_message;

    SIM_CHECK(least <= most, "a reservation of %zu bytes is too long", least);
    if (end->open && most - end->open->bytes < least)
        flush_end(end);
    if (!end->open) {
        if (!take_credit(end))
            return NULL;
        end->open = item_create(end, MESSAGE);
        end->open->data = sim_allocate_unset(most);
    }
    *room = most - end->open->bytes;
    return end->open->data + end->open->bytes;
}

static void commit(struct larm_net_link *link, size_t bytes)
{
    struct item *message = end_of(link)->open;

    message->bytes += bytes;
    SIM_CHECK(bytes % 8 == 0 && message->bytes <= fabric.traits.max_message,
              "a commit of %zu bytes does not fit", bytes);
}

static struct item *start_transfer(struct larm_net_link *link, enum item_kind kind, char *local,
                                   struct larm_net_region *handle, size_t bytes)
{
    struct end *end = end_of(link);
    struct region *region = (struct region *)handle;

    SIM_CHECK(fabric.traits.rkey_bits > 0 && bytes > 0, "there can be no such RDMA");
    SIM_CHECK(!region || (region->endpoint == end->endpoint->registrar && local >= region->start &&
                          local + bytes <= region->start + region->bytes),
              "a local buffer lies outside its region");
    close_message(end);
    if (!take_credit(end))
        return NULL;

    struct item *item = item_create(end, kind);

    item->bytes =
        bytes - (bytes > 8 && sim_one_in(fabric.liberties.split_odds) ? sim_below(bytes) : 0);
    item->data = sim_allocate_unset(item->bytes);
    item->local = local;
    item->region = region;
    if (region)
        region->users++;
    else
        sim_spend(time_to_copy(item->bytes));
    traffic_of(end)->transfers++;
    add_unflushed(item);
    return item;
}

static size_t aim(struct item *item, uint64_t remote, uint64_t rkey, void *cookie)
{
    if (!item)
        return 0;
    item->remote = remote;
    item->rkey = rkey;
    item->cookie = cookie;
    item->raises_event = item->kind == READ || item->region || cookie;
    return item->bytes;
}

static size_t start_write(struct larm_net_link *link, const void *local,
                          struct larm_net_region *region, uint64_t remote, uint64_t rkey,
                          size_t bytes, void *cookie)
{
    struct item *item = start_transfer(link, WRITE, (char *)local, region, bytes);

    if (item && !region)
        sim_copy(item->data, local, item->bytes);
    return aim(item, remote, rkey, cookie);
}

static size_t start_read(struct larm_net_link *link, void *local, struct larm_net_region *region,
                         uint64_t remote, uint64_t rkey, size_t bytes, void *cookie)
{
    return aim(start_transfer(link, READ, local, region, bytes), remote, rkey, cookie);
}

static bool send_datagram(struct larm_net_endpoint *handle, const struct larm_net_contact *to,
                          const struct iovec *pieces, size_t count)
{
    check_serialised(endpoint_of(handle));
    return datagram_send(endpoint_of(handle), to, pieces, count);
}

/* ---- Regions ---- */

static struct larm_net_region *register_memory(struct larm_net_endpoint *handle, void *address,
                                               size_t bytes, bool transient, uint64_t *rkey)
{
    struct endpoint *endpoint = endpoint_of(handle)->registrar;

    (void)transient;
    if (fabric.traits.registration == LARM_NET_PER_ENDPOINT)
        check_serialised(endpoint);
    if (sim_one_in(fabric.liberties.refusal_odds))
        return NULL;

    struct region *region = sim_allocate(sizeof *region);

    region->endpoint = endpoint;
    region->start = address;
    region->bytes = bytes;
    /* No value is special, and all the bits count. */
    *rkey = region->rkey = larm_list_empty(&endpoint->regions)
                               ? 0
                               : (sim_random() | 1) >> (64 - fabric.traits.rkey_bits);
    larm_list_append(&endpoint->regions, &region->entry);
    return (struct larm_net_region *)region;
}

static void deregister_memory(struct larm_net_region *handle)
{
    struct region *region = (struct region *)handle;

    if (fabric.traits.registration == LARM_NET_PER_ENDPOINT)
        check_serialised(region->endpoint);
    SIM_CHECK(region->users == 0, "rank %d deregisters a buffer that is in use",
              region->endpoint->device.rank);
    larm_list_remove(&region->entry);
    sim_free(region);
}

static bool expose(const struct larm_net_region *handle, const void *data, uint64_t *remote,
                   uint64_t *rkey)
{
    const struct region *region = (const struct region *)handle;

    *remote = (uintptr_t)data -
              (fabric.traits.addressing == LARM_NET_OFFSETS ? (uintptr_t)region->start : 0);
    *rkey = region->rkey;
    return !sim_one_in(fabric.liberties.refusal_odds);
}

/* ---- Links ---- */

static void set_handshake(struct end *end, bool is_in_handshake)
{
    end->endpoint->handshakes += (size_t)(is_in_handshake - end->is_in_handshake);
    end->is_in_handshake = is_in_handshake;
}

static void init_end(struct end *end, struct endpoint *endpoint, struct end *peer)
{
    end->endpoint = endpoint;
    end->peer = peer;
    larm_list_init(&end->unflushed);
    larm_list_init(&end->under_way);
    larm_list_init(&end->in_endpoint);
}

static void adopt(struct end *end, enum end_state state, void *context)
{
    end->state = state;
    end->context = context;
    (end->endpoint->role == LARM_NET_ORIGIN ? end : end->peer)->references++;
    larm_list_append(&end->endpoint->ends, &end->in_endpoint);
    end->endpoint->end_count++;
    traffic_of(end)->links++;
    if (!fabric.traits.is_connectionless)
        sim_spend(fabric.costs.link_work);
}

static struct larm_net_link *connect_to(struct larm_net_endpoint *handle,
                                        const struct larm_net_address *address, int rank,
                                        void *context)
{
    struct end *ends = sim_allocate(2 * sizeof *ends);

    (void)rank;
    check_serialised(endpoint_of(handle));
    init_end(&ends[0], endpoint_of(handle), &ends[1]);
    init_end(&ends[1], (struct endpoint *)address->words[0], &ends[0]);
    adopt(ends, END_CONNECTING, context);
    set_handshake(ends, true);
    traffic_of(ends)->links_made++;
    if (fabric.traits.is_connectionless)
        transit_resolve_address(ends);
    else
        send_control(ends, CONNECT, fabric.costs.link_time / 2);
    return (struct larm_net_link *)ends;
}

static void send_close(struct end *end)
{
    if (!end->has_sent_close)
        send_control(end, CLOSE, 0);
    end->has_sent_close = true;
}

static void disconnect(struct larm_net_link *link)
{
    struct end *end = end_of(link);

    SIM_CHECK(!fabric.traits.is_connectionless, "a link that is only an address is given up");
    flush_end(end);
    end->is_closing = true;
    set_handshake(end, true);
    if (end->state == END_OPEN)
        send_close(end);
}

static void drop(struct end *end)
{
    if (end->open)
        item_free(end->open);
    while (!larm_list_empty(&end->unflushed))
        item_free(LARM_CONTAINER_OF(larm_list_pop(&end->unflushed), struct item, entry));
    send_close(end);
    set_handshake(end, false);
    end->state = END_CLOSED;
    end->endpoint->end_count--;
    traffic_of(end)->links--;
    larm_list_remove(&end->in_endpoint);
    end_release(end);
}

/* ---- Receiving ---- */

static void *admit(struct end *end)
{
    const struct endpoint *server = end->endpoint;

    return server->events.admit(server->owner, (struct larm_net_link *)end,
                                end->peer->endpoint->device.rank);
}

static bool hears_of_refusals(const struct end *end)
{
    return fabric.traits.datagram_receives > 0 && end->endpoint->events.refused;
}

/* It stands in for a refusal by the origin's own device too, which would be known sooner. */
static void send_refusal(struct end *end, bool by_own_device)
{
    struct item *item = item_create(end, REFUSAL);

    item->by_own_device = by_own_device;
    number(item);
    transit_start(item, 0);
}

static void take_refusal(struct end *end, bool by_own_device)
{
    if (!end->is_closing)
        end->endpoint->events.refused(end->context, by_own_device);
    send_control(end, CONNECT, fabric.costs.link_time);
}

static void take_connect(struct end *end)
{
    if (end->peer->state == END_CLOSED)
        return;
    if (end->peer->is_closing) {
        send_close(end);
        return;
    }
    const bool is_beyond_device =
        fabric.granted_links > 0 && end->peer->endpoint->end_count > fabric.granted_links;
    void *context =
        is_beyond_device || sim_one_in(fabric.liberties.refusal_odds) ? NULL : admit(end);

    if (!context && hears_of_refusals(end->peer)) {
        send_refusal(end, is_beyond_device);
        return;
    }
    if (!context) {
        send_control(end->peer, CONNECT, fabric.costs.link_time);
        return;
    }
    adopt(end, END_OPEN, context);
    send_control(end, ACCEPT, fabric.costs.link_time / 2);
}

static void take_accept(struct end *end)
{
    end->state = END_OPEN;
    if (end->is_closing) {
        send_close(end);
        return;
    }
    set_handshake(end, false);
    end->endpoint->events.connected(end->context);
}

static void take_message(struct end *end, struct item *message)
{
    if (end->state == END_UNKNOWN) {
        adopt(end, END_OPEN, admit(end));
        SIM_CHECK(end->context, "a server refuses a peer that has no connection");
    }
    sim_order_receive(message);
    sim_spend(time_to_copy(message->bytes));
    end->endpoint->events.received(end->context, message->data, message->bytes);
}

static void take_close(struct end *end)
{
    if (end->state == END_UNKNOWN)
        return;
    drop(end);
    end->endpoint->events.closed(end->context, NULL);
}

static void take_completion(struct item *item)
{
    if (fabric.traits.completion == LARM_NET_RECEIVED)
        transit_bind(item->end, item->number);
    item->end->endpoint->events.transferred(item->end->context, item->cookie);
}

static void take(struct item *item)
{
    struct end *end = item->kind >= COMPLETION ? item->end : item->end->peer;

    if (end->state == END_CLOSED || end->endpoint->is_closed || item->kind == CREDIT)
        return;
    sim_spend(fabric.costs.receipt);
    if (item->kind == MESSAGE)
        take_message(end, item);
    else if (item->kind == COMPLETION)
        take_completion(item);
    else if (item->kind == CONNECT)
        take_connect(end);
    else if (item->kind == ACCEPT)
        take_accept(end);
    else if (item->kind == REFUSAL)
        take_refusal(end, item->by_own_device);
    else
        take_close(end);
}

static void take_first(struct endpoint *endpoint)
{
    struct item *item = LARM_CONTAINER_OF(larm_list_pop(&endpoint->arrivals), struct item, entry);

    endpoint->arrival_count--;
    take(item);
    transit_finish(item);
}

static bool progress(struct larm_net_endpoint *handle)
{
    struct endpoint *endpoint = endpoint_of(handle);
    const size_t most = sim_one_in(fabric.liberties.split_odds) ? 1 : ARRIVALS_PER_POLL;
    const size_t count = larm_min(endpoint->arrival_count, most);
    const size_t datagrams = larm_min(endpoint->datagram_count, most);

    check_serialised(endpoint);
    endpoint->is_readable = false;
    sim_spend(fabric.costs.poll);
    for (size_t i = 0; i < count; i++)
        take_first(endpoint);
    for (size_t i = 0; i < datagrams; i++)
        datagram_take_first(endpoint);
    return count + datagrams > 0;
}

static bool needs_progress(const struct larm_net_endpoint *handle)
{
    return endpoint_of(handle)->handshakes > 0;
}

static uint64_t arm(struct larm_net_endpoint *handle)
{
    struct endpoint *endpoint = endpoint_of(handle);

    check_serialised(endpoint);
    SIM_CHECK(fabric.traits.can_sleep, "an endpoint that cannot sleep is armed");
    endpoint->is_readable = false;
    endpoint->is_armed = endpoint->arrival_count + endpoint->datagram_count == 0;
    return endpoint->is_armed ? LARM_NEVER : 0;
}

/* No call takes it: see sim_endpoint_is_readable. */
static int fd(const struct larm_net_endpoint *handle)
{
    (void)handle;
    return -1;
}

bool sim_endpoint_is_readable(const struct larm_net_endpoint *handle)
{
    return endpoint_of(handle)->is_readable;
}

void sim_endpoint_cut_off(struct larm_net_endpoint *handle)
{
    endpoint_of(handle)->is_cut_off = true;
}

void sim_endpoint_listen(struct larm_net_endpoint *handle, void (*ready)(void *), void *context)
{
    endpoint_of(handle)->ready = ready;
    endpoint_of(handle)->listener = context;
}

static void close_endpoint(struct larm_net_endpoint *handle)
{
    struct endpoint *endpoint = endpoint_of(handle);

    endpoint->is_closed = true;
    while (endpoint->arrival_count > 0)
        take_first(endpoint);
    while (endpoint->datagram_count > 0)
        datagram_take_first(endpoint);
    while (!larm_list_empty(&endpoint->ends))
        drop(LARM_CONTAINER_OF(endpoint->ends.next, struct end, in_endpoint));
}

static void dump(const struct larm_net_endpoint *handle, enum larm_log_level level)
{
    larm_log(level, "simulated: %zu arrivals, %zu handshakes", endpoint_of(handle)->arrival_count,
             endpoint_of(handle)->handshakes);
}

const struct larm_net_ops sim_fabric_ops = {.name = "simulated",
                                            .title = "the simulated fabric",
                                            .close_device = close_device,
                                            .open_endpoint = open_endpoint,
                                            .close_endpoint = close_endpoint,
                                            .connect = connect_to,
                                            .disconnect = disconnect,
                                            .reserve = reserve,
                                            .commit = commit,
                                            .flush = flush,
                                            .send_datagram = send_datagram,
                                            .progress = progress,
                                            .needs_progress = needs_progress,
                                            .fd = fd,
                                            .arm = arm,
                                            .dump = dump,
                                            .register_memory = register_memory,
                                            .deregister_memory = deregister_memory,
                                            .expose = expose,
                                            .write = start_write,
                                            .read = start_read};
