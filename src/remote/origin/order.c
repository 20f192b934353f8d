/*
 * A request waits only if it could overtake an outstanding operation that it must follow. It must
 * follow those on the same bytes, and a signal must follow more, since another rank acts on it.
 *
 * The server takes requests in order. But its writes happen some time after their message has come,
 * and it reads a get's data only when the link has room, so both can be overtaken on any transport.
 */
#include "remote/origin/order.h"

#include "base/assert.h"

#define BIT(effect) (1U << (effect))
#define WRITES (BIT(LARM_RDMA_WRITE) | BIT(LARM_SERVER_WRITE))
#define READS (BIT(LARM_RDMA_READ) | BIT(LARM_SERVER_READ))
#define BY_SERVER (BIT(LARM_SERVER_WRITE) | BIT(LARM_SERVER_READ))

/* A program can poll no more than this at once. Global Arrays signals with such puts. */
#define LARGEST_SIGNAL sizeof(uint64_t)
/* Bounds a search, while answers come in time. */
#define MOST_UNASKED_FOOTPRINTS 64

/* Outlives its request, until an answer proves the write with that number. */
struct unproved_write {
    struct larm_footprint footprint;
    uint64_t number;
};

static unsigned rdma_overtaken_by(const struct larm_net_traits *traits,
                                  enum larm_net_operation later)
{
    return (traits->follows[later][LARM_NET_WRITE] ? 0 : BIT(LARM_RDMA_WRITE)) |
           (traits->follows[later][LARM_NET_READ] ? 0 : BIT(LARM_RDMA_READ));
}

static enum larm_write_proof proof_for(const struct larm_net_traits *traits)
{
    if (traits->rkey_bits == 0)
        return LARM_PROOF_NONE;
    if (traits->completion == LARM_NET_DELIVERED)
        return LARM_PROOF_COMPLETION;
    if (traits->follows[LARM_NET_MESSAGE][LARM_NET_WRITE])
        return LARM_PROOF_LATER_ANSWER;
    return traits->completion == LARM_NET_RECEIVED ? LARM_PROOF_FENCED_ANSWER : LARM_PROOF_NONE;
}

static bool fences_await_completions(const struct larm_order_rules *rules)
{
    return rules->proof == LARM_PROOF_FENCED_ANSWER || rules->proof == LARM_PROOF_COMPLETION;
}

struct larm_order_rules larm_order_rules_for(const struct larm_net_traits *traits)
{
    struct larm_order_rules rules = {.ended_by_answer = BIT(LARM_SERVER_WRITE),
                                     .proof = proof_for(traits)};

    rules.overtakes[LARM_SERVER_WRITE] = BIT(LARM_SERVER_READ);
    if (traits->rkey_bits > 0) {
        rules.overtakes[LARM_RDMA_WRITE] = rdma_overtaken_by(traits, LARM_NET_WRITE) | BY_SERVER;
        rules.overtakes[LARM_RDMA_READ] = rdma_overtaken_by(traits, LARM_NET_READ) | BY_SERVER;
        rules.overtakes[LARM_SERVER_WRITE] |= rdma_overtaken_by(traits, LARM_NET_MESSAGE);
        rules.overtakes[LARM_SERVER_READ] = rdma_overtaken_by(traits, LARM_NET_MESSAGE);
    }
    if (traits->completion == LARM_NET_SENT)
        rules.ended_by_answer |= BIT(LARM_RDMA_WRITE);
    rules.fences_by_read = traits->costs.fences_by_read && traits->completion == LARM_NET_RECEIVED;
    for (size_t effect = 0; effect < LARM_EFFECTS; effect++)
        rules.tracked |= rules.overtakes[effect];
    if (fences_await_completions(&rules))
        rules.tracked |= BIT(LARM_RDMA_WRITE);
    return rules;
}

void larm_order_init(struct larm_order *order, const struct larm_order_rules *rules,
                     struct larm_pool *pool)
{
    *order = (struct larm_order){.rules = rules, .pool = pool};
    for (size_t effect = 0; effect < LARM_EFFECTS; effect++)
        larm_list_init(&order->outstanding[effect].footprints);
}

static enum larm_effect effect_of(const struct larm_request *request, enum larm_route route)
{
    if (route == LARM_BY_SERVER)
        return request->reads ? LARM_SERVER_READ : LARM_SERVER_WRITE;
    return request->reads ? LARM_RDMA_READ : LARM_RDMA_WRITE;
}

/* The effects that it must follow, whatever bytes they touch. */
static unsigned signalled_by(const struct larm_request *request)
{
    switch (request->head.kind) {
    case LARM_REQUEST_FLAG:
    case LARM_REQUEST_NOTIFICATION:
    case LARM_REQUEST_UNLOCK:
        return WRITES | READS;
    case LARM_REQUEST_PACKET:
        /* One that counts as a write is a completion identifier. */
        return request->writes ? WRITES | READS : 0;
    case LARM_REQUEST_WORD_LIST:
        return WRITES;
    default:
        return request->writes && request->total <= LARGEST_SIGNAL ? WRITES : 0;
    }
}

