#include "net/verbs/handshake/datagram.h"

#include <string.h>

#include "net/common/proof.h"

#define MAGIC UINT32_C(0x5652414c) /* "LARV" */
#define MAX_24_BITS UINT32_C(0xffffff)

static void put(uint8_t **cursor, uint64_t value, size_t width)
{
    larm_net_store(*cursor, width, value);
    *cursor += width;
}

static uint64_t get(const uint8_t **cursor, size_t width)
{
    const uint64_t value = larm_net_load(*cursor, width);

    *cursor += width;
    return value;
}

static void put_contact(uint8_t **cursor, const struct larm_verbs_contact *contact)
{
    const struct larm_verbs_location *const location = &contact->location;

    memcpy(*cursor, location->gid.raw, sizeof location->gid);
    *cursor += sizeof location->gid;
    put(cursor, location->lid, 2);
    put(cursor, location->pkey, 2);
    put(cursor, location->network, 2);
    put(cursor, location->needs_grh, 2);
    put(cursor, contact->queue_pair, 4);
}

static void get_contact(const uint8_t **cursor, struct larm_verbs_contact *contact)
{
    struct larm_verbs_location *const location = &contact->location;

    memcpy(location->gid.raw, *cursor, sizeof location->gid);
    *cursor += sizeof location->gid;
    location->lid = (uint16_t)get(cursor, 2);
    location->pkey = (uint16_t)get(cursor, 2);
    location->network = (enum larm_verbs_network)get(cursor, 2);
    location->needs_grh = get(cursor, 2) != 0;
    contact->queue_pair = (uint32_t)get(cursor, 4);
}

static void put_offer(uint8_t **cursor, const struct larm_verbs_offer *offer)
{
    put(cursor, offer->queue_pair, 4);
    put(cursor, offer->first_packet, 4);
    put(cursor, offer->mtu, 1);
    put(cursor, offer->read_depth, 1);
    put(cursor, offer->window, 2);
    put(cursor, offer->max_transfer, 4);
    put(cursor, offer->ring.address, 8);
    put(cursor, offer->ring.key, 4);
    put(cursor, offer->ring.bytes, 4);
}

static void get_offer(const uint8_t **cursor, struct larm_verbs_offer *offer)
{
    offer->queue_pair = (uint32_t)get(cursor, 4);
    offer->first_packet = (uint32_t)get(cursor, 4);
    offer->mtu = (uint8_t)get(cursor, 1);
    offer->read_depth = (uint8_t)get(cursor, 1);
    offer->window = (uint16_t)get(cursor, 2);
    offer->max_transfer = (uint32_t)get(cursor, 4);
    offer->ring.address = get(cursor, 8);
    offer->ring.key = (uint32_t)get(cursor, 4);
    offer->ring.bytes = (uint32_t)get(cursor, 4);
}

void larm_verbs_encode(const struct larm_verbs_datagram *datagram, const struct larm_key *key,
                       uint8_t bytes[LARM_VERBS_DATAGRAM_BYTES])
{
    uint8_t *cursor = bytes;

    put(&cursor, MAGIC, 4);
    put(&cursor, datagram->version, 2);
    put(&cursor, datagram->type, 2);
    put(&cursor, datagram->from_server, 4);
    put(&cursor, datagram->origin, 4);
    put(&cursor, datagram->serial, 8);
    put(&cursor, datagram->nonce, 8);
    put_contact(&cursor, &datagram->sender);
    put(&cursor, datagram->sent, 2);
    put(&cursor, datagram->error, 2);
    put_offer(&cursor, &datagram->offer);
    larm_net_prove(key, bytes, LARM_VERBS_DATAGRAM_BYTES);
}

static bool is_sound(const struct larm_verbs_offer *offer)
{
    return offer->queue_pair <= MAX_24_BITS && offer->first_packet <= MAX_24_BITS &&
           offer->mtu >= IBV_MTU_256 && offer->mtu <= IBV_MTU_4096 && offer->read_depth > 0 &&
           offer->window > 0 && offer->window <= LARM_VERBS_MAX_WINDOW &&
           offer->max_transfer >= LARM_VERBS_BUFFER_BYTES &&
           (offer->ring.bytes == 0 || larm_verbs_is_ring_size(offer->ring.bytes));
}

bool larm_verbs_decode(const uint8_t *bytes, size_t length, const struct larm_key *key,
                       struct larm_verbs_datagram *datagram)
{
    const uint8_t *cursor = bytes;

    if (length != LARM_VERBS_DATAGRAM_BYTES || get(&cursor, 4) != MAGIC ||
        !larm_net_is_proved(key, bytes, length))
        return false;
    *datagram = (struct larm_verbs_datagram){.version = (uint16_t)get(&cursor, 2)};
    datagram->type = (enum larm_verbs_datagram_type)get(&cursor, 2);
    datagram->from_server = get(&cursor, 4) != 0;
    datagram->origin = (uint32_t)get(&cursor, 4);
    datagram->serial = get(&cursor, 8);
    datagram->nonce = get(&cursor, 8);
    get_contact(&cursor, &datagram->sender);
    if (datagram->type >= LARM_VERBS_DATAGRAM_TYPES || datagram->serial == 0 ||
        datagram->sender.location.network >= LARM_VERBS_NETWORK_COUNT ||
        datagram->sender.queue_pair > MAX_24_BITS)
        return false;
    if (datagram->version != LARM_WIRE_VERSION)
        return true;
    datagram->sent = (uint16_t)get(&cursor, 2);
    datagram->error = (uint16_t)get(&cursor, 2);
    get_offer(&cursor, &datagram->offer);
    return (datagram->type != LARM_VERBS_REQUEST && datagram->type != LARM_VERBS_ACKNOWLEDGE) ||
           is_sound(&datagram->offer);
}

void larm_verbs_encode_address(const struct larm_verbs_contact *contact, uint64_t nonce,
                               struct larm_net_address *address)
{
    uint8_t *cursor = (uint8_t *)address->words;

    memset(address, 0, sizeof *address);
    put(&cursor, nonce, 8);
    put_contact(&cursor, contact);
}

void larm_verbs_decode_address(const struct larm_net_address *address,
                               struct larm_verbs_contact *contact, uint64_t *nonce)
{
    const uint8_t *cursor = (const uint8_t *)address->words;

    *nonce = get(&cursor, 8);
    get_contact(&cursor, contact);
}

uint32_t larm_verbs_queue_key(const struct larm_key *key)
{
    static const char purpose[] = "queue key";

    /* Keys with the top bit set are privileged. */
    return (uint32_t)larm_siphash(key, purpose, sizeof purpose) & INT32_MAX;
}
