#include "tools/info/deep/crossover.h"

#include "tools/info/deep/quantile.h"

/*
 * A route wins if it is ahead by this much in all pairs of samples but one. With no margin, chance
 * would do that 3 times in 1,000, whatever the noise is like.
 */
#define MARGIN 1.1F
#define MOST_TIES_IN_A_ROW 3

void judge_samples(float samples[ROUTES][SAMPLES_OF_ROUTE], struct comparison *comparison)
{
    comparison->winner = TIE;
    for (int route = 0; route < ROUTES; route++) {
        int wins = 0;

        for (int i = 0; i < SAMPLES_OF_ROUTE; i++)
            wins += samples[route][i] * MARGIN < samples[!route][i];
        if (wins >= SAMPLES_OF_ROUTE - 1)
            comparison->winner = (enum winner)route;
    }
    for (int route = 0; route < ROUTES; route++)
        comparison->time[route] = quantile(samples[route], SAMPLES_OF_ROUTE, MEDIAN);
}

/*
 * Walks away from the boundary, over sizes that do not take the challenger now. Returns the last at
 * which that won, or 0.
 */
static size_t walk(const struct ladder *ladder, size_t size, enum route challenger,
                   struct crossover *crossover)
{
    const size_t first = size;
    size_t last_win = 0;

    for (int ties = 0; ties < MOST_TIES_IN_A_ROW && size >= ladder->smallest &&
                       size <= ladder->largest && crossover->count < MOST_COMPARISONS;
         size = challenger == ROUTE_OF_SMALL ? size * 2 : size / 2) {
        struct comparison found = {.size = size};

        if (!ladder->compare(ladder->context, size == first, &found))
            break;
        crossover->comparisons[crossover->count++] = found;
        if (found.winner == TIE) {
            ties++;
            continue;
        }
        if (found.winner != (enum winner)challenger)
            break;
        ties = 0;
        last_win = size;
        if (found.time[!challenger] / found.time[challenger] > crossover->gain) {
            crossover->gain = found.time[!challenger] / found.time[challenger];
            crossover->gain_at = size;
        }
    }
    return last_win;
}

static int smaller_first(const void *one, const void *other)
{
    const size_t a = ((const struct comparison *)one)->size;
    const size_t b = ((const struct comparison *)other)->size;

    return (a > b) - (a < b);
}

struct crossover find_crossover(const struct ladder *ladder, size_t boundary)
{
    const size_t start = larm_min(larm_max(boundary, ladder->smallest), 2 * ladder->largest);
    struct crossover crossover = {0};
    const size_t lower = walk(ladder, start / 2, ROUTE_OF_LARGE, &crossover);
    const size_t higher = 2 * walk(ladder, start, ROUTE_OF_SMALL, &crossover);

    /* If each route wins on the other's side, no boundary suits them. */
    crossover.better = lower && higher ? 0 : lower + higher;
    qsort(crossover.comparisons, (size_t)crossover.count, sizeof *crossover.comparisons,
          smaller_first);
    return crossover;
}
