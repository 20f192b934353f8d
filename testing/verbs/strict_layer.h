/* What the files of the strict layer share. */
#ifndef TESTING_VERBS_STRICT_LAYER_H
#define TESTING_VERBS_STRICT_LAYER_H

#include <limits.h>

#include "strict.h"

#define STRICT_UNSET INT_MAX

struct strict_profile {
    int srq, inline_bytes, sge, pairs, depth, message, mtu, reads, fork, slow, drop, repeat,
        reverse, routes, links, faster, arp, lean, paging;
};
extern struct strict_profile strict_profile;

/* libibverbs' own version of a function that this layer replaces. */
#define REAL(function) ((__typeof__(&(function)))strict_real(#function))
void (*strict_real(const char *name))(void);

/* Counts a call. True, with errno set, if it is to fail. */
bool strict_fails(const char *call);
/* Counts an object unless it is NULL, and returns it. */
void *strict_made(void *object);
/* Counts one less unless error is set, and returns error. */
int strict_destroyed(int error);

void strict_require(bool condition, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Replaces the calls that go through the context's table. */
void strict_watch_queues(struct ibv_context *context);

void strict_offer_paging(struct ibv_context *context);
struct strict_pages;
/* Gives a request real keys for the whole address space's, until its number is paged out. */
void strict_page_in(struct strict_pages **list, struct ibv_pd *pd, struct ibv_send_wr *request,
                    uint64_t number);
void strict_page_out(struct strict_pages **list, uint64_t last);

/* calloc that never fails, with room for one more. */
void *strict_allocate(size_t count, size_t size);

typedef int strict_post_send(struct ibv_qp *, struct ibv_send_wr *, struct ibv_send_wr **);
/* Posts a chain through post, now or later, in another order. It takes twice the queue's depth. */
void strict_post_reversed(strict_post_send *post, struct ibv_qp *queue_pair,
                          const struct ibv_send_wr *first);
/* Forgets what a queue pair that is being stopped has yet to post. */
void strict_drop_held(const struct ibv_qp *queue_pair);

#endif
