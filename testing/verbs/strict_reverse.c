/*
 * Places RDMA in another order than it was posted in, as a device does under adaptive routing.
 *
 * A queue pair's writes are held back. They are released, latest first, by a read, which goes
 * before them all, by any other request, which goes after them, or when the first has waited long
 * enough. They go unsignalled, and an empty write then completes in the place of each that asked
 * to. So completions keep their order, and each still means that all before it has landed.
 */
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "strict_layer.h"

#define MOST_PIECES 8

struct held_request {
    struct held_request *earlier;
    struct held_request *later;
    struct ibv_send_wr request;
    struct ibv_sge pieces[MOST_PIECES];
    char inline_data[];
};

struct batch {
    struct batch *next;
    struct ibv_qp *queue_pair;
    strict_post_send *post;
    struct held_request *first;
    struct held_request *last;
    uint64_t due; /* in microseconds */
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t batch_begun = PTHREAD_COND_INITIALIZER;
static struct batch *batches; /* oldest first */

static uint64_t microseconds(void)
{
    struct timespec now;

    strict_require(clock_gettime(CLOCK_MONOTONIC, &now) == 0, "no clock");
    return (uint64_t)now.tv_sec * 1000000 + (uint64_t)now.tv_nsec / 1000;
}

/* Where the queue pair's batch is, or would be. The lock is held, here and below. */
static struct batch **place_of(const struct ibv_qp *queue_pair)
{
    struct batch **place = &batches;

    while (*place && (*place)->queue_pair != queue_pair)
        place = &(*place)->next;
    return place;
}

static void discard(struct batch **place)
{
    struct batch *const batch = *place;

    if (!batch)
        return;
    *place = batch->next;
    while (batch->first) {
        struct held_request *const held = batch->first;

        batch->first = held->later;
        free(held);
    }
    free(batch);
}

static void post_alone(strict_post_send *post, struct ibv_qp *queue_pair,
                       struct ibv_send_wr request)
{
    struct ibv_send_wr *rejected;

    request.next = NULL;
    strict_require(post(queue_pair, &request, &rejected) == 0, "a reordered request was refused");
}

static void release(struct batch **place)
{
    const struct batch *const batch = *place;

    if (!batch)
        return;
    for (const struct held_request *held = batch->last; held; held = held->earlier) {
        struct ibv_send_wr request = held->request;

        request.send_flags &= ~(unsigned)IBV_SEND_SIGNALED;
        post_alone(batch->post, batch->queue_pair, request);
    }
    for (const struct held_request *held = batch->first; held; held = held->later) {
        if (held->request.send_flags & IBV_SEND_SIGNALED)
            post_alone(batch->post, batch->queue_pair,
                       (struct ibv_send_wr){.wr_id = held->request.wr_id,
                                            .opcode = IBV_WR_RDMA_WRITE,
                                            .send_flags = IBV_SEND_SIGNALED});
    }
    discard(place);
}

static void *release_when_due(void *unused)
{
    for (;;) {
        pthread_mutex_lock(&lock);
        while (!batches)
            pthread_cond_wait(&batch_begun, &lock);

        const uint64_t now = microseconds();
        const uint64_t wait = batches->due > now ? batches->due - now : 0;

        if (wait == 0)
            release(&batches);
        pthread_mutex_unlock(&lock);
        usleep((useconds_t)wait);
    }
    return unused;
}

/* The program's signals are not for this thread. */
static void start_timer(void)
{
    pthread_t thread;
    sigset_t all;
    sigset_t before;

    sigfillset(&all);
    strict_require(pthread_sigmask(SIG_SETMASK, &all, &before) == 0 &&
                       pthread_create(&thread, NULL, release_when_due, NULL) == 0 &&
                       pthread_detach(thread) == 0 &&
                       pthread_sigmask(SIG_SETMASK, &before, NULL) == 0,
                   "cannot start a thread");
}

/* Inline data is the poster's again as soon as the call returns. */
static struct held_request *copy_of(const struct ibv_send_wr *request)
{
    const bool is_inline = request->send_flags & IBV_SEND_INLINE;
    size_t bytes = 0;

    strict_require(request->num_sge <= MOST_PIECES, "gather list too long for this layer");
    for (int i = 0; is_inline && i < request->num_sge; i++)
        bytes += request->sg_list[i].length;

    struct held_request *const held = strict_allocate(1, sizeof *held + bytes);
    char *data = held->inline_data;

    held->request = *request;
    held->request.sg_list = held->pieces;
    for (int i = 0; i < request->num_sge; i++) {
        held->pieces[i] = request->sg_list[i];
        if (is_inline) {
            /* NOLINTNEXTLINE(performance-no-int-to-ptr): verbs carries it as an integer. */
            memcpy(data, (const void *)(uintptr_t)held->pieces[i].addr, held->pieces[i].length);
            held->pieces[i].addr = (uintptr_t)data;
            data += held->pieces[i].length;
        }
    }
    return held;
}

static void hold(strict_post_send *post, struct ibv_qp *queue_pair,
                 const struct ibv_send_wr *request)
{
    struct batch **const place = place_of(queue_pair);
    struct held_request *const held = copy_of(request);

    if (*place) {
        held->earlier = (*place)->last;
        held->earlier->later = held;
    } else {
        *place = strict_allocate(1, sizeof **place);
        **place = (struct batch){.queue_pair = queue_pair,
                                 .post = post,
                                 .first = held,
                                 .due = microseconds() + (uint64_t)strict_profile.reverse};
        pthread_cond_signal(&batch_begun);
    }
    (*place)->last = held;
}

void strict_post_reversed(strict_post_send *post, struct ibv_qp *queue_pair,
                          const struct ibv_send_wr *first)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    bool reads = false;

    pthread_once(&once, start_timer);
    pthread_mutex_lock(&lock);
    for (const struct ibv_send_wr *request = first; request; request = request->next) {
        reads |= request->opcode == IBV_WR_RDMA_READ;
        if (request->opcode == IBV_WR_RDMA_READ || request->opcode == IBV_WR_RDMA_WRITE) {
            hold(post, queue_pair, request);
        } else {
            release(place_of(queue_pair));
            post_alone(post, queue_pair, *request);
        }
    }
    if (reads)
        release(place_of(queue_pair));
    pthread_mutex_unlock(&lock);
}

void strict_drop_held(const struct ibv_qp *queue_pair)
{
    pthread_mutex_lock(&lock);
    discard(place_of(queue_pair));
    pthread_mutex_unlock(&lock);
}
