/* The deep check's advice on a threshold, from invented timings of two routes. */
#include "tools/info/deep/crossover.h"

#include "tap.h"
#include "tools/info/deep/thresholds.h"

#define SMALLEST 64
#define LARGEST 65536

/* The route of the small takes a nanosecond a byte, and the other the same time for any size. */
struct routes {
    float fixed_time; /* or 0 if the two are alike */
    float jitter;
    bool are_swapped;
    bool lacks_time;
};

static uint64_t chance;

static bool compare(void *context, bool is_needed, struct comparison *comparison)
{
    const struct routes *routes = context;
    float samples[ROUTES][SAMPLES_OF_ROUTE];

    for (int route = 0; route < ROUTES; route++) {
        const bool is_fixed =
            routes->fixed_time > 0 && (route == ROUTE_OF_LARGE) != routes->are_swapped;

        for (int i = 0; i < SAMPLES_OF_ROUTE; i++)
            samples[route][i] = (is_fixed ? routes->fixed_time : (float)comparison->size) *
                                (1 + routes->jitter * (float)(tap_random(&chance) % 1000) / 1000);
    }
    judge_samples(samples, comparison);
    return is_needed || !routes->lacks_time;
}

static struct crossover search(struct routes routes, size_t boundary)
{
    return find_crossover(&(struct ladder){SMALLEST, LARGEST, compare, &routes}, boundary);
}

static void the_boundary_moves_to_where_the_routes_cross(void)
{
    static const size_t wrong[] = {0, 1, 256, 2048, 8192, LARGEST, SIZE_MAX};
    const struct routes routes = {.fixed_time = 3000, .jitter = 0.1F};

    for (size_t i = 0; i < COUNT_OF(wrong); i++)
        CHECK_EQ(search(routes, wrong[i]).better, 4096);
    CHECK_EQ(search(routes, 4096).better, 0);
    CHECK_EQ(search(routes, 256).gain_at, 256);
    CHECK(search(routes, 256).gain > 10);
}

static void a_route_that_always_wins_takes_all_sizes_that_were_tried(void)
{
    CHECK_EQ(search((struct routes){.fixed_time = 1}, 4096).better, SMALLEST);
    CHECK_EQ(search((struct routes){.fixed_time = 1e9F}, 4096).better, 2 * LARGEST);
}

static void a_small_gain_or_a_contradiction_gives_no_advice(void)
{
    CHECK_EQ(search((struct routes){.fixed_time = 4096 * 1.05F}, 4096).better, 0);
    CHECK_EQ(search((struct routes){.fixed_time = 3000, .are_swapped = true}, 4096).better, 0);
}

static void noise_alone_hardly_ever_gives_advice(void)
{
    int advised = 0;

    for (int run = 0; run < 1000; run++)
        advised += search((struct routes){.jitter = 2}, 4096).better != 0;
    CHECK_THAT(advised <= 10, "%d of 1000", advised);
}

static void both_sides_are_tried_even_with_no_time(void)
{
    const struct crossover found = search((struct routes){.lacks_time = true}, 4096);

    CHECK_EQ(found.count, 2);
    CHECK_EQ(found.comparisons[0].size, 2048);
    CHECK_EQ(found.comparisons[1].size, 4096);
}

static void a_boundary_is_spelt_as_its_setting_needs(void)
{
    struct threshold threshold = {.routes = {"server", "read"}, .largest = 256};

    CHECK_TEXT(value_for(&threshold, 1536).text, "1536");
    CHECK_TEXT(value_for(&threshold, 2 * LARM_MIB).text, "2M");
    threshold.kind = LARGEST_SMALL;
    CHECK_TEXT(value_for(&threshold, 4096).text, "2K");
    threshold.counts_rows = true;
    CHECK_TEXT(value_for(&threshold, 4096).text, "2048");
    threshold.kind = NAME_OF_ROUTE;
    CHECK_TEXT(value_for(&threshold, 256).text, "read");
    CHECK_TEXT(value_for(&threshold, 512).text, "server");
}

int main(void)
{
    chance = tap_seed();
    TAP_RUN(the_boundary_moves_to_where_the_routes_cross);
    TAP_RUN(a_route_that_always_wins_takes_all_sizes_that_were_tried);
    TAP_RUN(a_small_gain_or_a_contradiction_gives_no_advice);
    TAP_RUN(noise_alone_hardly_ever_gives_advice);
    TAP_RUN(both_sides_are_tried_even_with_no_time);
    TAP_RUN(a_boundary_is_spelt_as_its_setting_needs);
    return tap_done();
}
