/*
 * Joining through PMIx, with all-gathers made of its put, fence and get. A rank talks only to its
 * host's PMIx server, and all enter each fence. What crosses between hosts is what leaders put.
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

#define NOBODY (-1)

/* One put and fence. Its number goes before the bytes, and tells them from an older round's. */
struct round {
    uint64_t number;
    pmix_key_t key;
};

static uint64_t rounds_played;
static bool reuses_keys;

static struct round next_round(const char *purpose, size_t bytes)
{
    struct round round = {.number = rounds_played++};

    /* A slow rank may still be reading the last round. Values of one size are replaced in place. */
    if (reuses_keys)
        snprintf(round.key, sizeof round.key, "longarm.%s.%s.%zu", purpose,
                 round.number % 2 ? "odd" : "even", bytes);
    else
        snprintf(round.key, sizeof round.key, "longarm.%llu", (unsigned long long)round.number);
    return round;
}

/*
 * Some rank of each host must put for all to see, even if only the number: under Slurm 22.05 with
 * PMIx 4.2, a fence with nothing to send waits for no other host.
 */
static void put(const struct round *round, pmix_scope_t scope, const void *mine, size_t bytes)
{
    const size_t size = sizeof round->number + bytes;
    char *data = larm_malloc(size);
    pmix_value_t value = {.type = PMIX_BYTE_OBJECT, .data.bo = {data, size}};

    memcpy(data, &round->number, sizeof round->number);
    if (bytes > 0)
        memcpy(data + sizeof round->number, mine, bytes);
    larm_pmix_check("PMIx_Put", PMIx_Put(scope, round->key, &value));
    free(data);
    larm_pmix_check("PMIx_Commit", PMIx_Commit());
}

