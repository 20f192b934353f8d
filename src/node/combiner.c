/*
 * Whoever has a combiner's turn is the only one to send through it. Waiters push themselves on a
 * stack, which the next to have the turn takes whole.
 */
#include "node/combiner.h"

/* The low half of a combiner's word. From FIRST_WAITER on it is the top waiter's local rank. */
enum { IDLE, OPENING, NO_WAITER, FIRST_WAITER };
/* The high half counts the times that it has been opened, each for one far word. */
#define NEXT_OPENING (UINT64_C(1) << 32)

enum addend_state { UNUSED, WAITING, HAS_TURN, ANSWERED };

static uint32_t top_of(uint64_t word)
{
    return (uint32_t)word;
}

static uint64_t with_top(uint64_t word, uint32_t top)
{
    return word - top_of(word) + top;
}

static struct larm_addend *addend_at(const struct larm_node *node, uint32_t place)
{
    return &node->segment->neighbours[place - FIRST_WAITER].addend;
}

/* Relaxed, as are all but a combiner's word and an addend's state, which publish the rest. */
static uint32_t place_below(const struct larm_addend *addend)
{
    return atomic_load_explicit(&addend->below, memory_order_relaxed);
}

static uint64_t value_of(const struct larm_addend *addend)
{
    return atomic_load_explicit(&addend->value, memory_order_relaxed);
}

static uint64_t owner_and_width(const struct larm_far_add *add)
{
    return (uint64_t)add->target << 8 | add->width;
}

static bool try_open(struct larm_combiner *combiner, const struct larm_far_add *add)
{
    uint64_t word = atomic_load_explicit(&combiner->word, memory_order_relaxed);

    /* Acquire: whoever joined the last opening has read its address before we replace that. */
    if (top_of(word) != IDLE || !atomic_compare_exchange_strong(
                                    &combiner->word, &word, with_top(word + NEXT_OPENING, OPENING)))
        return false;
    atomic_store_explicit(&combiner->address, (uintptr_t)add->word, memory_order_relaxed);
    atomic_store_explicit(&combiner->owner_and_width, owner_and_width(add), memory_order_relaxed);
    /* Release: whoever joins must see which word it is for. */
    atomic_store_explicit(&combiner->word, with_top(word + NEXT_OPENING, NO_WAITER),
                          memory_order_release);
    return true;
}

static bool is_open_for(const struct larm_combiner *combiner, uint64_t word,
                        const struct larm_far_add *add)
{
    return top_of(word) >= NO_WAITER &&
           atomic_load_explicit(&combiner->address, memory_order_relaxed) == (uintptr_t)add->word &&
           atomic_load_explicit(&combiner->owner_and_width, memory_order_relaxed) ==
               owner_and_width(add);
}

/* False if it is not open for that word, or another of the rank's threads is waiting already. */
static bool try_join(const struct larm_node *node, struct larm_combiner *combiner,
                     const struct larm_far_add *add)
{
    const uint32_t place = FIRST_WAITER + (uint32_t)node->topology->local_rank;
    struct larm_addend *own = addend_at(node, place);
    uint32_t unused = UNUSED;

    if (!atomic_compare_exchange_strong(&own->state, &unused, WAITING))
        return false;
    atomic_store_explicit(&own->value, add->increment, memory_order_relaxed);
    atomic_store_explicit(&own->has_link, add->has_link, memory_order_relaxed);
    /* The sender must see the addend, and the caller's earlier writes. */
    for (uint64_t word = atomic_load(&combiner->word); is_open_for(combiner, word, add);) {
        atomic_store_explicit(&own->below, top_of(word), memory_order_relaxed);
        if (atomic_compare_exchange_weak(&combiner->word, &word, with_top(word, place)))
            return true;
    }
    atomic_store(&own->state, UNUSED);
    return false;
}

static struct larm_addend *choose_sender(const struct larm_node *node, uint32_t top)
{
    for (uint32_t place = top; place != NO_WAITER; place = place_below(addend_at(node, place)))
        if (atomic_load_explicit(&addend_at(node, place)->has_link, memory_order_relaxed))
            return addend_at(node, place);
    return addend_at(node, top);
}

/* Sequentially consistent throughout, for the signal, which also wakes those just answered. */
static void end_turn(const struct larm_node *node, struct larm_combiner *combiner)
{
    uint64_t word = with_top(atomic_load(&combiner->word), NO_WAITER);

    if (!atomic_compare_exchange_strong(&combiner->word, &word, with_top(word, IDLE)))
        atomic_store(&choose_sender(node, top_of(word))->state, HAS_TURN);
    larm_eventcount_signal(&combiner->event);
}

/* Answers every waiter, the caller among them. */
static void send_for_all(const struct larm_node *node, struct larm_combiner *combiner,
                         const struct larm_far_add *add)
{
    const uint64_t emptied = with_top(atomic_load(&combiner->word), NO_WAITER);
    const uint32_t top = top_of(atomic_exchange(&combiner->word, emptied));
    uint64_t total = 0;

    for (uint32_t place = top; place != NO_WAITER; place = place_below(addend_at(node, place)))
        total += value_of(addend_at(node, place));

    uint64_t old = add->send(add, total);

    for (uint32_t place = top; place != NO_WAITER;) {
        struct larm_addend *addend = addend_at(node, place);
        const uint64_t increment = value_of(addend);

        /* Once answered it may join again. */
        place = place_below(addend);
        atomic_store_explicit(&addend->value, old, memory_order_relaxed);
        /* The waiter must see its value, and this is sequentially consistent for the signal. */
        atomic_store(&addend->state, ANSWERED);
        old += increment;
    }
    end_turn(node, combiner);
}

static bool has_news(void *addend)
{
    return atomic_load(&((struct larm_addend *)addend)->state) != WAITING;
}

static uint64_t await_answer(const struct larm_node *node, struct larm_combiner *combiner,
                             const struct larm_far_add *add)
{
    struct larm_addend *own = &larm_neighbour(node, node->topology->rank)->addend;
    struct larm_wait wait =
        larm_wait_for(node->waiting, "an atomic operation that a neighbour sends", add->target);

    wait.one_sided = true;
    larm_wait_until(&wait, &combiner->event, has_news, own);
    if (atomic_load(&own->state) == HAS_TURN)
        send_for_all(node, combiner, add);

    const uint64_t old = value_of(own);

    /* The rank's next thread to use it must find that we have read the value. */
    atomic_store(&own->state, UNUSED);
    return old;
}

uint64_t larm_combine(const struct larm_node *node, const struct larm_far_add *add)
{
    /* Only the offset in a page, so that a simulated run repeats wherever its heap lies. */
    const uint64_t hash = larm_mix(owner_and_width(add), (uintptr_t)add->word % LARM_PAGE);
    struct larm_combiner *combiner = &node->segment->state->combiners[hash % LARM_COMBINERS];

    if (try_open(combiner, add)) {
        const uint64_t old = add->send(add, add->increment);

        end_turn(node, combiner);
        return old;
    }
    return try_join(node, combiner, add) ? await_answer(node, combiner, add)
                                         : add->send(add, add->increment);
}
