/* The ARMCI_ environment variables. settings.c has the one table of names, defaults and help. */
#ifndef LARM_BASE_SETTINGS_H
#define LARM_BASE_SETTINGS_H

#include "base/log.h"

#define LARM_AUTO (-1)

enum larm_transport_choice {
    LARM_TRANSPORT_AUTO,
    LARM_TRANSPORT_VERBS,
    LARM_TRANSPORT_TCP,
    LARM_TRANSPORT_OFI
};

enum larm_fence_choice { LARM_FENCE_AUTO, LARM_FENCE_BY_READ, LARM_FENCE_BY_SERVER };

enum larm_relaxation { LARM_RELAX_AUTO, LARM_RELAX_NONE, LARM_RELAX_LOCAL, LARM_RELAX_ALL };

struct larm_port_range {
    uint16_t first; /* 0 lets the kernel choose */
    uint16_t last;
};

/* Each member is ARMCI_ and its name in capitals. Text is "" when unset. */
struct larm_settings {
    enum larm_transport_choice transport;
    int ranks_per_node;   /* or LARM_AUTO */
    int servers_per_node; /* or LARM_AUTO */
    int spare_cores;      /* or LARM_AUTO */
    int max_connections;  /* or LARM_AUTO */
    int origins;          /* or LARM_AUTO */
    uint64_t heap_size;   /* bytes; 0 for auto */
    bool huge_pages;
    bool overcommits_page_tables;
    bool frees_in_any_order;
    bool stats;
    char profile[4096];
    enum larm_log_level log_level;
    uint64_t timeout;    /* nanoseconds of silence after which a peer counts as lost */
    uint64_t stall_time; /* nanoseconds of waiting before a rank says so; 0 for never */
    uint64_t send_cost;  /* nanoseconds; this and the sizes after it are 0 for auto */
    uint64_t rdma_min_row;
    uint64_t zero_copy_min;
    uint64_t register_min;
    uint64_t register_piece;
    uint64_t detour_max;
    uint64_t pull_min;
    int rdma_max_short_rows; /* or LARM_AUTO */
    enum larm_fence_choice fence_by;
    char tcp_interface[256];
    struct larm_port_range tcp_ports;
    char ofi_provider[64];
    char ofi_domain[256];
    char verbs_device[256];
    int verbs_port;      /* or LARM_AUTO */
    int verbs_gid_index; /* or LARM_AUTO */
    int verbs_pkey;      /* or LARM_AUTO */
    int verbs_service_level;
    int verbs_traffic_class;       /* or LARM_AUTO */
    uint64_t verbs_retry_interval; /* nanoseconds; 0 for auto */
    enum larm_relaxation verbs_relaxed_ordering;
    bool verbs_on_demand_paging;
    int verbs_queue_depth;
    int verbs_rings;          /* or LARM_AUTO */
    uint64_t verbs_pool_size; /* bytes; 0 for auto */
};

extern LARM_HIDDEN struct larm_settings larm_settings;

/* Fills larm_settings from the environment and applies the log level. A bad value is fatal. */
void larm_settings_load(void);
/* The value of ARMCI_TRANSPORT in lower case: "auto", or a name for larm_transport_named. */
const char *larm_settings_transport(void);
/* Warns once of each ARMCI_ variable that is neither ours nor another back end's. */
void larm_settings_warn_unknown(void);

/* The values that every rank must share, in a form that can be sent between ranks. */
struct larm_settings_digest {
    uint32_t values[8];
};
struct larm_settings_digest larm_settings_digest(void);
/* Ends the job, naming the variable, unless the given rank's digest equals the caller's. */
void larm_settings_check_digest(const struct larm_settings_digest *digest, int rank);

#endif
