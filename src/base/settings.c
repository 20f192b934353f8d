#include "base/settings.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/settings_table.h"

#define MEMBER(member)                                                                             \
    .offset = offsetof(struct larm_settings, member), .size = sizeof larm_settings.member
#define INTEGER(low, high) .type = LARM_SETTING_INTEGER, .least = (low), .most = (high)
#define THRESHOLD .type = LARM_SETTING_SIZE, .least = 1, .most = 1024 * LARM_GIB
#define DAY (86400 * LARM_SECOND)

static const char *const transports[] = {"auto", "verbs", "tcp", "ofi", NULL};
static const char *const fences[] = {"auto", "read", "server", NULL};
static const char *const relaxations[] = {"auto", "none", "local", "all", NULL};
static const char *const log_levels[] = {"error", "warning", "info", "debug", NULL};

/* doc/settings.md and the manual page are generated from this table. */
const struct larm_setting larm_setting_table[] = {
    {"ARMCI_TRANSPORT", "auto",
     "How nodes reach each other. With auto, ofi (libfabric) if every node has Slingshot, EFA or "
     "Omni-Path, else verbs if every node has a port that reaches the others, and otherwise TCP. "
     "A named transport that cannot be used is an error.",
     MEMBER(transport), .type = LARM_SETTING_CHOICE, .choices = transports, .must_agree = true},
    {"ARMCI_RANKS_PER_NODE", "auto",
     "Treat each block of this many of a host's ranks as a node of its own, to try the network "
     "paths on one machine. With auto, ranks that can share memory form one node.",
     MEMBER(ranks_per_node), INTEGER(1, INT_MAX), .must_agree = true},
    {"ARMCI_SERVERS_PER_NODE", "auto",
     "How many of a node's ranks serve other nodes' requests from a background thread. With auto, "
     "one for every 32 ranks or fewer in each NUMA domain, and at least one for each RDMA device.",
     MEMBER(servers_per_node), INTEGER(1, INT_MAX), .must_agree = true},
    {"ARMCI_SPARE_CORES", "auto",
     "How many of a host's processors the background threads may keep busy. With auto, those of "
     "the job's cpuset that its ranks leave over. Set it to 0 if other jobs or the program's own "
     "threads need them.",
     MEMBER(spare_cores), INTEGER(0, INT_MAX)},
    {"ARMCI_MAX_CONNECTIONS", "auto",
     "The most connections that a rank keeps open to servers, and also the most that a server "
     "keeps open to ranks. Over verbs the other servers are reached by datagrams, and auto "
     "allows a node's ranks 3840 between them, and its servers as many. Over TCP the least "
     "recently used is closed and made again when it is needed, which is slow, and auto follows "
     "from the limit on open files.",
     MEMBER(max_connections), INTEGER(1, INT_MAX)},
    {"ARMCI_ORIGINS", "auto",
     "Among how many endpoints a rank deals out the other nodes' servers. Each has its own lock "
     "and buffers, so threads that use different ones never wait for each other. With auto, one "
     "for each of the rank's cores if the program asks ARMCI_Init_thread for MPI_THREAD_MULTIPLE, "
     "and otherwise one.",
     MEMBER(origins), INTEGER(1, 16)},
    {"ARMCI_HEAP_SIZE", "auto",
     "The most that the shared heap of a node may grow to, and so the most that it adds to the "
     "virtual size of each rank. With auto, twice the memory of the node plus 4 GiB.",
     MEMBER(heap_size), .type = LARM_SETTING_SIZE, .least = 16 * LARM_MIB, .most = 4095 * LARM_GIB},
    {"ARMCI_HUGE_PAGES", "yes",
     "Give the shared heap huge pages where Linux allows, which saves time and page tables. "
     "Turn it off if allocation stalls while the kernel compacts fragmented memory.",
     MEMBER(huge_pages), .type = LARM_SETTING_SWITCH, .must_agree = true},
    {"ARMCI_OVERCOMMIT_PAGE_TABLES", "no",
     "Keep no memory back for the page tables of a heap that has small pages. More then fits, but "
     "Linux may kill a job whose ranks go on to touch all their neighbours' blocks.",
     MEMBER(overcommits_page_tables), .type = LARM_SETTING_SWITCH, .must_agree = true},
    {"ARMCI_FREE_IN_ANY_ORDER", "no",
     "Let ranks free their allocations in different orders, as TAMM does. Otherwise that is an "
     "error.",
     MEMBER(frees_in_any_order), .type = LARM_SETTING_SWITCH, .must_agree = true},
    {"ARMCI_STATS", "no",
     "Print calls, bytes and time by operation and path when the job ends, after the likely "
     "causes if it was slow.",
     MEMBER(stats), .type = LARM_SETTING_SWITCH, .must_agree = true},
    {"ARMCI_PROFILE", "",
     "Write the job's profile to this file when the job ends, as JSON or as one self-contained "
     "page. In the name, %j stands for the batch job's number and %p for rank 0's process.",
     MEMBER(profile), .type = LARM_SETTING_REPORT, .must_agree = true},
    {"ARMCI_LOG_LEVEL", "warning", "The least urgent kind of message to write to standard error.",
     MEMBER(log_level), .type = LARM_SETTING_CHOICE, .choices = log_levels},
    {"ARMCI_TIMEOUT", "20 s",
     "How long another node may be unreachable before the job ends. A shorter outage loses "
     "nothing, and a rank that is only slow or stopped is waited for.",
     MEMBER(timeout), .type = LARM_SETTING_DURATION, .least = 100 * LARM_MILLISECOND, .most = DAY},
    {"ARMCI_STALL_TIME", "5 min",
     "How long a rank waits before it says what it waits for, and on whom. It then goes on "
     "waiting. With never, ranks also do not look for waits that form a circle.",
     MEMBER(stall_time), .type = LARM_SETTING_DURATION, .least = 0, .most = 365 * DAY},
    {"ARMCI_SEND_COST", "auto",
     "What one send costs its caller. Small operations that follow each other more quickly share "
     "one, and are held back for at most 25 times as long or 100 us, whichever is more. With auto, "
     "this and the thresholds of RDMA below are the transport's own estimates.",
     MEMBER(send_cost), .type = LARM_SETTING_DURATION, .least = 1, .most = LARM_SECOND},
    {"ARMCI_RDMA_MIN_ROW", "auto",
     "The shortest rows that a strided transfer moves by RDMA. The server packs shorter ones.",
     MEMBER(rdma_min_row), THRESHOLD},
    {"ARMCI_RDMA_MAX_SHORT_ROWS", "auto",
     "A strided get of at most this many rows uses RDMA however short they are.",
     MEMBER(rdma_max_short_rows), INTEGER(1, INT_MAX)},
    {"ARMCI_ZERO_COPY_MIN", "auto",
     "The smallest RDMA that uses the library's memory where it lies. Less is copied.",
     MEMBER(zero_copy_min), THRESHOLD},
    {"ARMCI_REGISTER_MIN", "auto",
     "The smallest RDMA for which the program's own memory is registered. Less is copied.",
     MEMBER(register_min), THRESHOLD},
    {"ARMCI_REGISTER_PIECE", "auto",
     "How much of a longer transfer is registered at a time, while the piece before it travels.",
     MEMBER(register_piece), THRESHOLD},
    {"ARMCI_DETOUR_MAX", "auto",
     "The largest put or get that goes through the server when RDMA would have to wait for an "
     "earlier operation.",
     MEMBER(detour_max), THRESHOLD},
    {"ARMCI_PULL_MIN", "auto",
     "The smallest accumulate, or put of short rows, whose data the server reads by RDMA. Less is "
     "sent in messages.",
     MEMBER(pull_min), THRESHOLD},
    {"ARMCI_FENCE_BY", "auto",
     "How a fence proves that RDMA writes have landed, where their completion does not: by reading "
     "a byte, which needs no processor there, or by asking the server.",
     MEMBER(fence_by), .type = LARM_SETTING_CHOICE, .choices = fences},
    {"ARMCI_TCP_INTERFACE", "auto",
     "The interfaces that TCP may use, best first: names, shell patterns or subnets, as in "
     "ib0,eth*,10.1.0.0/16. With auto, all that are up, network cards first.",
     MEMBER(tcp_interface), .type = LARM_SETTING_TEXT},
    {"ARMCI_TCP_PORTS", "auto",
     "The ports on which servers may listen, one for each server of a host. With auto, the kernel "
     "chooses.",
     MEMBER(tcp_ports), .type = LARM_SETTING_PORTS, .least = 1, .most = UINT16_MAX},
    {"ARMCI_OFI_PROVIDER", "auto",
     "The libfabric provider to use, as in cxi or tcp;ofi_rxm. With auto, cxi, efa or opx, or "
     "under "
     "ARMCI_TRANSPORT=ofi any other that FI_PROVIDER allows.",
     MEMBER(ofi_provider), .type = LARM_SETTING_TEXT},
    {"ARMCI_OFI_DOMAIN", "auto",
     "The provider's domains that may be used, as in cxi0,cxi2 or eth1. With auto, ranks spread "
     "over "
     "the nearest adapters, or take the first interface.",
     MEMBER(ofi_domain), .type = LARM_SETTING_TEXT},
    {"ARMCI_VERBS_DEVICE", "auto",
     "The RDMA devices that may be used, each perhaps with a port, as in mlx5_0,mlx5_2:1. With "
     "auto, ranks spread over the nearest of the fastest that reach the other nodes.",
     MEMBER(verbs_device), .type = LARM_SETTING_TEXT},
    {"ARMCI_VERBS_PORT", "auto", "The device's port. With auto, any usable one.",
     MEMBER(verbs_port), INTEGER(1, UINT8_MAX)},
    {"ARMCI_VERBS_GID_INDEX", "auto",
     "The entry of the port's GID table to use as its address. armci-info lists them.",
     MEMBER(verbs_gid_index), INTEGER(0, UINT8_MAX)},
    {"ARMCI_VERBS_PKEY", "auto",
     "The partition key, whose membership bit is ignored. With auto, the port's default partition.",
     MEMBER(verbs_pkey), INTEGER(1, UINT16_MAX), .hexadecimal = true},
    {"ARMCI_VERBS_SERVICE_LEVEL", "0", "The service level of every packet.",
     MEMBER(verbs_service_level), INTEGER(0, 15)},
    {"ARMCI_VERBS_TRAFFIC_CLASS", "auto",
     "The traffic class of routed packets. On RoCE v2, four times the DSCP value, plus 2 for ECN. "
     "With auto, there the system's class for the port or else 106, and elsewhere 0.",
     MEMBER(verbs_traffic_class), INTEGER(0, UINT8_MAX)},
    {"ARMCI_VERBS_RETRY_INTERVAL", "auto",
     "The longest that a device waits before it sends a packet again, for a RoCE network that "
     "drops "
     "many. It tries only six times, so a longer outage then ends the job. With auto, long enough "
     "to outlast ARMCI_TIMEOUT.",
     MEMBER(verbs_retry_interval), .type = LARM_SETTING_DURATION, .least = LARM_MILLISECOND,
     .most = DAY},
    {"ARMCI_VERBS_RELAXED_ORDERING", "auto",
     "Which memory a device may reach with PCI relaxed ordering. local is what a completion "
     "announces. all adds the targets of puts, whose fences then need the server. With auto, local "
     "on AMD's Zen processors, and otherwise none.",
     MEMBER(verbs_relaxed_ordering), .type = LARM_SETTING_CHOICE, .choices = relaxations},
    {"ARMCI_VERBS_ON_DEMAND_PAGING", "yes",
     "Reach the program's own memory with no registration, if the device has implicit on-demand "
     "paging. Turn it off if long transfers from fresh memory are slow.",
     MEMBER(verbs_on_demand_paging), .type = LARM_SETTING_SWITCH},
    {"ARMCI_VERBS_QUEUE_DEPTH", "64",
     "Work requests that a connection may have outstanding, if the device allows so many. It gets "
     "half as many credits for messages.",
     MEMBER(verbs_queue_depth), INTEGER(4, 1024)},
    {"ARMCI_VERBS_RINGS", "auto",
     "How many of its busiest peers a server lends a request ring of their own. With auto, 16.",
     MEMBER(verbs_rings), INTEGER(0, 1024)},
    {"ARMCI_VERBS_POOL_SIZE", "auto",
     "The most that each of a rank's origins, and apart from them a server, pins for buffers. When "
     "they are full, senders wait. With auto, 6 MiB for an origin and 48 MiB for a server, or "
     "twice that with no shared receive queue and no limit on locked memory. Less than 256 KiB "
     "counts as 256 KiB.",
     MEMBER(verbs_pool_size), .type = LARM_SETTING_SIZE, .least = LARM_KIB, .most = 64 * LARM_GIB},
};
const size_t larm_setting_count = LARM_COUNT_OF(larm_setting_table);

