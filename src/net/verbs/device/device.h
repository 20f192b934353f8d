/* The one port that a process uses. Its calls may be made from several threads at once. */
#ifndef LARM_NET_VERBS_DEVICE_DEVICE_H
#define LARM_NET_VERBS_DEVICE_DEVICE_H

#include <stdatomic.h>

#include "net/verbs/device/plan.h"
#include "net/verbs/port/survey.h"

struct larm_verbs_device {
    struct larm_net_job job;
    char name[IBV_SYSFS_NAME_MAX + 16]; /* with the port, for messages */
    char path[IBV_SYSFS_PATH_MAX];
    struct ibv_context *context;
    /* By role, so that no rkey of one endpoint opens the other's memory. */
    struct ibv_pd *domains[2];
    struct larm_verbs_choice choice;
    struct larm_verbs_share share;
    enum ibv_mtu mtu;
    uint32_t max_transfer;
    bool may_pin_program_memory;
    bool is_relaxed;             /* on the PCI bus, for memory that no peer writes to by RDMA */
    struct ibv_mr *whole_space;  /* the origin's, with implicit on-demand paging; or NULL */
    _Atomic uint64_t data_bytes; /* pinned by register_memory */
};

/*
 * A connected queue pair's context. Whichever thread reads the device's events sets these, and the
 * owner looks at them in its own time.
 */
struct larm_verbs_alarm {
    atomic_bool *raised; /* the endpoint's: some link has a failure */
    atomic_int failure;  /* an ibv_event_type, or LARM_VERBS_NO_FAILURE */
};
#define LARM_VERBS_NO_FAILURE (-1)

static inline struct larm_verbs_device *larm_verbs_device(struct larm_net_device *device)
{
    return (struct larm_verbs_device *)device;
}

int larm_verbs_count_devices(char *why, size_t capacity);
struct larm_net_device *larm_verbs_open_device(const struct larm_net_job *job, char *why,
                                               size_t capacity);
/* The same for the survey's port with that index, which must have a tier. */
struct larm_verbs_device *larm_verbs_open_port(const struct larm_net_job *job,
                                               const struct larm_verbs_survey *survey, size_t index,
                                               char *why, size_t capacity);
void larm_verbs_close_device(struct larm_net_device *handle);
const char *larm_verbs_device_path(const struct larm_net_device *handle);

/* Handles every pending asynchronous event. Those that break the device are fatal. */
void larm_verbs_read_events(struct larm_verbs_device *device);

/* Words a call's failure with its remedy, and returns false. */
bool larm_verbs_explain(const struct larm_verbs_device *device, const char *call, int error,
                        char *why, size_t capacity);
/* Ends the job unless error is 0. */
void larm_verbs_check(const struct larm_verbs_device *device, const char *call, int error);

/* Returns 0 or an errno value. */
int larm_verbs_never_block(int fd);

#endif
