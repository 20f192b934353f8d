/* Operations, from their posting to the reading of their completions. */
#include <rdma/fi_rma.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "ofi/strict.h"

#define FAIR_COMPLETIONS 4096
#define PUT_OFF_ONE_IN 16
#define SHUFFLED_AMONG 4
#define ADAPTER_NAP_MILLISECONDS 100
/* What opx sends without a rendezvous, when all of an adapter's contexts are in use. */
#define OPX_EAGER_BYTES 4160
#define SCRIBBLE 0xa5

enum task { SEND, RECEIVE, WRITE, READ };

struct operation {
    struct larm_list entry;    /* in operations */
    struct larm_list in_stage; /* in held or done */
    enum task task;
    void *data;
    size_t bytes;
    struct strict_region *region;
    fi_addr_t peer;
    struct fi_rma_iov there;
    void *context;
    int error;
};

static struct operation *staged_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct operation, in_stage);
}

static struct operation *pick(struct strict_domain *domain, struct larm_list *stage)
{
    struct larm_list *item = stage->next;

    for (uint64_t skips = strict_random(domain) % SHUFFLED_AMONG; skips && item->next != stage;
         skips--)
        item = item->next;
    return staged_at(item);
}

static void finish(struct strict_domain *domain, struct operation *operation)
{
    pthread_mutex_lock(&domain->mutex);
    larm_list_append(&domain->done, &operation->in_stage);
    /* As an adapter does, it signals only if it has been asked to. */
    if (domain->is_armed)
        MUST(eventfd_write(domain->event, 1));
    domain->is_armed = false;
    pthread_mutex_unlock(&domain->mutex);
}

static ssize_t post_inner(struct fid_ep *inner, struct operation *operation)
{
    const struct iovec here = {operation->data, operation->bytes};
    const struct fi_msg_rma message = {.msg_iov = &here,
                                       .iov_count = 1,
                                       .addr = operation->peer,
                                       .rma_iov = &operation->there,
                                       .rma_iov_count = 1,
                                       .context = operation};
    const struct fi_msg letter = {
        .msg_iov = &here, .iov_count = 1, .addr = operation->peer, .context = operation};
    const bool awaits_receiver = strict.kind == OPX && operation->bytes > OPX_EAGER_BYTES;

    switch (operation->task) {
    case SEND:
        return fi_sendmsg(inner, &letter,
                          FI_COMPLETION | (awaits_receiver ? FI_DELIVERY_COMPLETE : 0));
    case RECEIVE:
        return fi_recv(inner, here.iov_base, here.iov_len, NULL, FI_ADDR_UNSPEC, operation);
    case WRITE:
        return fi_writemsg(inner, &message, FI_COMPLETION | FI_DELIVERY_COMPLETE);
    default:
        return fi_readmsg(inner, &message, FI_COMPLETION);
    }
}

/* Passes on up to so many held operations, in some order. */
static void release(struct strict_domain *domain, size_t most)
{
    struct larm_list refused = LARM_LIST_INITIALIZER(refused);

    for (; most > 0 && !strict.is_deaf && !larm_list_empty(&domain->held); most--) {
        struct operation *const operation = pick(domain, &domain->held);

        larm_list_remove(&operation->in_stage);
        /* The adapter's thread takes the lock before it touches the operation. */
        pthread_mutex_lock(&domain->mutex);

        const ssize_t result = post_inner(domain->inner.ep, operation);

        pthread_mutex_unlock(&domain->mutex);
        if (result == -FI_EAGAIN) {
            larm_list_append(&refused, &operation->in_stage);
        } else if (result != 0) {
            operation->error = (int)-result;
            finish(domain, operation);
        }
    }
    while (!larm_list_empty(&refused))
        larm_list_append(&domain->held, larm_list_pop(&refused));
}