struct larm_settings larm_settings;

void larm_settings_load(void)
{
    for (size_t i = 0; i < larm_setting_count; i++) {
        const struct larm_setting *setting = &larm_setting_table[i];
        const char *text = getenv(setting->name);

        if (!larm_setting_parse(setting, text, &larm_settings))
            larm_fatal(setting->name, "\"%.200s\" is not allowed; use %s", text ? text : "",
                       larm_setting_allowed(setting).text);
    }
    larm_log_set_level(larm_settings.log_level);
}

static uint32_t fingerprint(const struct larm_setting *setting)
{
    const struct larm_setting_text value = larm_setting_value(setting, &larm_settings);
    uint64_t hash = 0;

    /* Rank 0 names the report, so the others' names may differ. */
    if (setting->type == LARM_SETTING_REPORT)
        return value.text[0] != '\0';
    for (const char *c = value.text; *c; c++)
        hash = larm_mix(hash, (unsigned char)*c);
    return (uint32_t)hash;
}

struct larm_settings_digest larm_settings_digest(void)
{
    struct larm_settings_digest digest = {{0}};
    size_t used = 0;

    for (size_t i = 0; i < larm_setting_count && used < LARM_COUNT_OF(digest.values); i++) {
        if (larm_setting_table[i].must_agree)
            digest.values[used++] = fingerprint(&larm_setting_table[i]);
    }
    return digest;
}

void larm_settings_check_digest(const struct larm_settings_digest *digest, int rank)
{
    size_t used = 0;

    for (size_t i = 0; i < larm_setting_count && used < LARM_COUNT_OF(digest->values); i++) {
        const struct larm_setting *setting = &larm_setting_table[i];

        if (setting->must_agree && digest->values[used++] != fingerprint(setting))
            larm_fatal(setting->name,
                       "it is \"%.200s\" here but differs on rank %d; give every rank the same "
                       "value (with Open MPI, mpirun -x %s)",
                       larm_setting_value(setting, &larm_settings).text, rank, setting->name);
    }
}

const char *larm_settings_transport(void)
{
    return transports[larm_settings.transport];
}
