/* What wakes a rank that sleeps until a word changes, and how soon. */
#include "sim/cluster.h"
#include "sim/declarations.h"
#include "sync/word_wait.h"
#include "tap.h"

/* The waiter is not its node's server, which requests wake anyway. */
enum { WAITER = 1, NEIGHBOUR = 0, FAR_RANK = 2, TRIALS = 8, OTHER_UPDATES = 200 };

#define ASLEEP_BY (20 * LARM_MILLISECOND)
#define AT_ONCE (100 * LARM_MICROSECOND)

enum means { ATOMIC, VECTOR, SIGNAL, PUT };

static struct {
    enum means means;
    int updater;
    uint64_t delay;
    int other_updates; /* of the next word, while the waiter sleeps */
    const struct sim_array *array;
    _Atomic uint64_t updated;
    uint64_t lateness;
    uint64_t wake_ups;
} trial;

static void add_one(struct sim_rank *rank, enum means means, int64_t *word)
{
    int64_t one = 1;
    const struct larm_word_update update = {LARM_FETCH_ADD, sizeof one, 1, 0};

    if (means == ATOMIC)
        sim_fetch_add(rank, WAITER, word, 1);
    else if (means == VECTOR)
        larm_access_words(&rank->access, (struct larm_argument){.call = "atomics", .name = "words"},
                          WAITER,
                          &(struct larm_word_list){update.op, update.width, 1, &(void *){word},
                                                   (char *)&one, NULL, NULL},
                          false, NULL);
    else if (means == SIGNAL)
        larm_access_flag(&rank->access, WAITER, word, update, false);
    else
        sim_move(rank, sim_transfer(LARM_PUT, WAITER, true, NULL), &one, word, sizeof one);
}

static void run_rank(struct sim_rank *rank)
{
    int64_t *word = (int64_t *)(void *)sim_block(trial.array, WAITER);

    if (rank->rank == WAITER) {
        larm_word_await(&rank->access, &(struct larm_condition){word, sizeof *word, LARM_EQUAL, 1});
        trial.lateness = sim_now() - trial.updated;
        trial.wake_ups = rank->process.wake_ups;
    } else if (rank->rank == trial.updater) {
        /* Makes the link. */
        add_one(rank, ATOMIC, word + 1);
        for (int i = 0; i < OTHER_UPDATES; i++) {
            sim_compute(trial.delay / OTHER_UPDATES);
            if (i < trial.other_updates)
                add_one(rank, ATOMIC, word + 1);
        }
        trial.updated = sim_now();
        add_one(rank, trial.means, word);
    }
    sim_barrier(rank);
}

static void run_trial(enum means means, int updater, uint64_t delay, int other_updates)
{
    sim_start(tap_seed(), sim_steady_threads);
    sim_set_time_limit(sim_now() + LARM_SECOND);
    sim_cluster_start(&(struct sim_machine){.nodes = 2,
                                            .ranks_per_node = 2,
                                            .servers_per_node = 1,
                                            .cores_per_node = 3,
                                            .most_links = SIZE_MAX,
                                            .heap_bytes = LARM_PAGE,
                                            .fabric = sim_steady_fabric(SIM_ADAPTIVE_ROUTING)});
    trial.means = means;
    trial.updater = updater;
    trial.delay = delay;
    trial.other_updates = other_updates;
    trial.array = sim_cluster_allocate(LARM_PAGE, true);
    sim_cluster_run(run_rank);
    sim_cluster_stop();
    sim_stop();
}

/* Over updates that fall in every part of a nap. */
static uint64_t worst_lateness(enum means means, int updater)
{
    uint64_t worst = 0;

    for (uint64_t i = 0; i < TRIALS; i++) {
        run_trial(means, updater, ASLEEP_BY + i * LARM_MILLISECOND / TRIALS, 0);
        worst = larm_max(worst, trial.lateness);
    }
    return worst;
}

static void atomics_and_signals_wake_a_sleeper_at_once(void)
{
    for (enum means means = ATOMIC; means < PUT; means++) {
        CHECK(worst_lateness(means, NEIGHBOUR) < AT_ONCE);
        CHECK(worst_lateness(means, FAR_RANK) < AT_ONCE);
    }
}

static void a_put_is_noticed_within_a_millisecond(void)
{
    const uint64_t worst = worst_lateness(PUT, FAR_RANK);

    /* The first shows that the rank does sleep. */
    CHECK(worst > AT_ONCE && worst < LARM_MILLISECOND + AT_ONCE);
}

static void atomics_on_the_next_word_wake_nobody(void)
{
    run_trial(ATOMIC, NEIGHBOUR, ASLEEP_BY, OTHER_UPDATES);
    CHECK(trial.wake_ups > 0 && trial.wake_ups < OTHER_UPDATES / 4);
}

int main(void)
{
    TAP_RUN(atomics_and_signals_wake_a_sleeper_at_once);
    TAP_RUN(a_put_is_noticed_within_a_millisecond);
    TAP_RUN(atomics_on_the_next_word_wake_nobody);
    return tap_done();
}