static struct strict_region *check_descriptor(struct strict_domain *domain,
                                              const struct operation *operation)
{
    const char *const data = operation->data;

    if (!operation->region && !(strict.mr_mode & FI_MR_LOCAL))
        return NULL;
    LARM_LIST_FOREACH(item, &domain->regions) {
        struct strict_region *const region = LARM_CONTAINER_OF(item, struct strict_region, entry);

        if (region == operation->region && data >= region->start &&
            data + operation->bytes <= region->start + region->bytes)
            return region;
    }
    strict_fail("a buffer does not lie in the region of its descriptor");
}

static ssize_t post(struct fid_ep *endpoint, struct operation wanted)
{
    struct strict_domain *const domain = ENTER(endpoint, ep);
    const bool receives = wanted.task == RECEIVE;

    RULE(domain->is_enabled, "an endpoint is used before it is enabled");
    RULE(receives || !domain->needs_patience, "a send would fail if its receiver were busy");
    RULE(wanted.there.key != FI_KEY_NOTAVAIL, "a key was read before its region was enabled");
    if (!receives && domain->posts++ >= strict.posts)
        return strict_leave(domain, -FI_ENOMEM);
    if (domain->outstanding[receives] == domain->most[receives] ||
        strict_random(domain) % PUT_OFF_ONE_IN == 0)
        return strict_leave(domain, -FI_EAGAIN);
    domain->outstanding[receives]++;
    RULE(domain->outstanding[0] + domain->outstanding[1] <= domain->cq_size,
         "the completion queue could overflow");

    struct operation *const operation = strict_allocate(sizeof *operation);

    *operation = wanted;
    operation->region = check_descriptor(domain, operation);
    if (operation->region)
        operation->region->users++;
    if (strict.mode & FI_CONTEXT2)
        memset(operation->context, SCRIBBLE, sizeof(struct fi_context2));
    larm_list_append(&domain->operations, &operation->entry);
    larm_list_append(&domain->held, &operation->in_stage);
    release(domain, strict_random(domain) % 2);
    return strict_leave(domain, 0);
}

static ssize_t post_send(struct fid_ep *endpoint, const void *data, size_t bytes, void *descriptor,
                         fi_addr_t peer, void *context)
{
    return post(endpoint, (struct operation){.task = SEND,
                                             .data = (void *)data,
                                             .bytes = bytes,
                                             .region = descriptor,
                                             .peer = peer,
                                             .context = context});
}

static ssize_t post_receive(struct fid_ep *endpoint, void *data, size_t bytes, void *descriptor,
                            fi_addr_t peer, void *context)
{
    RULE(peer == FI_ADDR_UNSPEC, "a receive is directed, which was not asked for");
    return post(endpoint, (struct operation){.task = RECEIVE,
                                             .data = data,
                                             .bytes = bytes,
                                             .region = descriptor,
                                             .context = context});
}

static ssize_t post_read(struct fid_ep *endpoint, void *data, size_t bytes, void *descriptor,
                         fi_addr_t peer, uint64_t remote, uint64_t key, void *context)
{
    return post(endpoint, (struct operation){.task = READ,
                                             .data = data,
                                             .bytes = bytes,
                                             .region = descriptor,
                                             .peer = peer,
                                             .there = {remote, bytes, key},
                                             .context = context});
}

static ssize_t post_write(struct fid_ep *endpoint, const struct fi_msg_rma *message, uint64_t flags)
{
    RULE(flags & FI_DELIVERY_COMPLETE, "nothing could prove this write done");
    RULE(!(flags & FI_FENCE) && message->iov_count == 1 && message->rma_iov_count == 1,
         "a write is fenced or gathered");
    return post(endpoint, (struct operation){.task = WRITE,
                                             .data = message->msg_iov->iov_base,
                                             .bytes = message->msg_iov->iov_len,
                                             .region = message->desc ? *message->desc : NULL,
                                             .peer = message->addr,
                                             .there = *message->rma_iov,
                                             .context = message->context});
}

