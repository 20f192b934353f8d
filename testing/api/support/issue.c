/* Turns a shape and a transfer into the one call that they stand for. */
#include "shapes.h"

/* Unlike memset, never optimised away. */
static void spoil(void *argument, size_t bytes)
{
    explicit_bzero(argument, bytes);
}

static int issue_extended(struct transfer *t, void *local, void *remote, size_t bytes)
{
    if (t->verb == PUT)
        return t->blocking ? ARMCIX_Put(local, remote, bytes, t->proc)
                           : ARMCIX_NbPut(local, remote, bytes, t->proc, t->handle);
    if (t->verb == GET)
        return t->blocking ? ARMCIX_Get(remote, local, bytes, t->proc)
                           : ARMCIX_NbGet(remote, local, bytes, t->proc, t->handle);
    return t->blocking ? ARMCIX_Acc(t->type, &t->scale, local, remote, bytes, t->proc)
                       : ARMCIX_NbAcc(t->type, &t->scale, local, remote, bytes, t->proc, t->handle);
}

static int issue_contiguous(struct transfer *t, void *local, void *remote, int bytes)
{
    if (t->verb == PUT)
        return t->blocking ? ARMCI_Put(local, remote, bytes, t->proc)
                           : ARMCI_NbPut(local, remote, bytes, t->proc, t->handle);
    if (t->verb == GET)
        return t->blocking ? ARMCI_Get(remote, local, bytes, t->proc)
                           : ARMCI_NbGet(remote, local, bytes, t->proc, t->handle);
    return t->blocking ? ARMCI_Acc(t->type, &t->scale, local, remote, bytes, t->proc)
                       : ARMCI_NbAcc(t->type, &t->scale, local, remote, bytes, t->proc, t->handle);
}

static int issue_strided(struct transfer *t, void *local, void *remote, struct strides *s)
{
    int *here = s->levels ? s->local : NULL;
    int *there = s->levels ? s->remote : NULL;

    if (t->verb == PUT && t->blocking)
        return ARMCI_PutS(local, here, remote, there, s->count, s->levels, t->proc);
    if (t->verb == PUT)
        return ARMCI_NbPutS(local, here, remote, there, s->count, s->levels, t->proc, t->handle);
    if (t->verb == GET && t->blocking)
        return ARMCI_GetS(remote, there, local, here, s->count, s->levels, t->proc);
    if (t->verb == GET)
        return ARMCI_NbGetS(remote, there, local, here, s->count, s->levels, t->proc, t->handle);
    if (t->blocking)
        return ARMCI_AccS(t->type, &t->scale, local, here, remote, there, s->count, s->levels,
                          t->proc);
    return ARMCI_NbAccS(t->type, &t->scale, local, here, remote, there, s->count, s->levels,
                        t->proc, t->handle);
}

static int issue_descriptors(struct transfer *t, armci_giov_t *iov, int length)
{
    if (t->verb == PUT)
        return t->blocking ? ARMCI_PutV(iov, length, t->proc)
                           : ARMCI_NbPutV(iov, length, t->proc, t->handle);
    if (t->verb == GET)
        return t->blocking ? ARMCI_GetV(iov, length, t->proc)
                           : ARMCI_NbGetV(iov, length, t->proc, t->handle);
    return t->blocking ? ARMCI_AccV(t->type, &t->scale, iov, length, t->proc)
                       : ARMCI_NbAccV(t->type, &t->scale, iov, length, t->proc, t->handle);
}

static int operate_on_descriptors(struct transfer *t, const struct acc_op *o, armci_giov_t *iov,
                                  int length)
{
    for (int i = 0; o->op == ARMCIX_OP_FETCH && i < length; i++)
        iov[i].src_ptr_array = NULL;
    return t->blocking ? ARMCIX_AccOpV(o->op, t->type, iov, length, o->old, t->proc)
                       : ARMCIX_NbAccOpV(o->op, t->type, iov, length, o->old, t->proc, t->handle);
}

static int operate_on_patch(struct transfer *t, const struct acc_op *o, const struct shape *shape,
                            struct strides *s)
{
    const bool has_source = o->op != ARMCIX_OP_FETCH;
    void *local = has_source ? at(t->local, shape->first.local) : NULL;
    void *remote = at(t->remote, shape->first.remote);
    int *here = has_source ? s->local : NULL;
    const size_t bytes = shape->first.bytes;

    if (shape->form == CONTIGUOUS && t->blocking)
        return ARMCIX_AccOp(o->op, t->type, local, remote, bytes, o->old, t->proc);
    if (shape->form == CONTIGUOUS)
        return ARMCIX_NbAccOp(o->op, t->type, local, remote, bytes, o->old, t->proc, t->handle);
    if (t->blocking)
        return ARMCIX_AccOpS(o->op, t->type, local, here, remote, s->remote, s->count, s->levels,
                             o->old, t->proc);
    return ARMCIX_NbAccOpS(o->op, t->type, local, here, remote, s->remote, s->count, s->levels,
                           o->old, t->proc, t->handle);
}

/* operation may be NULL. */
static int issue_vector(struct transfer *t, const struct acc_op *operation,
                        const struct shape *shape)
{
    void **local = zeroed(2 * shape->segment_count, sizeof *local);
    void **remote = local + shape->segment_count;
    void **src = t->verb == GET ? remote : local;
    void **dst = t->verb == GET ? local : remote;
    armci_giov_t iov[MAX_DESCRIPTORS] = {{0}};

    for (size_t i = 0; i < shape->segment_count; i++) {
        local[i] = at(t->local, shape->segments[i].local);
        remote[i] = at(t->remote, shape->segments[i].remote);
    }
    for (int i = 0; i < shape->descriptors; i++) {
        iov[i] = (armci_giov_t){src, dst, shape->descriptor_bytes[i], shape->descriptor_length[i]};
        src += shape->descriptor_length[i];
        dst += shape->descriptor_length[i];
    }

    const int status = operation ? operate_on_descriptors(t, operation, iov, shape->descriptors)
                                 : issue_descriptors(t, iov, shape->descriptors);

    spoil(iov, sizeof iov);
    spoil(local, 2 * shape->segment_count * sizeof *local);
    free(local);
    return status;
}

void issue(const struct transfer *transfer, const struct shape *shape)
{
    struct transfer copy = *transfer;

    if (shape->form == VECTOR) {
        CHECK_EQ(issue_vector(&copy, NULL, shape), 0);
    } else {
        void *local = at(copy.local, shape->first.local);
        void *remote = at(copy.remote, shape->first.remote);
        struct strides strides = shape->strides;

        if (shape->form == STRIDED)
            CHECK_EQ(issue_strided(&copy, local, remote, &strides), 0);
        else if (copy.extended)
            CHECK_EQ(issue_extended(&copy, local, remote, shape->first.bytes), 0);
        else
            CHECK_EQ(issue_contiguous(&copy, local, remote, (int)shape->first.bytes), 0);
        spoil(&strides, sizeof strides);
    }
    spoil(&copy.scale, sizeof copy.scale);
}

void issue_operation(const struct transfer *transfer, struct acc_op operation,
                     const struct shape *shape)
{
    struct transfer copy = *transfer;
    struct strides strides = shape->strides;

    CHECK_EQ(shape->form == VECTOR ? issue_vector(&copy, &operation, shape)
                                   : operate_on_patch(&copy, &operation, shape, &strides),
             0);
    spoil(&strides, sizeof strides);
}
