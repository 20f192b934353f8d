/* The fabric's datagrams, which are lost if they find no receive, and at liberty. */
#include "sim/fabric_state.h"

struct datagram {
    struct sim_event event;
    struct larm_list entry;
    struct adapter *from;
    struct endpoint *to;
    size_t bytes; /* 0 for the news that its sender may try again */
    uint64_t words[];
};

static struct datagram *datagram_of(struct sim_event *event)
{
    return LARM_CONTAINER_OF(event, struct datagram, event);
}

static void then(struct datagram *datagram, void (*step)(struct sim_event *), uint64_t delay)
{
    datagram->event.action = step;
    sim_schedule(&datagram->event, sim_now() + delay + transit_random_delay());
}

static void arrive(struct sim_event *event)
{
    struct datagram *datagram = datagram_of(event);
    struct endpoint *to = datagram->to;
    const bool is_lost = datagram->bytes > 0 && (to->datagram_count >= to->datagram_receives ||
                                                 sim_one_in(fabric.liberties.loss_odds));

    to->device.adapter->traffic.lost += is_lost;
    if (is_lost || to->is_closed || to->is_cut_off) {
        sim_free(datagram);
        return;
    }
    larm_list_append(&to->datagrams, &datagram->entry);
    to->datagram_count++;
    transit_announce_arrival(to);
}

static void reach_adapter(struct sim_event *event)
{
    struct datagram *datagram = datagram_of(event);

    then(datagram, arrive,
         transit_occupy(&datagram->to->device.adapter->receives_until, datagram->bytes));
}

static void enter_adapter(struct sim_event *event)
{
    struct datagram *datagram = datagram_of(event);

    then(datagram, reach_adapter,
         transit_occupy(&datagram->from->sends_until, datagram->bytes) + fabric.costs.latency);
}

static struct datagram *create(const struct endpoint *from, struct endpoint *to,
                               const struct iovec *pieces, size_t count)
{
    size_t bytes = 0;

    for (size_t i = 0; i < count; i++)
        bytes += pieces[i].iov_len;
    SIM_CHECK(bytes <= larm_min(from->max_datagram, to->max_datagram),
              "a datagram of %zu bytes is too long", bytes);

    struct datagram *datagram = sim_allocate(sizeof *datagram + bytes);

    datagram->from = from->device.adapter;
    datagram->to = to;
    for (size_t i = 0; i < count; datagram->bytes += pieces[i++].iov_len)
        sim_copy((char *)datagram->words + datagram->bytes, pieces[i].iov_base, pieces[i].iov_len);
    sim_order_send(datagram);
    return datagram;
}

struct larm_net_contact datagram_contact(struct endpoint *endpoint)
{
    const uintptr_t place = (uintptr_t)endpoint;
    struct larm_net_contact contact = {0};

    /* Ports of one job may differ. */
    endpoint->max_datagram = fabric.max_datagram >> sim_one_in(fabric.liberties.split_odds);
    contact.max_datagram = (uint32_t)endpoint->max_datagram;
    sim_copy(contact.place, &place, sizeof place);
    return contact;
}

bool datagram_send(struct endpoint *from, const struct larm_net_contact *to,
                   const struct iovec *pieces, size_t count)
{
    struct sim_traffic *traffic = &from->device.adapter->traffic;
    uintptr_t place;

    if (sim_one_in(fabric.liberties.shortage_odds)) {
        then(create(from, from, NULL, 0), arrive, fabric.costs.latency);
        return false;
    }
    sim_copy(&place, to->place, sizeof place);

    struct datagram *datagram = create(from, (struct endpoint *)place, pieces, count);

    traffic->datagrams++;
    traffic->doorbells++;
    traffic->bytes += datagram->bytes;
    sim_spend(fabric.costs.doorbell + 2 * time_to_copy(datagram->bytes));
    then(datagram, enter_adapter, 0);
    if (sim_one_in(fabric.liberties.loss_odds))
        then(create(from, (struct endpoint *)place, pieces, count), enter_adapter, 0);
    return true;
}

void datagram_take_first(struct endpoint *endpoint)
{
    struct datagram *datagram =
        LARM_CONTAINER_OF(larm_list_pop(&endpoint->datagrams), struct datagram, entry);

    endpoint->datagram_count--;
    if (datagram->bytes > 0 && !endpoint->is_closed && endpoint->events.datagram) {
        sim_order_receive(datagram);
        sim_spend(fabric.costs.receipt + 2 * time_to_copy(datagram->bytes));
        endpoint->events.datagram(endpoint->owner, datagram->words, datagram->bytes);
    }
    sim_free(datagram);
}
