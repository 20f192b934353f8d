#include "net/ofi/trial.h"

#include <stdio.h>

#include "base/clock.h"
#include "base/settings.h"
#include "net/ofi/link.h"
#include "net/ofi/progress.h"

#define LONGEST_TRIAL (5 * LARM_SECOND)
#define PAUSE (100 * LARM_MICROSECOND)

bool larm_ofi_try_out(struct larm_ofi_endpoint *server, char *why, size_t capacity)
{
    /* A link whose two ends are one. It has no context, and so raises no event. */
    struct larm_ofi_link *const loop = larm_ofi_link_create(
        server, server->address.nonce | 1, server->job->rank, &server->address.name);
    struct larm_ofi_work *const message =
        larm_ofi_link_take(loop, LARM_OFI_SEND, sizeof(struct larm_ofi_header));
    const uint64_t limit = larm_min(LONGEST_TRIAL, larm_settings.timeout);
    uint64_t last = larm_now();

    loop->beacon = server->address.beacon;
    loop->beacon_key = server->address.beacon_key;
    larm_ofi_work_stamp(message, LARM_OFI_NUDGE);
    larm_ofi_work_start(message);
    larm_ofi_link_owe(loop, LARM_OFI_OWES_PROBE);
    for (uint64_t waited = 0; waited < limit && !loop->failure;) {
        if (!larm_ofi_progress((struct larm_net_endpoint *)server))
            larm_sleep(PAUSE);
        if (loop->consumed > 0 && loop->works == 0 && loop->errands == 0 && !loop->failure)
            return true;

        const uint64_t now = larm_now();

        waited += larm_time_awake(now - last);
        last = now;
    }
    snprintf(why, capacity,
             "%s does not carry a message and a read to itself; check that the adapter's link is "
             "up, and on AWS that the security group allows all traffic within itself",
             server->port.title);
    return false;
}
