#include "tools/info/deep/schedule.h"

#include <stdlib.h>

#include "base/system.h"
#include "tools/info/deep/verdict.h"

#define MOST_PASSES 6
#define MOST_REPEATED_ROUNDS 20
#define RETRY_ROUNDS 32
/* Suspects are tried with this many nodes for each pair, so that pairs seldom share a cable. */
#define NODES_PER_RETRY 16
/* A round lasts as long as its slowest pair, so a node that crawls so often is timed no more. */
#define MOST_STRIKES 4

struct standing {
    bool is_sound; /* some link of its has not crawled */
    int strikes;   /* times that it crawled with a partner that is sound */
};

/* An odd number of nodes is made even by one that does not exist. */
static int rounds_in_pass(int nodes)
{
    return nodes + nodes % 2 - 1;
}

int usual_rounds(int nodes)
{
    const int pass = rounds_in_pass(nodes);

    return (int)larm_min(MOST_PASSES * (uint64_t)pass, (uint64_t)pass + MOST_REPEATED_ROUNDS);
}

int most_rounds(int nodes)
{
    return usual_rounds(nodes) + RETRY_ROUNDS;
}

struct schedule schedule_create(const struct survey *survey)
{
    const size_t nodes = (size_t)survey->nodes;
    struct schedule schedule = {.survey = survey,
                                .standings = larm_calloc(nodes, sizeof *schedule.standings),
                                .partners = larm_calloc(nodes, sizeof *schedule.partners)};

    for (size_t node = 0; node < nodes; node++)
        schedule.partners[node] = NO_PARTNER;
    return schedule;
}

void schedule_destroy(struct schedule *schedule)
{
    free(schedule->standings);
    free(schedule->partners);
}

static void close_round(struct schedule *schedule)
{
    for (int node = 0; node < schedule->survey->nodes; node++) {
        const int partner = schedule->partners[node];

        if (partner == NO_PARTNER)
            continue;
        if (pair_crawls(schedule->survey, node, partner))
            schedule->standings[node].strikes += schedule->standings[partner].is_sound;
        else
            schedule->standings[node].is_sound = true;
        schedule->partners[node] = NO_PARTNER;
    }
}

static bool is_available(const struct schedule *schedule, int node)
{
    return node < schedule->survey->nodes && schedule->partners[node] == NO_PARTNER &&
           (schedule->standings[node].is_sound || schedule->standings[node].strikes < MOST_STRIKES);
}

/* Returns how many pairs it made. */
static int try_to_pair(struct schedule *schedule, int one, int other)
{
    if (!is_available(schedule, one) || !is_available(schedule, other) ||
        (pair_crawls(schedule->survey, one, other) &&
         link_of(schedule->survey, one, other)->tries >= TRIES_TO_CONFIRM))
        return 0;
    schedule->partners[one] = other;
    schedule->partners[other] = one;
    return 1;
}

/* A round-robin tournament: the last node stays, and the others turn around it. */
static int pair_all(struct schedule *schedule)
{
    const int last = rounds_in_pass(schedule->survey->nodes);
    const int turn = schedule->round % last;
    int pairs = try_to_pair(schedule, turn, last);

    for (int apart = 1; apart <= last / 2; apart++)
        pairs += try_to_pair(schedule, (turn + apart) % last, (turn + last - apart) % last);
    return pairs;
}

static int pair_suspects(struct schedule *schedule)
{
    const struct survey *survey = schedule->survey;
    struct verdict verdict = verdict_on(survey);
    int pairs = 0;

    for (size_t i = 0; i < verdict.suspect_count && pairs * NODES_PER_RETRY < survey->nodes; i++) {
        const struct suspect *suspect = &verdict.suspects[i];

        if (link_of(survey, suspect->origin, suspect->target)->tries < TRIES_TO_CONFIRM)
            pairs += try_to_pair(schedule, suspect->origin, suspect->target);
    }
    verdict_destroy(&verdict);
    return pairs;
}

bool schedule_next(struct schedule *schedule)
{
    const int nodes = schedule->survey->nodes;
    int pairs = 0;

    close_round(schedule);
    for (; pairs == 0 && schedule->round < usual_rounds(nodes); schedule->round++)
        pairs = pair_all(schedule);
    if (pairs == 0 && schedule->round < most_rounds(nodes)) {
        pairs = pair_suspects(schedule);
        schedule->round++;
    }
    return pairs > 0;
}