static struct larm_footprint *footprint_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct larm_footprint, entry);
}

static struct unproved_write *unproved_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct unproved_write, footprint.entry);
}

static bool may_overlap(const struct larm_footprint *a, const struct larm_footprint *b)
{
    if (!larm_spans_overlap(a->span, b->span))
        return false;
    if (a->pitch == 0 || a->pitch != b->pitch)
        return true;
    const struct larm_footprint *low = a->span.start < b->span.start ? a : b;
    const struct larm_footprint *high = low == a ? b : a;
    const size_t column = (high->span.start - low->span.start) % a->pitch;

    return column < low->width || column + high->width > a->pitch;
}

/* The newest footprint that overlaps the given one, or with `any` the newest of all; or NULL. */
static struct larm_list *find_newest(const struct larm_outstanding *outstanding,
                                     const struct larm_footprint *footprint, bool any)
{
    const struct larm_list *head = &outstanding->footprints;

    if (!any && !larm_spans_overlap(footprint->span, outstanding->hull))
        return NULL;
    for (struct larm_list *item = head->previous; item != head; item = item->previous)
        if (any || may_overlap(footprint, footprint_at(item)))
            return item;
    return NULL;
}

static bool has_unproved_rdma(const struct larm_order *order)
{
    return fences_await_completions(order->rules) &&
           !larm_list_empty(&order->outstanding[LARM_RDMA_WRITE].footprints);
}

static bool read_could_overtake_writes(const struct larm_order *order)
{
    return order->rules->overtakes[LARM_RDMA_READ] & BIT(LARM_RDMA_WRITE) &&
           !larm_list_empty(&order->outstanding[LARM_RDMA_WRITE].footprints);
}

enum larm_clearance larm_order_check(const struct larm_order *order,
                                     const struct larm_request *request, enum larm_route route)
{
    if (route == LARM_MARKER)
        return LARM_CLEAR;
    if (route == LARM_FENCE && larm_order_fences_by_read(order) &&
        read_could_overtake_writes(order))
        return LARM_MUST_WAIT;
    /* Nothing orders two links, so a goodbye leaves no write unproved either. */
    if (route == LARM_FENCE || request->head.kind == LARM_REQUEST_BYE)
        return has_unproved_rdma(order) ? LARM_MUST_WAIT : LARM_CLEAR;

    enum larm_clearance clearance = LARM_CLEAR;

    for (unsigned left = order->rules->overtakes[effect_of(request, route)]; left != 0;
         left &= left - 1) {
        const int effect = __builtin_ctz(left);

        if (larm_list_empty(&order->outstanding[effect].footprints))
            continue;
        struct larm_list *item = find_newest(&order->outstanding[effect], &request->footprint,
                                             signalled_by(request) & BIT(effect));

        if (!item)
            continue;
        if (order->rules->ended_by_answer & BIT(effect) &&
            unproved_at(item)->number > order->writes_asked)
            return LARM_MUST_ASK;
        clearance = LARM_MUST_WAIT;
    }
    return clearance;
}

bool larm_order_clears_server_writes(const struct larm_order *order)
{
    for (unsigned left = order->rules->overtakes[LARM_SERVER_WRITE]; left != 0; left &= left - 1)
        if (!larm_list_empty(&order->outstanding[__builtin_ctz(left)].footprints))
            return false;
    return true;
}

bool larm_order_may_hold_rdma(const struct larm_order *order, const struct larm_request *request)
{
    const unsigned signalled = signalled_by(request);

    for (unsigned left = order->rules->overtakes[effect_of(request, LARM_BY_RDMA)]; left != 0;
         left &= left - 1) {
        const struct larm_span hull = order->outstanding[__builtin_ctz(left)].hull;

        if (signalled & BIT(__builtin_ctz(left))
                ? hull.bytes > 0
                : larm_spans_overlap(request->footprint.span, hull))
            return true;
    }
    return false;
}

static void add_footprint(struct larm_outstanding *outstanding, struct larm_footprint *footprint)
{
    larm_list_append(&outstanding->footprints, &footprint->entry);
    outstanding->hull = larm_spans_join(outstanding->hull, footprint->span);
}

static void remove_footprint(struct larm_outstanding *outstanding, struct larm_footprint *footprint)
{
    larm_list_remove(&footprint->entry);
    if (larm_list_empty(&outstanding->footprints))
        outstanding->hull = (struct larm_span){0};
}

