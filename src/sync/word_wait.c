#include "sync/word_wait.h"

#include <inttypes.h>
#include <stdio.h>

#include "node/view.h"

/* Puts and accumulates wake nobody, so a sleeper looks for itself this often. */
#define LONGEST_NAP LARM_MILLISECOND

struct word_wait {
    const struct larm_condition *condition;
    int64_t found;
    char what[112];
};

/* Sequentially consistent: against an updater's look for sleepers, and to see its earlier puts. */
static bool is_met(struct word_wait *state)
{
    const struct larm_condition *c = state->condition;
    const int64_t found = larm_word_signed(larm_word_load(c->word, c->width), c->width);
    const bool outcomes[LARM_COMPARISON_COUNT] = {(found == c->value), (found != c->value),
                                                  (found < c->value),  (found <= c->value),
                                                  (found > c->value),  (found >= c->value)};

    state->found = found;
    return outcomes[c->comparison];
}

/* For the stall report. */
static void describe(struct word_wait *state)
{
    static const char *const signs[LARM_COMPARISON_COUNT] = {"==", "!=", "<", "<=", ">", ">="};
    const struct larm_condition *c = state->condition;

    snprintf(state->what, sizeof state->what,
             "its word to be %s %" PRId64 " [at %p, now %" PRId64 "]", signs[c->comparison],
             c->value, c->word, state->found);
}

static void sleep_until_met(const struct larm_node *node, struct larm_wait *wait,
                            struct word_wait *state)
{
    _Atomic uint32_t *sleepers =
        larm_word_sleepers(larm_neighbour(node, node->topology->rank), state->condition->word);

    /* Sequentially consistent: an updater sees the count, or we see its update. */
    atomic_fetch_add(sleepers, 1);
    while (!is_met(state)) {
        if (larm_wait_spin(wait))
            continue;
        describe(state);

        const uint64_t nap = larm_min(larm_wait_nap(wait), LONGEST_NAP);
        const uint32_t token = larm_eventcount_prepare(wait->event);

        if (is_met(state))
            break;
        node->waiting->clock->sleep(wait->event, token, nap);
    }
    atomic_fetch_sub(sleepers, 1);
}

/* While it only spins, it leaves the count of sleepers in the updaters' caches. */
static LARM_NOINLINE void await(const struct larm_access *access, struct word_wait *state)
{
    struct larm_wait wait = larm_wait_for(access->node->waiting, state->what, LARM_NO_PEER);

    /* The update may be the answer to a request that is still held back. */
    if (!larm_remote_is_idle(&access->remote))
        larm_remote_poll(&access->remote);
    wait.event = &larm_own_inbox(access->node)->event;
    while (!is_met(state)) {
        if (!larm_wait_spin(&wait)) {
            sleep_until_met(access->node, &wait, state);
            break;
        }
    }
    larm_wait_end(&wait);
}

int64_t larm_word_await(const struct larm_access *access, const struct larm_condition *condition)
{
    struct word_wait state;

    state.condition = condition;
    if (!is_met(&state))
        await(access, &state);
    /* The puts that it follows may hold the address of a new block. */
    larm_view_refresh(access->node->segment);
    return state.found;
}
