/* The strict layer's accounts of queue pairs, completion queues and shared receive queues. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "strict_layer.h"

#define MOST_OBJECTS 4096
#define ANY_OPERATION UINT64_MAX

struct shared_queue {
    const struct ibv_srq *object;
    uint32_t depth;
    uint32_t count;
    uint64_t *posted; /* identifiers, by which a failed completion is known to be a receive */
};

struct completion_queue {
    const struct ibv_cq *object;
    uint64_t size;
    uint64_t load; /* what its queue pairs could complete, were they all flushed */
    struct shared_queue *shared;
    bool serves; /* peers may read through it, so it is a server's */
};

struct queue_pair {
    const struct ibv_qp *object;
    struct completion_queue *queue;
    struct ibv_qp_cap cap;
    struct ibv_device_attr device;
    struct ibv_port_attr port;
    enum ibv_qp_state state;
    bool reverses;
    uint64_t operations; /* those that it was made for */
    uint32_t receives;
    uint64_t sends;
    uint64_t sends_freed;
    uint64_t *signals; /* a ring of the values that sends_freed will take */
    uint64_t signals_posted;
    uint64_t signals_polled;
    struct strict_pages *pages;
};

/* Each account begins with a pointer to its object. */
struct accounts {
    void *items[MOST_OBJECTS];
    size_t count;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct accounts shared_queues, completion_queues, queue_pairs;
static struct ibv_context_ops real;
static struct ibv_qp *(*real_create_qp_ex)(struct ibv_context *, struct ibv_qp_init_attr_ex *);
static unsigned dice = 1;

void *strict_allocate(size_t count, size_t size)
{
    void *const memory = calloc(count + 1, size);

    if (!memory)
        abort();
    return memory;
}

static void open_account(struct accounts *accounts, void *account)
{
    pthread_mutex_lock(&lock);
    strict_require(accounts->count < MOST_OBJECTS, "too many objects for this layer");
    accounts->items[accounts->count++] = account;
    pthread_mutex_unlock(&lock);
}

/* The lock is held. */
static void **find(struct accounts *accounts, const void *object)
{
    size_t i = 0;

    while (i < accounts->count && *(const void **)accounts->items[i] != object)
        i++;
    strict_require(i < accounts->count, "use of an object that does not exist");
    return &accounts->items[i];
}

static void *account_of(struct accounts *accounts, const void *object)
{
    pthread_mutex_lock(&lock);

    void *const account = *find(accounts, object);

    pthread_mutex_unlock(&lock);
    return account;
}

static void *close_account(struct accounts *accounts, const void *object)
{
    pthread_mutex_lock(&lock);

    void **const place = find(accounts, object);
    void *const account = *place;

    *place = accounts->items[--accounts->count];
    pthread_mutex_unlock(&lock);
    return account;
}

struct ibv_cq *ibv_create_cq(struct ibv_context *context, int cqe, void *cq_context,
                             struct ibv_comp_channel *channel, int comp_vector)
{
    struct ibv_cq *const cq = strict_fails(__func__) ? NULL
                                                     : REAL(ibv_create_cq)(context, cqe, cq_context,
                                                                           channel, comp_vector);

    if (cq) {
        struct completion_queue *const account = strict_allocate(0, sizeof *account);

        *account = (struct completion_queue){.object = cq, .size = (uint64_t)cqe};
        open_account(&completion_queues, account);
    }
    return strict_made(cq);
}

int ibv_destroy_cq(struct ibv_cq *cq)
{
    free(close_account(&completion_queues, cq));
    return strict_destroyed(REAL(ibv_destroy_cq)(cq));
}

struct ibv_srq *ibv_create_srq(struct ibv_pd *pd, struct ibv_srq_init_attr *srq_init_attr)
{
    const uint32_t depth = srq_init_attr->attr.max_wr;

    strict_require(strict_profile.srq > 0, "this device has no shared receive queue");
    strict_require(depth <= (uint32_t)strict_profile.depth, "shared queue of %u too deep", depth);

    struct ibv_srq *const srq =
        strict_fails(__func__) ? NULL : REAL(ibv_create_srq)(pd, srq_init_attr);

