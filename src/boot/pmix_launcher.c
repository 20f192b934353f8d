/*
 * Joining through PMIx, with an all-gather made of its put, fence and get.
 *
 * PMIx forgets no key, and sends every key that a rank has ever put with each fence. So a program
 * that starts the library again and again should reuse its keys. But only some of PMIx's stores let
 * a value be replaced: with others, a rank goes on getting the one that it saw first.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/system.h"
#include "boot/await.h"
#include "boot/launcher.h"
#include "boot/pmix_calls.h"

/* More than one start and stop take, so that most programs never pay for the trial. */
#define ROUNDS_BEFORE_TRIAL 8
#define NOBODY (-1)

/* One put and fence. Its number goes before the bytes, and tells them from an older round's. */
struct round {
    uint64_t number;
    pmix_key_t key;
    size_t bytes;
    pmix_status_t status;
};

static uint64_t rounds_played;
static bool reuses_keys;

static struct round next_round(size_t bytes)
{
    struct round round = {.number = rounds_played++, .bytes = bytes};

    /* A slow rank may still be reading the last round. Values of one size are replaced in place. */
    if (reuses_keys)
        snprintf(round.key, sizeof round.key, "longarm.%s.%zu", round.number % 2 ? "odd" : "even",
                 bytes);
    else
        snprintf(round.key, sizeof round.key, "longarm.%llu", (unsigned long long)round.number);
    return round;
}

/* Never puts nothing: under Slurm 22.05 with PMIx 4.2, such a fence waits for no other node. */
static void play(struct round *round, const void *mine)
{
    const size_t size = sizeof round->number + round->bytes;
    char *data = larm_malloc(size);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {data, size}};

    memcpy(data, &round->number, sizeof round->number);
    if (mine)
        memcpy(data + sizeof round->number, mine, round->bytes);
    larm_pmix_check("PMIx_Put", PMIx_Put(PMIX_GLOBAL, round->key, &value));
    free(data);
    larm_pmix_check("PMIx_Commit", PMIx_Commit());
    round->status = larm_pmix_fence();
}

/* False if the rank has put nothing in this round. */
static bool fetch(const struct round *round, int rank, char *all)
{
    pmix_value_t *value;
    const pmix_status_t status =
        larm_pmix_get((pmix_rank_t)rank, round->key, PMIX_BYTE_OBJECT, &value);

    if (status == PMIX_ERR_NOT_FOUND)
        return false;
    larm_pmix_check("PMIx_Get", status);
    const pmix_byte_object_t data = value->data.bo;

    if (data.size != sizeof round->number + round->bytes)
        larm_fatal("PMIx_Get",
                   "rank %d sent %zu bytes instead of %zu; check that all ranks run the same "
                   "Longarm",
                   rank, data.size, sizeof round->number + round->bytes);
    const bool is_current = memcmp(data.bytes, &round->number, sizeof round->number) == 0;

    if (all)
        memcpy(all + (size_t)rank * round->bytes, data.bytes + sizeof round->number, round->bytes);
    free(data.bytes);
    free(value);
    return is_current;
}

/* Fetches the other ranks' bytes. Returns the first rank whose are missing, or NOBODY. */
static int collect(const struct round *round, char *all)
{
    const struct larm_place world = larm_pmix_world();

    for (int rank = 0; rank < world.size; rank++)
        if (rank != world.rank && !fetch(round, rank, all))
            return rank;
    return NOBODY;
}

static _Noreturn void report_lost(int rank)
{
    pmix_value_t *host;

    /* That rank may only have followed another, which the watch can tell. */
    larm_boot_keep_watch();
    const bool known =
        larm_pmix_get((pmix_rank_t)rank, PMIX_HOSTNAME, PMIX_STRING, &host) == PMIX_SUCCESS;

    larm_fatal("PMIx_Fence",
               "lost rank %d on %.64s, whose data did not arrive; see why it ended, or else check "
               "that either all ranks or none start MPI before ARMCI",
               rank, known ? host->data.string : "an unknown host");
}

/*
 * A fence fails if a rank ends in it, and PMIx does not say which. If that rank's data has come,
 * the round has served its purpose, and the next wait finds out who is gone.
 */
static void gather(const void *mine, char *all, size_t bytes)
{
    struct round round = next_round(bytes);

    play(&round, mine);
    if (bytes > 0)
        memmove(all + (size_t)larm_pmix_world().rank * bytes, mine, bytes);
    const int missing = bytes > 0 || round.status != PMIX_SUCCESS ? collect(&round, all) : NOBODY;

    if (missing != NOBODY)
        report_lost(missing);
}

static bool trial_value_arrives(void)
{
    struct round round = next_round(0);

    snprintf(round.key, sizeof round.key, "longarm.trial");
    play(&round, NULL);
    return collect(&round, NULL) == NOBODY;
}

/* All ranks get the same answer. */
static bool values_can_be_replaced(void)
{
    const size_t size = (size_t)larm_pmix_world().size;
    char *verdicts = larm_malloc(size);
    const bool first_arrived = trial_value_arrives();

    /* Everyone has seen the first value before it is replaced. */
    gather(NULL, NULL, 0);
    const char verdict = (char)(trial_value_arrives() && first_arrived);

    gather(&verdict, verdicts, sizeof verdict);
    const bool all_agree = !memchr(verdicts, 0, size);

    free(verdicts);
    return all_agree;
}

static void exchange(const void *mine, void *all, size_t bytes)
{
    if (rounds_played == ROUNDS_BEFORE_TRIAL) {
        reuses_keys = values_can_be_replaced();
        larm_debug("PMIx %s values", reuses_keys ? "replaces" : "cannot replace");
    }
    gather(mine, all, bytes);
}

const struct larm_launcher *larm_pmix_launcher(void)
{
    static const struct larm_launcher launcher = {"PMIx", larm_pmix_join, larm_pmix_leave,
                                                  exchange};

    return getenv("PMIX_NAMESPACE") || getenv("PMIX_RANK") ? &launcher : NULL;
}
