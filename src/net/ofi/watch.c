#include "net/ofi/watch.h"

#include "net/common/texts.h"
#include "net/ofi/link.h"

#define LONGEST_TICK (100 * LARM_MILLISECOND)
/* Every rank probes, so a few from each find a lost server soon, in a job of any size. */
#define LINKS_PER_TICK 2

static void move_to(struct larm_list *list, struct larm_ofi_link *link)
{
    larm_list_remove(&link->in_watch);
    larm_list_append(list, &link->in_watch);
}

void larm_ofi_watch_question(struct larm_ofi_link *link, enum larm_ofi_errand errand)
{
    larm_ofi_watch_heard(link);
    move_to(&link->endpoint->questioned, link);
    larm_ofi_link_owe(link, errand);
}

void larm_ofi_watch_answered(struct larm_ofi_link *link)
{
    larm_ofi_watch_heard(link);
    move_to(&link->endpoint->trusted, link);
}

static uint64_t tick_length(void)
{
    return larm_min(larm_settings.timeout / 16, LONGEST_TICK);
}

uint64_t larm_ofi_watch_next_tick(const struct larm_ofi_endpoint *endpoint)
{
    return endpoint->last_tick + tick_length();
}

static uint64_t silence_of(const struct larm_ofi_link *link)
{
    return link->endpoint->awake - link->heard_at;
}

static void give_up(struct larm_ofi_link *link)
{
    const struct larm_ofi_port *const port = &link->endpoint->port;

    if (link->state == LARM_OFI_CONNECTING)
        larm_ofi_link_fail(link,
                           "it has not answered our greeting for %g s, through %s; check that it "
                           "runs and that both hosts are on that network, or choose another with "
                           "ARMCI_OFI_DOMAIN or ARMCI_TRANSPORT",
                           larm_net_timeout_seconds(), port->title);
    else
        larm_ofi_link_fail(link,
                           "it has been silent for %g s, through %s; see whether it was killed, "
                           "and check its host and the network; to wait for %s, raise "
                           "ARMCI_TIMEOUT",
                           larm_net_timeout_seconds(), port->title,
                           port->adapter_serves_reads ? "longer" : "a rank that is stopped");
}

void larm_ofi_watch_tick(struct larm_ofi_endpoint *endpoint)
{
    const uint64_t now = larm_now();

    if (now < larm_ofi_watch_next_tick(endpoint))
        return;
    /* Progress may come seldom, but not so seldom that one gap could use up the timeout. */
    endpoint->awake += larm_min(now - endpoint->last_tick, 2 * LONGEST_TICK);
    endpoint->last_tick = now;
    LARM_LIST_FOREACH(item, &endpoint->questioned) {
        struct larm_ofi_link *const link = LARM_OFI_LINK_AT(item, in_watch);

        /* A question may have been put at the end of a gap, which is only now counted. */
        if (silence_of(link) > larm_settings.timeout + 2 * LONGEST_TICK)
            give_up(link);
    }
    for (int i = 0; i < LINKS_PER_TICK && !larm_list_empty(&endpoint->trusted); i++) {
        struct larm_ofi_link *const link = LARM_OFI_LINK_AT(endpoint->trusted.next, in_watch);

        if (silence_of(link) > larm_settings.timeout / 8)
            larm_ofi_watch_question(link, LARM_OFI_OWES_PROBE);
        else
            move_to(&endpoint->trusted, link);
    }
}