    if (srq) {
        struct shared_queue *const account = strict_allocate(0, sizeof *account);

        *account = (struct shared_queue){srq, depth, 0, strict_allocate(depth, sizeof(uint64_t))};
        open_account(&shared_queues, account);
    }
    return strict_made(srq);
}

int ibv_destroy_srq(struct ibv_srq *srq)
{
    struct shared_queue *const account = close_account(&shared_queues, srq);

    free(account->posted);
    free(account);
    return strict_destroyed(REAL(ibv_destroy_srq)(srq));
}

static bool can_create(const struct ibv_qp_cap *cap, bool is_for_link)
{
    const uint32_t sge = (uint32_t)strict_profile.sge;
    const uint32_t depth = (uint32_t)strict_profile.depth;

    strict_require(cap->max_send_sge <= sge && cap->max_recv_sge <= sge, "gather list too long");
    strict_require(cap->max_send_wr <= depth && cap->max_recv_wr <= depth, "queue too deep");
    /* No attribute gives this limit, so asking for too much is no fault. */
    errno = EINVAL;
    if (cap->max_inline_data > (uint32_t)strict_profile.inline_bytes)
        return false;
    pthread_mutex_lock(&lock);

    const bool room = queue_pairs.count < (size_t)strict_profile.pairs;

    pthread_mutex_unlock(&lock);
    errno = ENOMEM;
    return room && (strict_profile.links || !is_for_link) && !strict_fails("ibv_create_qp");
}

/* The extended attributes begin with the plain ones. */
static struct ibv_qp *create_for_real(struct ibv_pd *pd, struct ibv_qp_init_attr *attributes,
                                      uint64_t operations)
{
    return operations == ANY_OPERATION
               ? REAL(ibv_create_qp)(pd, attributes)
               : real_create_qp_ex(pd->context, (struct ibv_qp_init_attr_ex *)attributes);
}

static struct ibv_qp *create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr,
                                uint64_t operations)
{
    const struct ibv_qp_cap asked = qp_init_attr->cap;
    const bool is_for_link = qp_init_attr->qp_context != NULL;
    const bool reverses = strict_profile.reverse && qp_init_attr->qp_type == IBV_QPT_RC;

    /* For what this layer holds back or repeats. */
    qp_init_attr->cap.max_send_wr *= reverses || qp_init_attr->qp_type == IBV_QPT_UD ? 2 : 1;

    struct ibv_qp *const qp =
        can_create(&asked, is_for_link) ? create_for_real(pd, qp_init_attr, operations) : NULL;

    /* Grant not a byte more than was asked for. */
    qp_init_attr->cap = asked;
    if (!qp)
        return NULL;

    struct queue_pair *const account = strict_allocate(0, sizeof *account);

    strict_require(qp->send_cq == qp->recv_cq, "this layer expects one completion queue");
    account->object = qp;
    account->reverses = reverses;
    account->operations = operations;
    account->cap = asked;
    account->queue = account_of(&completion_queues, qp->send_cq);
    account->signals = strict_allocate(asked.max_send_wr, sizeof(uint64_t));
    if (qp->srq)
        account->queue->shared = account_of(&shared_queues, qp->srq);
    open_account(&queue_pairs, account);
    return strict_made(qp);
}

struct ibv_qp *ibv_create_qp(struct ibv_pd *pd, struct ibv_qp_init_attr *qp_init_attr)
{
    return create_qp(pd, qp_init_attr, ANY_OPERATION);
}

#ifdef HAVE_IBV_QP_TO_QP_EX
static struct ibv_qp *create_qp_ex(struct ibv_context *context,
                                   struct ibv_qp_init_attr_ex *attributes)
{
    (void)context;
    errno = EOPNOTSUPP;
    return strict_profile.lean && real_create_qp_ex
               ? create_qp(attributes->pd, (struct ibv_qp_init_attr *)attributes,
                           attributes->send_ops_flags)
               : NULL;
}
#endif

/* After a failure, completions no longer say what they were for. */
static void write_off(struct queue_pair *pair)
{
    pair->queue->load -= pair->sends - pair->sends_freed + pair->receives;
    pair->sends_freed = pair->sends;
    pair->receives = 0;
    pair->state = IBV_QPS_ERR;
}

int ibv_destroy_qp(struct ibv_qp *qp)
{
    struct queue_pair *const account = close_account(&queue_pairs, qp);

    strict_drop_held(qp);
    write_off(account);

    const int error = REAL(ibv_destroy_qp)(qp);

    strict_page_out(&account->pages, UINT64_MAX);
    free(account->signals);
    free(account);
    return strict_destroyed(error);
}

static void check_attributes(struct queue_pair *pair, const struct ibv_qp_attr *attr, int mask)
{
    struct ibv_context *const context = pair->object->context;

    if (mask & IBV_QP_PORT)
        strict_require(ibv_query_device(context, &pair->device) == 0 &&
                           ibv_query_port(context, attr->port_num, &pair->port) == 0,
                       "cannot query the port");
    if (mask & IBV_QP_PATH_MTU)
        strict_require(attr->path_mtu <= pair->port.active_mtu, "path MTU above the port's");
    if (mask & IBV_QP_MAX_DEST_RD_ATOMIC)
        strict_require(attr->max_dest_rd_atomic <= pair->device.max_qp_rd_atom,
                       "answers too many reads at once");
    if (mask & IBV_QP_MAX_QP_RD_ATOMIC)
        strict_require(attr->max_rd_atomic <= pair->device.max_qp_init_rd_atom,
                       "starts too many reads at once");
    if (mask & IBV_QP_QKEY)
        strict_require(attr->qkey <= INT32_MAX, "privileged queue key");
    if ((mask & IBV_QP_ACCESS_FLAGS) && (attr->qp_access_flags & IBV_ACCESS_REMOTE_READ))
        pair->queue->serves = true;
}

