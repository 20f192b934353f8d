/* Breaks the rule that its argument names, so that a test can see the strict provider object. */
#include <rdma/fi_rma.h>
#include <string.h>

#include "base/settings.h"
#include "net/ofi/port.h"
#include "net/ofi/survey.h"
#include "tap.h"

static struct larm_ofi_port port;
static struct fi_context2 context;
static char memory[64];

static void receive_into(void *descriptor)
{
    while (fi_recv(port.endpoint, memory, sizeof memory, descriptor, FI_ADDR_UNSPEC, &context) ==
           -FI_EAGAIN)
        continue;
}

static void write_without_delivery(void)
{
    const struct iovec here = {memory, sizeof memory};
    const struct fi_rma_iov there = {0, sizeof memory, 0};
    const struct fi_msg_rma message = {
        .msg_iov = &here, .iov_count = 1, .rma_iov = &there, .rma_iov_count = 1};

    fi_writemsg(port.endpoint, &message, FI_COMPLETION);
}

int main(int argc, char **argv)
{
    struct larm_ofi_region region = {.start = memory, .bytes = sizeof memory};
    struct larm_ofi_survey survey;
    char why[512];

    REQUIRE(argc == 2);
#define BREACH(name) (strcmp(argv[1], name) == 0)
    larm_settings_load();
    REQUIRE(larm_ofi_survey(&survey, true, why, sizeof why));

    const struct larm_ofi_sizes sizes = {BREACH("queues") ? 2048 : 16, 16, 0};

    if (BREACH("overflow"))
        survey.domains[0]->ep_attr->protocol = 0;
    REQUIRE(larm_ofi_port_open(&port, survey.domains[0], sizes, why, sizeof why));
    REQUIRE(larm_ofi_port_register(&port, &region, FI_REMOTE_WRITE) == 0);
    if (BREACH("bound"))
        fi_close(&port.endpoint->fid);
    if (BREACH("delivery"))
        write_without_delivery();
    receive_into(BREACH("descriptor") || !larm_ofi_port_requires(&port, FI_MR_LOCAL)
                     ? NULL
                     : region.descriptor);
    if (BREACH("region"))
        larm_ofi_port_deregister(&region);
    if (BREACH("context"))
        memset(&context, 0, sizeof context);
    larm_ofi_port_close(&port);
    larm_ofi.freeinfo(survey.offers);
    return 0;
}