struct fi_ops_msg strict_messages = {
    .size = sizeof strict_messages, .recv = post_receive, .send = post_send};
struct fi_ops_rma strict_rma = {
    .size = sizeof strict_rma, .read = post_read, .writemsg = post_write};

/* Takes one completion of the inner provider's. The adapter's thread waits for it. */
static bool collect(struct strict_domain *domain, bool waits)
{
    struct fi_cq_msg_entry entry;
    struct fi_cq_err_entry failure = {0};
    const ssize_t count =
        waits ? fi_cq_sread(domain->inner.cq, &entry, 1, NULL, ADAPTER_NAP_MILLISECONDS)
              : fi_cq_read(domain->inner.cq, &entry, 1);

    if (count == -FI_EAVAIL && fi_cq_readerr(domain->inner.cq, &failure, 0) == 1)
        entry = (struct fi_cq_msg_entry){.op_context = failure.op_context};
    else if (count != 1)
        return false;

    struct operation *const operation = entry.op_context;

    if (!operation)
        return true;
    pthread_mutex_lock(&domain->mutex);
    operation->error = failure.err;
    operation->bytes = entry.len;
    pthread_mutex_unlock(&domain->mutex);
    finish(domain, operation);
    return true;
}

static void *play_adapter(void *argument)
{
    struct strict_domain *const domain = argument;

    strict_excuse_leaks(true);
    while (!atomic_load(&domain->is_closing))
        collect(domain, true);
    strict_excuse_leaks(false);
    return NULL;
}

static void forget(struct strict_domain *domain, struct operation *operation)
{
    const unsigned char *const context = operation->context;

    for (size_t i = 0; strict.mode & FI_CONTEXT2 && i < sizeof(struct fi_context2); i++)
        RULE(context[i] == SCRIBBLE, "a context was touched while it was the provider's");
    if (operation->region)
        operation->region->users--;
    domain->outstanding[operation->task == RECEIVE]--;
    free(operation);
}

/* Returns a finished operation if it is of the kind that is wanted, or else why not. */
static long take(struct strict_domain *domain, bool failed, struct fi_cq_err_entry *entry)
{
    long result = -FI_EAGAIN;

    pthread_mutex_lock(&domain->mutex);
    if (!larm_list_empty(&domain->done)) {
        struct operation *const operation =
            failed ? staged_at(domain->done.next) : pick(domain, &domain->done);

        larm_list_remove(&operation->in_stage);
        if ((operation->error != 0) == failed) {
            *entry = (struct fi_cq_err_entry){
                .op_context = operation->context, .len = operation->bytes, .err = operation->error};
            larm_list_remove(&operation->entry);
            forget(domain, operation);
            result = 1;
        } else {
            larm_list_prepend(&domain->done, &operation->in_stage);
            result = failed ? -FI_EAGAIN : -FI_EAVAIL;
        }
    }
    pthread_mutex_unlock(&domain->mutex);
    return result;
}

static ssize_t read_cq(struct fid_cq *cq, void *buffer, size_t most)
{
    struct strict_domain *const domain = ENTER(cq, cq);
    struct fi_cq_msg_entry *const entries = buffer;
    struct fi_cq_err_entry entry;
    long result = -FI_EAGAIN;
    size_t count = 0;

    release(domain, SIZE_MAX);
    while (!strict.adapter_serves_rma && collect(domain, false))
        continue;
    while (count < most && (result = take(domain, false, &entry)) == 1)
        entries[count++] =
            (struct fi_cq_msg_entry){.op_context = entry.op_context, .len = entry.len};
    return strict_leave(domain, count > 0 ? (long)count : result);
}

static ssize_t read_error(struct fid_cq *cq, struct fi_cq_err_entry *entry, uint64_t flags)
{
    struct strict_domain *const domain = ENTER(cq, cq);

    (void)flags;
    return strict_leave(domain, take(domain, true, entry));
}

