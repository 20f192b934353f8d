#include "net/ofi/receive.h"

#include "base/counters.h"
#include "net/common/proof.h"
#include "net/ofi/link.h"
#include "net/ofi/watch.h"

static bool is_proved(const struct larm_ofi_endpoint *endpoint, const void *message, size_t bytes)
{
    return bytes == sizeof(struct larm_ofi_greeting) &&
           larm_net_is_proved(&endpoint->job->key, message, bytes);
}

/* These return false for what is not the job's, or is a repetition. */

static bool take_hello(struct larm_ofi_endpoint *endpoint, const struct larm_ofi_greeting *hello)
{
    if (endpoint->role != LARM_NET_SERVER || hello->header.kind != LARM_OFI_HELLO ||
        hello->nonce != endpoint->address.nonce || hello->rank >= (uint64_t)endpoint->job->size)
        return false;
    larm_ofi_link_owe(
        larm_ofi_link_create(endpoint, hello->header.token, (int)hello->rank, &hello->sender),
        LARM_OFI_OWES_GREETING);
    return true;
}

static bool take_welcome(struct larm_ofi_link *link, const struct larm_ofi_greeting *welcome)
{
    if (welcome->header.kind != LARM_OFI_WELCOME || welcome->nonce != link->nonce)
        return false;
    link->state = LARM_OFI_OPEN;
    link->endpoint->connecting--;
    larm_ofi_watch_answered(link);
    link->endpoint->events->connected(link->context);
    return true;
}

static void deliver(struct larm_ofi_link *link, const void *message, size_t bytes)
{
    const struct larm_ofi_endpoint *const endpoint = link->endpoint;

    if (LARM_UNLIKELY(!link->context))
        link->context =
            endpoint->events->admit(endpoint->owner, (struct larm_net_link *)link, link->rank);
    endpoint->events->received(link->context, message, bytes);
}

static bool take_message(struct larm_ofi_link *link, const struct larm_ofi_header *header,
                         size_t bytes)
{
    const unsigned window = link->endpoint->role == LARM_NET_SERVER ? LARM_OFI_WINDOW_TO_SERVER
                                                                    : LARM_OFI_WINDOW_TO_ORIGIN;

    if (header->kind < LARM_OFI_DATA || header->kind > LARM_OFI_NUDGE)
        return false;
    larm_ofi_watch_heard(link);
    /* An older count may come after a newer one. */
    if ((int16_t)(header->consumed - link->acknowledged) > 0)
        link->acknowledged = header->consumed;
    if (header->kind == LARM_OFI_CREDIT)
        return true;
    /* First, so that an answer returns this message's credit. */
    link->consumed++;
    if (header->kind == LARM_OFI_DATA)
        deliver(link, header + 1, bytes - sizeof *header);
    if ((uint16_t)(link->consumed - link->reported) >= window / 2)
        larm_ofi_link_owe(link, LARM_OFI_OWES_CREDIT);
    return true;
}

static bool take(struct larm_ofi_endpoint *endpoint, const void *message, size_t bytes)
{
    const struct larm_ofi_header *const header = message;

    if (bytes < sizeof *header || header->version != LARM_WIRE_VERSION || header->token == 0)
        return false;

    const struct larm_map_entry *const entry = larm_map_find(&endpoint->links, header->token);
    struct larm_ofi_link *const link = entry ? entry->pointer : NULL;

    if (LARM_LIKELY(link && link->state == LARM_OFI_OPEN))
        return take_message(link, header, bytes);
    if (link && link->state == LARM_OFI_FAILED)
        return true;
    return is_proved(endpoint, message, bytes) &&
           (link ? take_welcome(link, message) : take_hello(endpoint, message));
}

void larm_ofi_receive(struct larm_ofi_endpoint *endpoint, const void *message, size_t bytes)
{
    if (!take(endpoint, message, bytes))
        larm_count(LARM_COUNTER_STRANGERS, 1);
}
