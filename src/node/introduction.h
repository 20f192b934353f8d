/* What each rank tells the others of its host as the library starts. */
#ifndef LARM_NODE_INTRODUCTION_H
#define LARM_NODE_INTRODUCTION_H

#include <sched.h>

#include "base/settings.h"
#include "node/cgroup.h"
#include "node/segment.h"

/* What must be the same in every rank. */
struct larm_terms {
    uint64_t version;
    struct larm_settings_digest settings;
};

struct larm_introduction {
    struct larm_terms terms;
    uint64_t kernel_id;
    uint64_t sharing_id; /* equal for ranks that should be able to reach each other's sockets */
    struct larm_key key; /* rank 0's becomes the job's */
    struct larm_segment_proposal proposal;
    struct larm_local_socket_name local_socket;
    struct larm_local_socket_name handover;
    bool knows_namespace; /* so that sharing_id is no guess */
    char host[LARM_HOST_NAME_BYTES];
    cpu_set_t cores;
    struct larm_cpu_quota cpu_quota;
};

/* Opens the two sockets that it names. */
void larm_introduce(struct larm_introduction *me);

/* Ends the job unless that rank's terms are the caller's. */
void larm_check_terms(const struct larm_terms *terms, int rank);

#endif