int ibv_modify_qp(struct ibv_qp *qp, struct ibv_qp_attr *attr, int attr_mask)
{
    struct queue_pair *const pair = account_of(&queue_pairs, qp);

    if (strict_fails(__func__))
        return errno;
    check_attributes(pair, attr, attr_mask);
    if (attr->qp_state == IBV_QPS_ERR)
        strict_drop_held(qp);

    const int error = REAL(ibv_modify_qp)(qp, attr, attr_mask);

    if (!error && attr->qp_state == IBV_QPS_ERR)
        write_off(pair);
    else if (!error)
        pair->state = attr->qp_state;
    return error;
}

static void add_load(struct completion_queue *queue)
{
    const uint64_t load = ++queue->load + (queue->shared ? queue->shared->depth : 0);

    strict_require(load <= queue->size, "a completion queue of %llu could overrun",
                   (unsigned long long)queue->size);
}

static void check_send(const struct queue_pair *pair, const struct ibv_send_wr *request)
{
    const bool reads = request->opcode == IBV_WR_RDMA_READ;
    const uint64_t longest =
        pair->object->qp_type == IBV_QPT_UD ? 128U << pair->port.active_mtu : pair->port.max_msg_sz;
    uint64_t bytes = 0;

    for (int i = 0; i < request->num_sge; i++) {
        /* Some devices take it for 2 GiB. */
        strict_require(request->sg_list[i].length > 0, "an empty piece in a gather list");
        bytes += request->sg_list[i].length;
    }
    /* The flags are numbered like the opcodes. */
    strict_require(pair->operations >> request->opcode & 1, "opcode %d was not declared",
                   (int)request->opcode);
    strict_require(pair->state == IBV_QPS_RTS, "send on a queue pair that is not ready");
    strict_require(pair->sends - pair->sends_freed < pair->cap.max_send_wr,
                   "send queue of %u overrun", pair->cap.max_send_wr);
    strict_require((uint32_t)request->num_sge <= pair->cap.max_send_sge &&
                       (!reads || request->num_sge <= pair->device.max_sge_rd),
                   "gather list of %d too long", request->num_sge);
    strict_require(bytes <= longest, "message of %llu too long", (unsigned long long)bytes);
    strict_require(!(request->send_flags & IBV_SEND_INLINE) ||
                       (!reads && bytes <= pair->cap.max_inline_data),
                   "%llu bytes cannot go inline", (unsigned long long)bytes);
}

static bool by_chance(int percent)
{
    pthread_mutex_lock(&lock);

    const bool happens = rand_r(&dice) % 100 < percent;

    pthread_mutex_unlock(&lock);
    return happens;
}

/* A datagram is lost by giving it the wrong key, so that it still completes. */
static int post_datagram(struct ibv_qp *qp, const struct ibv_send_wr *request,
                         struct ibv_send_wr **rejected)
{
    struct ibv_send_wr copy = *request;
    int error = 0;

    strict_require(!request->next, "this layer expects datagrams one at a time");
    if (by_chance(strict_profile.drop)) {
        copy.wr.ud.remote_qkey ^= 1;
    } else if (by_chance(strict_profile.repeat)) {
        copy.send_flags = 0;
        error = real.post_send(qp, &copy, rejected);
        copy.send_flags = request->send_flags;
    }
    return error ? error : real.post_send(qp, &copy, rejected);
}

static int post_send(struct ibv_qp *qp, struct ibv_send_wr *first, struct ibv_send_wr **rejected)
{
    struct queue_pair *const pair = account_of(&queue_pairs, qp);

    if (strict_fails("ibv_post_send"))
        return errno;
    for (struct ibv_send_wr *request = first; request && pair->state != IBV_QPS_ERR;
         request = request->next) {
        check_send(pair, request);
        add_load(pair->queue);
        strict_page_in(&pair->pages, qp->pd, request, ++pair->sends);
        if (request->send_flags & IBV_SEND_SIGNALED)
            pair->signals[pair->signals_posted++ % pair->cap.max_send_wr] = pair->sends;
    }
    if (pair->reverses) {
        strict_post_reversed(real.post_send, qp, first);
        return 0;
    }
    return qp->qp_type == IBV_QPT_UD && first ? post_datagram(qp, first, rejected)
                                              : real.post_send(qp, first, rejected);
}