/* What the rank has put in this round, for the caller to free; or NULL. */
static void *fetch(const struct round *round, int rank, size_t *bytes)
{
    pmix_value_t *value;
    const pmix_status_t status =
        larm_pmix_get((pmix_rank_t)rank, round->key, PMIX_BYTE_OBJECT, &value);

    if (status == PMIX_ERR_NOT_FOUND)
        return NULL;
    larm_pmix_check("PMIx_Get", status);
    const pmix_byte_object_t data = value->data.bo;

    free(value);
    if (data.size < sizeof round->number ||
        memcmp(data.bytes, &round->number, sizeof round->number) != 0) {
        free(data.bytes);
        return NULL;
    }
    *bytes = data.size - sizeof round->number;
    return memmove(data.bytes, data.bytes + sizeof round->number, *bytes);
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

static _Noreturn void report_misfit(int rank, size_t bytes)
{
    larm_fatal("PMIx_Get",
               "rank %d sent %zu bytes that do not fit; check that all ranks run the same Longarm",
               rank, bytes);
}

/* False if the rank has put nothing in this round. */
static bool fetch_into(const struct round *round, int rank, void *record, size_t bytes)
{
    size_t sent;
    void *data = fetch(round, rank, &sent);

    if (!data)
        return false;
    if (sent != bytes)
        report_misfit(rank, sent);
    if (bytes > 0)
        memcpy(record, data, bytes);
    free(data);
    return true;
}

/* Fetches the other listed ranks' bytes. Returns the first rank whose are missing, or NOBODY. */
static int collect(const struct round *round, const struct larm_rank_list *list, char *all,
                   size_t bytes)
{
    for (int i = 0; i < list->count; i++)
        if (i != list->place &&
            !fetch_into(round, list->ranks[i], bytes > 0 ? all + (size_t)i * bytes : NULL, bytes))
            return list->ranks[i];
    return NOBODY;
}

/* list is empty if the caller only enters the fence. */
static void gather(const char *purpose, const struct larm_rank_list *list, pmix_scope_t scope,
                   const void *mine, char *all, size_t bytes)
{
    const struct round round = next_round(purpose, bytes);

    if (list->count > 0)
        put(&round, scope, mine, bytes);
    larm_pmix_fence();
    if (list->count > 0 && bytes > 0)
        memcpy(all + (size_t)list->place * bytes, mine, bytes);
    const int missing = collect(&round, list, all, bytes);

    if (missing != NOBODY)
        report_lost(missing);
}

/* ---- Whether keys can be reused ---- */

static bool trial_values_arrive(const struct larm_rank_list *host,
                                const struct larm_rank_list *leaders)
{
    struct round round = next_round("trial", 0);

    snprintf(round.key, sizeof round.key, "longarm.trial");
    put(&round, leaders->count > 0 ? PMIX_GLOBAL : PMIX_LOCAL, NULL, 0);
    larm_pmix_fence();
    return leaders->count == 0 || (collect(&round, leaders, NULL, 0) == NOBODY &&
                                   collect(&round, host, NULL, 0) == NOBODY);
}

/* Returns what the first rank of the caller's host has to say, which is always a leader. */
static bool hear_from_host(const struct larm_rank_list *host, const struct larm_rank_list *leaders,
                           bool verdict)
{
    const struct round round = next_round("verdict", sizeof verdict);

    if (leaders->count > 0)
        put(&round, PMIX_GLOBAL, &verdict, sizeof verdict);
    larm_pmix_fence();
    if (host->place != 0 && !fetch_into(&round, host->ranks[0], &verdict, sizeof verdict))
        report_lost(host->ranks[0]);
    return verdict;
}

/* All ranks get the same answer. */
static bool values_can_be_replaced(const struct larm_rank_list *host,
                                   const struct larm_rank_list *leaders)
{
    char *verdicts = larm_malloc((size_t)leaders->count);
    const bool first_arrived = trial_values_arrive(host, leaders);

    /* Everyone has seen the first value before it is replaced. */
    gather("leaders", leaders, PMIX_GLOBAL, NULL, NULL, 0);
    const char verdict = (char)(trial_values_arrive(host, leaders) && first_arrived);

    gather("leaders", leaders, PMIX_GLOBAL, &verdict, verdicts, sizeof verdict);
    const bool all_agree = !memchr(verdicts, 0, (size_t)leaders->count);

    free(verdicts);
    return hear_from_host(host, leaders, all_agree);
}

/* ---- The launcher ---- */

static int compare_ranks(const void *a, const void *b)
{
    return *(const int *)a - *(const int *)b;
}

static struct larm_rank_list find_host(void)
{
    const struct larm_place world = larm_pmix_world();
    pmix_value_t *peers;

    larm_pmix_check("PMIx_Get",
                    larm_pmix_get(PMIX_RANK_WILDCARD, PMIX_LOCAL_PEERS, PMIX_STRING, &peers));
    const char *text = peers->data.string;
    struct larm_rank_list host = {.ranks = larm_calloc(strlen(text) / 2 + 1, sizeof *host.ranks)};
    bool has_caller = false;

    for (char *end; *text; text = end + (*end == ',')) {
        const long rank = strtol(text, &end, 10);

        if (end == text || rank < 0 || rank >= world.size)
            break;
        host.ranks[host.count++] = (int)rank;
        host.place += rank < world.rank;
        has_caller |= rank == world.rank;
    }
    if (*text || !has_caller)
        larm_fatal("PMIx_Get",
                   "the launcher lists this host's ranks as \"%.200s\"; check its installation",
                   peers->data.string);
    qsort(host.ranks, (size_t)host.count, sizeof *host.ranks, compare_ranks);
    free(peers->data.string);
    free(peers);
    return host;
}

static void exchange_on_host(const struct larm_rank_list *host, const void *mine, void *all,
                             size_t bytes)
{
    gather("host", host, host->place == 0 ? PMIX_GLOBAL : PMIX_LOCAL, mine, all, bytes);
}

static void put_members(const struct round *round, const struct larm_rank_list *node)
{
    int *offsets = larm_calloc((size_t)node->count, sizeof *offsets);

    for (int i = 0; i < node->count; i++)
        offsets[i] = node->ranks[i] - node->ranks[0];
    put(round, PMIX_GLOBAL, offsets, (size_t)node->count * sizeof *offsets);
    free(offsets);
}

static void fetch_members(const struct round *round, int leader, int *leader_of)
{
    const int ranks_left = larm_pmix_world().size - leader;
    size_t bytes;
    int *offsets = fetch(round, leader, &bytes);

    if (!offsets)
        report_lost(leader);
    for (size_t i = 0; i < bytes / sizeof *offsets; i++) {
        if (offsets[i] < 0 || offsets[i] >= ranks_left)
            report_misfit(leader, bytes);
        leader_of[leader + offsets[i]] = leader;
    }
    free(offsets);
}

/* The lowest rank that no leader has yet listed is the next leader. */
static void find_leaders(const struct larm_rank_list *node, int *leader_of)
{
    const struct larm_place world = larm_pmix_world();
    const struct round round = next_round("members", 0);

    if (leader_of)
        put_members(&round, node);
    larm_pmix_fence();
    if (!leader_of)
        return;
    for (int rank = 0; rank < world.size; rank++)
        leader_of[rank] = NOBODY;
    for (int i = 0; i < node->count; i++)
        leader_of[node->ranks[i]] = world.rank;
    for (int rank = 0; rank < world.size; rank++)
        if (leader_of[rank] == NOBODY)
            fetch_members(&round, rank, leader_of);
}

static void try_reusing_keys(const struct larm_rank_list *host,
                             const struct larm_rank_list *leaders)
{
    static uint64_t starts;

    /* Most programs start only once, and need not pay for the trial. */
    if (++starts != 2)
        return;
    reuses_keys = values_can_be_replaced(host, leaders);
    larm_debug("PMIx %s values", reuses_keys ? "replaces" : "cannot replace");
}

static void exchange_among_leaders(const struct larm_rank_list *leaders, const void *mine,
                                   void *all, size_t bytes)
{
    gather("leaders", leaders, PMIX_GLOBAL, mine, all, bytes);
}

const struct larm_launcher *larm_pmix_launcher(void)
{
    static const struct larm_launcher launcher = {.name = "PMIx",
                                                  .join = larm_pmix_join,
                                                  .leave = larm_pmix_leave,
                                                  .find_host = find_host,
                                                  .exchange_on_host = exchange_on_host,
                                                  .find_leaders = find_leaders,
                                                  .prepare = try_reusing_keys,
                                                  .exchange_among_leaders = exchange_among_leaders};

    return getenv("PMIX_NAMESPACE") || getenv("PMIX_RANK") ? &launcher : NULL;
}
