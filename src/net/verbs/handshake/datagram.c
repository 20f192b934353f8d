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

static void put_terms(uint8_t **cursor, const struct larm_verbs_terms *terms)
{
    put(cursor, terms->queue_pair, 4);
    put(cursor, terms->first_packet, 4);
    put(cursor, terms->mtu, 1);
    put(cursor, terms->read_depth, 1);
    put(cursor, terms->window, 2);
    put(cursor, terms->max_transfer, 4);
    put(cursor, terms->ring.address, 8);
    put(cursor, terms->ring.rkey, 4);
    put(cursor, terms->ring.bytes, 4);
}

static void get_terms(const uint8_t **cursor, struct larm_verbs_terms *terms)
{
    terms->queue_pair = (uint32_t)get(cursor, 4);
    terms->first_packet = (uint32_t)get(cursor, 4);
    terms->mtu = (uint8_t)get(cursor, 1);
    terms->read_depth = (uint8_t)get(cursor, 1);
    terms->window = (uint16_t)get(cursor, 2);
    terms->max_transfer = (uint32_t)get(cursor, 4);
    terms->ring.address = get(cursor, 8);
    terms->ring.rkey = (uint32_t)get(cursor, 4);
    terms->ring.bytes = (uint32_t)get(cursor, 4);
}

void larm_verbs_encode(const struct larm_verbs_datagram *datagram, const struct larm_key *job_key,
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
    put_terms(&cursor, &datagram->terms);
    larm_net_prove(job_key, bytes, LARM_VERBS_DATAGRAM_BYTES);
}

static bool is_sound(const struct larm_verbs_terms *terms)
{
    return terms->queue_pair <= MAX_24_BITS && terms->first_packet <= MAX_24_BITS &&
           terms->mtu >= IBV_MTU_256 && terms->mtu <= IBV_MTU_4096 && terms->read_depth > 0 &&
           terms->window > 0 && terms->window <= LARM_VERBS_MAX_WINDOW &&
           terms->max_transfer >= LARM_VERBS_BUFFER_BYTES &&
           (terms->ring.bytes == 0 || larm_verbs_is_ring_size(terms->ring.bytes));
}

bool larm_verbs_decode(const uint8_t *bytes, size_t length, const struct larm_key *job_key,
                       struct larm_verbs_datagram *datagram)
{
    const uint8_t *cursor = bytes;

    if (length != LARM_VERBS_DATAGRAM_BYTES || get(&cursor, 4) != MAGIC ||
        !larm_net_is_proved(job_key, bytes, length))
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
    get_terms(&cursor, &datagram->terms);
    return (datagram->type != LARM_VERBS_REQUEST && datagram->type != LARM_VERBS_ACKNOWLEDGE) ||
           is_sound(&datagram->terms);
}

void larm_verbs_encode_address(const struct larm_verbs_contact *contact, uint64_t nonce,
                               struct larm_net_address *address)
{
    uint8_t *cursor = address->contact.place;

    memset(address->words, 0, sizeof address->words);
    address->words[0] = nonce;
    put_contact(&cursor, contact);
}

void larm_verbs_decode_address(const struct larm_net_address *address,
                               struct larm_verbs_contact *contact, uint64_t *nonce)
{
    *nonce = address->words[0];
    *contact = larm_verbs_decode_contact(&address->contact);
}

struct larm_verbs_contact larm_verbs_decode_contact(const struct larm_net_contact *contact)
{
    const uint8_t *cursor = contact->place;
    struct larm_verbs_contact decoded = {0};

    get_contact(&cursor, &decoded);
    return decoded;
}

uint64_t larm_verbs_token(const struct larm_key *job_key)
{
    static const char purpose[] = {'L', 'a', 'n', 'e', LARM_WIRE_VERSION};

    return larm_siphash(job_key, purpose, sizeof purpose);
}

uint32_t larm_verbs_qkey(const struct larm_key *job_key)
{
    static const char purpose[] = "Q_Key";

    /* Those with the top bit set are privileged. */
    return (uint32_t)larm_siphash(job_key, purpose, sizeof purpose) & INT32_MAX;
}
