/*
 * A libfabric provider for the tests, which passes for cxi, efa or opx and runs on the tcp
 * provider. It does what that adapter's provider may do and tcp never does, and exits with a line
 * that starts "strict:" when its user breaks a rule. libfabric finds it through FI_PROVIDER_PATH.
 *
 * Under every profile operations and completions are shuffled, calls are put off at random, and two
 * threads may not be in one domain at once. TEST_OFI is the profile, and then any of these, with
 * commas between them:
 *
 *     eth0         use that interface, which is for net-lab, in place of loopback
 *     old          cxi lacks its lean protocol, and efa its adapter's RDMA
 *     reads        efa says that its adapter serves only reads, as on the p4d instances
 *     deaf         nothing that is started ever happens
 *     endpoints=N  a process runs out of endpoints after so many
 *     regions=N    a domain runs out of regions
 *     posts=N      an endpoint runs out of memory for operations
 */
#ifndef TESTING_OFI_STRICT_H
#define TESTING_OFI_STRICT_H

#include <pthread.h>
#include <rdma/fi_domain.h>
#include <rdma/fi_endpoint.h>
#include <rdma/fi_errno.h>
#include <stdatomic.h>

#include "base/list.h"

/* From libfabric's manual and headers, apart from the library's own copies. */
#define STRICT_PROTO_CXI_RNR 29
#define STRICT_SET_RNR_MAX_RETRY_TIME (-(0xccc << 16) + 9)
#define STRICT_EFA_EMULATED_READ (-(0xefa << 16) + 1)
#define STRICT_EFA_EMULATED_WRITE (-(0xefa << 16) + 2)

enum strict_kind { CXI, EFA, OPX };

struct strict_profile {
    enum strict_kind kind;
    const char *name;
    int mr_mode;
    uint64_t mode;
    size_t key_bytes;
    size_t name_bytes;
    /* From the options. */
    const char *interface;
    bool is_old;
    bool emulates_writes;
    bool is_deaf;
    bool adapter_serves_rma; /* a thread plays the adapter */
    long endpoints;
    long regions;
    long posts;
};

extern struct strict_profile strict;

/* A domain, with the one object of each kind that it allows. */
struct strict_domain {
    struct fid_domain domain;
    struct fid_av av;
    struct fid_cq cq;
    struct fid_ep ep;
    struct {
        struct fi_info *info;
        struct fid_fabric *fabric;
        struct fid_domain *domain;
        struct fid_av *av;
        struct fid_cq *cq;
        struct fid_ep *ep;
    } inner;
    atomic_bool is_entered;
    uint64_t random;
    struct larm_list regions;
    long region_count;

    size_t cq_size;
    size_t most[2];        /* transmits and receives */
    size_t outstanding[2]; /* until their completions are read */
    long posts;
    bool is_enabled;
    bool needs_patience;
    bool has_shm;
    struct larm_list operations; /* all that are outstanding */
    struct larm_list held;       /* those not yet passed on */

    /* The adapter's thread shares these. */
    pthread_mutex_t mutex;
    struct larm_list done;
    bool is_armed;
    int event; /* or -1 */
    atomic_bool is_closing;
    pthread_t adapter;
};

struct strict_region {
    struct fid_mr mr;
    struct larm_list entry;
    struct strict_domain *domain;
    struct fid_mr *inner;
    const char *start;
    size_t bytes;
    bool is_bound;
    size_t users; /* outstanding operations */
};

_Noreturn void strict_fail(const char *format, ...) LARM_PRINTF(1, 2);
#define RULE(condition, ...) ((condition) ? (void)0 : strict_fail(__VA_ARGS__))
/* For the wrapper's own calls. */
#define MUST(call) RULE((call) >= 0, "%s failed", #call)

void *strict_allocate(size_t bytes);
uint64_t strict_random(struct strict_domain *domain);
/* In the calling thread. */
void strict_excuse_leaks(bool excused);

/* Around each call into a domain. strict_leave returns the result. */
struct strict_domain *strict_enter(struct strict_domain *domain);
int strict_leave(struct strict_domain *domain, long result);
#define ENTER(object, member) strict_enter(LARM_CONTAINER_OF(object, struct strict_domain, member))

/* The tcp provider's offer for our interface, or NULL. */
struct fi_info *strict_inner_info(void);

int strict_open_domain(struct fid_fabric *fabric, struct fi_info *info, struct fid_domain **result,
                       void *context);
int strict_open_endpoint(struct fid_domain *handle, struct fi_info *info, struct fid_ep **result,
                         void *context);
int strict_open_cq(struct fid_domain *handle, struct fi_cq_attr *attributes, struct fid_cq **result,
                   void *context);
int strict_trywait(struct fid_fabric *fabric, struct fid **objects, int count);

extern struct fi_ops_msg strict_messages;
extern struct fi_ops_rma strict_rma;
void strict_start_traffic(struct strict_domain *domain);
/* Closes the inner endpoint, and drops what is outstanding. */
void strict_stop_traffic(struct strict_domain *domain);

#endif