/* Whether one footprint can stand for both, and claim no other bytes. */
static bool can_merge(const struct larm_footprint *a, const struct larm_footprint *b)
{
    if (a->pitch != 0 || b->pitch != 0)
        return a->pitch == b->pitch && a->width == b->width && a->span.start == b->span.start;
    return a->span.start <= b->span.start + b->span.bytes &&
           b->span.start <= a->span.start + a->span.bytes;
}

/* A run of writes to adjacent or equal bytes shares one footprint. */
static void add_unproved(struct larm_order *order, struct larm_outstanding *outstanding,
                         const struct larm_footprint *footprint)
{
    if (!larm_list_empty(&outstanding->footprints)) {
        struct unproved_write *last = unproved_at(outstanding->footprints.previous);

        if (last->number > order->writes_asked && can_merge(&last->footprint, footprint)) {
            last->footprint.span = larm_spans_join(last->footprint.span, footprint->span);
            last->number = order->writes_issued;
            outstanding->hull = larm_spans_join(outstanding->hull, footprint->span);
            return;
        }
    }
    struct unproved_write *write = larm_pool_take(order->pool, sizeof *write);

    *write = (struct unproved_write){*footprint, order->writes_issued};
    add_footprint(outstanding, &write->footprint);
    order->unasked_footprints++;
}

void larm_order_note_server_write(struct larm_order *order, const struct larm_footprint *footprint)
{
    order->last_server_write = ++order->writes_issued;
    if (order->rules->tracked & BIT(LARM_SERVER_WRITE) && footprint->span.bytes > 0)
        add_unproved(order, &order->outstanding[LARM_SERVER_WRITE], footprint);
}

void larm_order_note_issued(struct larm_order *order, struct larm_request *request)
{
    const struct larm_order_rules *rules = order->rules;
    const enum larm_effect effect = effect_of(request, request->route);

    LARM_ASSERT(effect != LARM_RDMA_WRITE || rules->proof != LARM_PROOF_NONE);
    if (effect == LARM_SERVER_WRITE) {
        if (request->writes)
            larm_order_note_server_write(order, &request->footprint);
        return;
    }
    if (effect == LARM_RDMA_WRITE) {
        order->writes_issued += rules->proof == LARM_PROOF_LATER_ANSWER;
        order->last_rdma_write.address = request->rdma_address;
        order->last_rdma_write.rkey = request->rkey;
    }
    if (!(rules->tracked & BIT(effect)) || request->footprint.span.bytes == 0)
        return;
    if (rules->ended_by_answer & BIT(effect))
        add_unproved(order, &order->outstanding[effect], &request->footprint);
    else if (larm_list_empty(&request->footprint.entry))
        add_footprint(&order->outstanding[effect], &request->footprint);
}

void larm_order_note_asked(struct larm_order *order, struct larm_request *request)
{
    request->writes_before = order->writes_asked = order->writes_issued;
    order->unasked_footprints = 0;
}

static void forget_writes(struct larm_order *order, uint64_t last_proved)
{
    for (unsigned left = order->rules->ended_by_answer; left != 0; left &= left - 1) {
        struct larm_outstanding *outstanding = &order->outstanding[__builtin_ctz(left)];

        LARM_LIST_FOREACH(item, &outstanding->footprints) {
            struct unproved_write *write = unproved_at(item);

            if (write->number > last_proved)
                break;
            remove_footprint(outstanding, &write->footprint);
            larm_pool_give(order->pool, write, sizeof *write);
        }
    }
}

/* A fence's read and the server's answers may overtake each other. */
static void note_proved(struct larm_order *order, const struct larm_request *proof)
{
    order->writes_done = larm_max(order->writes_done, proof->writes_before);
    forget_writes(order, order->writes_done);
}

void larm_order_note_transferred(struct larm_order *order, struct larm_request *request)
{
    if (request->writes && order->rules->proof == LARM_PROOF_FENCED_ANSWER)
        order->writes_issued++;
    if (request->head.kind == LARM_REQUEST_ACK)
        note_proved(order, request);
    remove_footprint(&order->outstanding[effect_of(request, LARM_BY_RDMA)], &request->footprint);
}

void larm_order_note_answered(struct larm_order *order, struct larm_request *request)
{
    note_proved(order, request);
    remove_footprint(&order->outstanding[LARM_SERVER_READ], &request->footprint);
}

void larm_order_destroy(struct larm_order *order)
{
    forget_writes(order, UINT64_MAX);
}

bool larm_order_wants_ack(const struct larm_order *order, bool after_detour)
{
    /* A detour's own footprint would send the next transfer the same way, and so on for ever. */
    return order->unasked_footprints >= MOST_UNASKED_FOOTPRINTS ||
           (after_detour && order->writes_asked == order->writes_done);
}

bool larm_order_is_settled(const struct larm_order *order)
{
    return order->writes_done == order->writes_issued && !has_unproved_rdma(order);
}