static int post_recv(struct ibv_qp *qp, struct ibv_recv_wr *first, struct ibv_recv_wr **rejected)
{
    struct queue_pair *const pair = account_of(&queue_pairs, qp);

    if (strict_fails("ibv_post_recv"))
        return errno;
    for (const struct ibv_recv_wr *request = first; request && pair->state != IBV_QPS_ERR;
         request = request->next) {
        strict_require(++pair->receives <= pair->cap.max_recv_wr, "receive queue overrun");
        strict_require((uint32_t)request->num_sge <= pair->cap.max_recv_sge,
                       "scatter list too long");
        add_load(pair->queue);
    }
    return real.post_recv(qp, first, rejected);
}

static int post_srq_recv(struct ibv_srq *srq, struct ibv_recv_wr *first,
                         struct ibv_recv_wr **rejected)
{
    struct shared_queue *const shared = account_of(&shared_queues, srq);

    if (strict_fails("ibv_post_srq_recv"))
        return errno;
    for (const struct ibv_recv_wr *request = first; request; request = request->next) {
        strict_require(shared->count < shared->depth, "shared receive queue overrun");
        shared->posted[shared->count++] = request->wr_id;
    }
    return real.post_srq_recv(srq, first, rejected);
}

static bool take_shared(struct shared_queue *shared, uint64_t id)
{
    for (uint32_t i = 0; shared && i < shared->count; i++) {
        if (shared->posted[i] == id) {
            shared->posted[i] = shared->posted[--shared->count];
            return true;
        }
    }
    return false;
}

static struct queue_pair *find_by_number(const struct completion_queue *queue, uint32_t number)
{
    struct queue_pair *found = NULL;

    pthread_mutex_lock(&lock);
    for (size_t i = 0; i < queue_pairs.count && !found; i++) {
        struct queue_pair *const pair = queue_pairs.items[i];

        if (pair->queue == queue && pair->object->qp_num == number)
            found = pair;
    }
    pthread_mutex_unlock(&lock);
    return found;
}

/* Only these four members are defined in a failed completion. */
static void scramble(struct ibv_wc *completion)
{
    const struct ibv_wc whole = *completion;

    memset(completion, 0xa5, sizeof *completion);
    completion->wr_id = whole.wr_id;
    completion->status = whole.status;
    completion->qp_num = whole.qp_num;
    completion->vendor_err = whole.vendor_err;
}

static void settle(struct completion_queue *queue, struct ibv_wc *completion)
{
    struct queue_pair *const pair = find_by_number(queue, completion->qp_num);
    const bool was_shared = take_shared(queue->shared, completion->wr_id);

    if (completion->status != IBV_WC_SUCCESS) {
        scramble(completion);
        if (pair)
            write_off(pair);
    }
    if (!pair || was_shared || pair->state == IBV_QPS_ERR)
        return;
    if (completion->opcode & IBV_WC_RECV) {
        pair->receives--;
        queue->load--;
        return;
    }

    /* Slots are freed by polling a later completion, not by the work being done. */
    const uint64_t freed = pair->signals[pair->signals_polled++ % pair->cap.max_send_wr];

    queue->load -= freed - pair->sends_freed;
    pair->sends_freed = freed;
    strict_page_out(&pair->pages, freed);
}

static int poll_cq(struct ibv_cq *cq, int capacity, struct ibv_wc *completions)
{
    const int count = strict_fails("ibv_poll_cq") ? -1 : real.poll_cq(cq, capacity, completions);

    if (count <= 0)
        return count;

    struct completion_queue *const queue = account_of(&completion_queues, cq);

    for (int i = 0; i < count; i++)
        settle(queue, &completions[i]);
    if (queue->serves && strict_profile.slow)
        usleep((useconds_t)strict_profile.slow);
    return count;
}

static int req_notify_cq(struct ibv_cq *cq, int solicited_only)
{
    return strict_fails("ibv_req_notify_cq") ? errno : real.req_notify_cq(cq, solicited_only);
}

void strict_watch_queues(struct ibv_context *context)
{
#ifdef HAVE_IBV_QP_TO_QP_EX
    real_create_qp_ex = verbs_get_ctx(context)->create_qp_ex;
    verbs_get_ctx(context)->create_qp_ex = create_qp_ex;
#endif
    real = context->ops;
    context->ops.post_send = post_send;
    context->ops.post_recv = post_recv;
    context->ops.post_srq_recv = post_srq_recv;
    context->ops.poll_cq = poll_cq;
    context->ops.req_notify_cq = req_notify_cq;
}
