#include "ofi/rig.h"

#include "base/counters.h"
#include "base/settings.h"
#include "net/ofi/ops.h"

static void begin(void)
{
    larm_settings_load();
    larm_settings.transport = LARM_TRANSPORT_OFI;
    larm_counters_reset();
}

static void end(void)
{
    CHECK_EQ(larm_counter_value(LARM_COUNTER_OFI_BUFFER_BYTES), 0);
}

const struct fixture ofi_fixture = {
    .ops = &larm_ofi_ops, HOST_FIXTURE, .begin = begin, .end = end, .more_messages = 1000};
