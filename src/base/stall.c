/*
 * Taking the board acquires what the last speaker marked. All else is relaxed: a stale value can
 * only add a line, or leave a rank for the next report.
 */
#include "base/stall.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/system.h"

/* Of a post, and of a hold on the board, whose rank may have been stopped. */
#define LIFETIME LARM_SECOND

#define LOAD(object) atomic_load_explicit(object, memory_order_relaxed)
#define STORE(object, value) atomic_store_explicit(object, value, memory_order_relaxed)

struct ranks {
    int *numbers;
    size_t count;
};

struct phrase {
    char text[320];
};

static int compare_ranks(const void *a, const void *b)
{
    return (*(const int *)a > *(const int *)b) - (*(const int *)a < *(const int *)b);
}

static bool has(const struct ranks *ranks, int rank)
{
    return bsearch(&rank, ranks->numbers, ranks->count, sizeof rank, compare_ranks) != NULL;
}

/* Like " on ranks 0-5,8". It is empty if there are none. */
static struct phrase name_ranks(const char *before, struct ranks ranks)
{
    enum { ROOM_FOR_A_RUN = 32 };
    const int *numbers = ranks.numbers;
    struct phrase phrase = {""};

    if (ranks.count == 0)
        return phrase;
    qsort(ranks.numbers, ranks.count, sizeof *numbers, compare_ranks);
    snprintf(phrase.text, sizeof phrase.text, "%s rank%s ", before,
             numbers[0] == numbers[ranks.count - 1] ? "" : "s");
    for (size_t first = 0, last = 0; first < ranks.count; first = ++last) {
        char *end = phrase.text + strlen(phrase.text);

        if (end + 2 * ROOM_FOR_A_RUN > phrase.text + sizeof phrase.text) {
            snprintf(end, ROOM_FOR_A_RUN, " and more");
            break;
        }
        while (last + 1 < ranks.count && numbers[last + 1] - numbers[last] <= 1)
            last++;
        end += snprintf(end, ROOM_FOR_A_RUN, "%s%d", first == 0 ? "" : ",", numbers[first]);
        if (numbers[last] != numbers[first])
            snprintf(end, ROOM_FOR_A_RUN, "-%d", numbers[last]);
    }
    return phrase;
}

static void warn(const struct larm_long_wait *wait, struct ranks awaited, struct ranks company)
{
    larm_warn("has waited %.1f s%s%s for %s%s, and goes on waiting; if that is expected, raise "
              "ARMCI_STALL_TIME",
              (double)wait->waited / (double)LARM_SECOND,
              name_ranks(", together with", company).text, company.count > 0 ? "," : "", wait->what,
              name_ranks(" on", awaited).text);
}

static void warn_alone(const struct larm_long_wait *wait, struct ranks company)
{
    int peer = wait->peer;

    warn(wait, (struct ranks){&peer, peer >= 0}, company);
}

/* What is in square brackets differs between ranks that wait for the same thing. */
static uint64_t subject_of(const struct larm_long_wait *wait)
{
    uint64_t hash = 0;

    for (const char *c = wait->what; *c && *c != '['; c++)
        hash = larm_mix(hash, (unsigned char)*c);
    return hash | 1;
}

/* Names only those awaited ranks that are not among the waiters: they are where to look next. */
static void warn_for_node(const struct larm_stall_place *place, const struct larm_long_wait *wait,
                          uint64_t now)
{
    const size_t size = (size_t)place->local_size;
    const uint64_t subject = subject_of(wait);
    int *numbers = larm_calloc(2 * size, sizeof *numbers);
    int *peers = numbers + size;
    struct ranks company = {numbers, 0};
    struct ranks awaited = {peers, 0};

    for (int local = 0; local < place->local_size; local++) {
        struct larm_stall *stall = &place->board->stalls[local];

        if (local == place->local_rank || LOAD(&stall->subject) != subject ||
            LOAD(&stall->posted_at) + LIFETIME < now)
            continue;
        STORE(&stall->reported_at, now);
        peers[company.count] = LOAD(&stall->peer);
        company.numbers[company.count++] = LOAD(&stall->rank);
    }
    peers[company.count] = wait->peer;
    qsort(company.numbers, company.count, sizeof *numbers, compare_ranks);
    for (size_t i = 0; i <= company.count; i++)
        if (peers[i] >= 0 && peers[i] != place->rank && !has(&company, peers[i]))
            awaited.numbers[awaited.count++] = peers[i];
    if (awaited.count > 0)
        warn(wait, awaited, company);
    else
        warn_alone(wait, company);
    free(numbers);
}

void larm_stall_post(const struct larm_stall_place *place, const struct larm_long_wait *wait,
                     uint64_t now)
{
    if (!place->board)
        return;
    struct larm_stall *own = &place->board->stalls[place->local_rank];
    const uint64_t subject = subject_of(wait);

    if (LOAD(&own->subject) != subject)
        STORE(&own->reported_at, 0);
    STORE(&own->rank, place->rank);
    STORE(&own->peer, wait->peer);
    STORE(&own->posted_at, now);
    STORE(&own->subject, subject);
}

void larm_stall_withdraw(const struct larm_stall_place *place)
{
    if (place->board)
        STORE(&place->board->stalls[place->local_rank].subject, 0);
}

bool larm_stall_report(const struct larm_stall_place *place, const struct larm_long_wait *wait,
                       uint64_t now)
{
    struct larm_stall_board *board = place->board;

    if (!board) {
        warn_alone(wait, (struct ranks){0});
        return true;
    }
    uint64_t taken_at = LOAD(&board->taken_at);

    if ((taken_at != 0 && now < taken_at + LIFETIME) ||
        !atomic_compare_exchange_strong(&board->taken_at, &taken_at, now))
        return false;
    if (atomic_exchange(&board->stalls[place->local_rank].reported_at, 0) <= wait->started)
        warn_for_node(place, wait, now);
    atomic_store(&board->taken_at, 0);
    return true;
}