int strict_trywait(struct fid_fabric *fabric, struct fid **objects, int count)
{
    struct strict_domain *const domain = ENTER(objects[0], cq.fid);
    eventfd_t signals;

    (void)fabric;
    RULE(count == 1 && domain->event >= 0, "there is nothing to sleep on");
    release(domain, SIZE_MAX);
    pthread_mutex_lock(&domain->mutex);
    (void)eventfd_read(domain->event, &signals);

    const bool may_sleep =
        larm_list_empty(&domain->done) && (strict.is_deaf || larm_list_empty(&domain->held));

    domain->is_armed = may_sleep;
    pthread_mutex_unlock(&domain->mutex);
    return strict_leave(domain, may_sleep ? 0 : -FI_EAGAIN);
}

static int control_cq(struct fid *cq, int command, void *argument)
{
    const struct strict_domain *const domain = LARM_CONTAINER_OF(cq, struct strict_domain, cq.fid);

    if (command != FI_GETWAIT || domain->event < 0)
        return -FI_ENODATA;
    *(int *)argument = domain->event;
    return 0;
}

static int close_cq(struct fid *cq)
{
    struct strict_domain *const domain = ENTER(cq, cq.fid);

    RULE(!domain->inner.ep, "a completion queue is closed before its endpoint");
    MUST(fi_close(&domain->inner.cq->fid));
    domain->inner.cq = NULL;
    if (domain->event >= 0)
        MUST(close(domain->event));
    domain->event = -1;
    return strict_leave(domain, 0);
}

int strict_open_cq(struct fid_domain *handle, struct fi_cq_attr *attributes, struct fid_cq **result,
                   void *context)
{
    static struct fi_ops basic = {.size = sizeof basic, .close = close_cq, .control = control_cq};
    static struct fi_ops_cq ops = {.size = sizeof ops, .read = read_cq, .readerr = read_error};
    struct strict_domain *const domain = ENTER(handle, domain);
    struct fi_cq_attr inner = {.format = FI_CQ_FORMAT_MSG,
                               .wait_obj = strict.adapter_serves_rma ? FI_WAIT_FD : FI_WAIT_NONE};
    const bool sleeps = attributes->wait_obj != FI_WAIT_NONE;

    RULE(attributes->format == FI_CQ_FORMAT_MSG, "only one format is imitated");
    RULE(attributes->size > 0 && attributes->size <= FAIR_COMPLETIONS,
         "a completion queue takes more than its share of memory");
    RULE(!sleeps || strict.kind != OPX, "opx cannot sleep");
    if (sleeps && !strict.adapter_serves_rma)
        return strict_leave(domain, -FI_ENOSYS);
    if (sleeps)
        MUST(domain->event = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
    domain->cq_size = attributes->size;
    domain->cq = (struct fid_cq){.fid = {FI_CLASS_CQ, context, &basic}, .ops = &ops};
    *result = &domain->cq;
    MUST(fi_cq_open(domain->inner.domain, &inner, &domain->inner.cq, NULL));
    return strict_leave(domain, 0);
}

void strict_start_traffic(struct strict_domain *domain)
{
    MUST(fi_enable(domain->inner.ep));
    domain->is_enabled = true;
    if (strict.adapter_serves_rma)
        MUST(-pthread_create(&domain->adapter, NULL, play_adapter, domain));
}

void strict_stop_traffic(struct strict_domain *domain)
{
    if (domain->is_enabled && strict.adapter_serves_rma) {
        atomic_store(&domain->is_closing, true);
        MUST(fi_cq_signal(domain->inner.cq));
        MUST(-pthread_join(domain->adapter, NULL));
    }
    MUST(fi_close(&domain->inner.ep->fid));
    domain->inner.ep = NULL;
    while (!larm_list_empty(&domain->operations))
        forget(domain,
               LARM_CONTAINER_OF(larm_list_pop(&domain->operations), struct operation, entry));
}
