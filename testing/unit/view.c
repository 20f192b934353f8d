/* A process's mappings of a heap whose chunks are only announced, and so take no memory. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "node/accumulate.h"
#include "node/view.h"
#include "tap.h"

enum { UNITS = 2400 };

static uint64_t random_state;
static bool is_live[UNITS];

static struct larm_span unit(size_t index)
{
    return (struct larm_span){(uintptr_t)larm_segment.heap + index * LARM_CHUNK_UNIT,
                              LARM_CHUNK_UNIT};
}

static void announce(size_t index, bool live)
{
    is_live[index] = live;
    larm_view_announce(unit(index), live);
}

/* Fills in each unit's protection, as r, - for write-only, or 0. Returns the number of mappings. */
static size_t survey(char protection[UNITS])
{
    FILE *mappings = fopen("/proc/self/maps", "re");
    char line[512];
    size_t count = 0;

    REQUIRE(mappings);
    memset(protection, 0, UNITS);
    while (fgets(line, sizeof line, mappings)) {
        char *at;
        const uintptr_t start = strtoull(line, &at, 16);
        const uintptr_t end = strtoull(at + 1, &at, 16);

        if (!strstr(line, "memfd:longarm"))
            continue;
        count++;
        for (size_t i = 0; i < UNITS; i++)
            if (start <= unit(i).start && unit(i).start < end)
                protection[i] = at[1];
    }
    fclose(mappings);
    return count;
}

static void start(void)
{
    larm_topology_build(&larm_topology, 0, 1, (const int[]){0});
    larm_segment_map(larm_segment_create(), larm_segment_proposal());
    larm_view_start();
    REQUIRE(larm_units_of(unit(UNITS)).end <= larm_heap_units().end);
    larm_segment.state->top_unit = larm_units_of(unit(UNITS)).first;
    memset(is_live, 0, sizeof is_live);
}

static void stop(void)
{
    char protection[UNITS];

    larm_view_stop();
    larm_segment_unmap();
    larm_topology_destroy(&larm_topology);
    CHECK_EQ(survey(protection), 0);
}

static void change_at_random(char otherwise)
{
    char protection[UNITS];

    for (size_t round = 0; round < 30; round++) {
        for (size_t change = 0; change < 10; change++) {
            const size_t first = tap_random(&random_state) % UNITS;
            const size_t end = larm_min(first + 1 + tap_random(&random_state) % 130, UNITS);

            for (size_t i = first; i < end; i++)
                announce(i, change % 2);
        }
        CHECK(larm_view_is_stale(&larm_segment));
        larm_view_refresh(&larm_segment);
        CHECK(!larm_view_is_stale(&larm_segment));
        survey(protection);
        for (size_t i = 0; i < UNITS; i++)
            CHECK_EQ(protection[i], is_live[i] ? 'r' : otherwise);
    }
}

static void exactly_the_live_chunks_can_be_read(void)
{
    start();
    change_at_random(0);
    larm_view_map_ahead();
    change_at_random('-');
    stop();
}

static void many_holes_take_few_mappings(void)
{
    char protection[UNITS];

    start();
    for (size_t i = 0; i < UNITS - 100; i += 2)
        announce(i, true);
    larm_view_refresh(&larm_segment);
    CHECK(survey(protection) < 10);
    for (size_t i = 0; i < UNITS - 100; i += 2)
        CHECK_EQ(protection[i], 'r');
    CHECK_EQ(protection[UNITS - 50], 0);
    stop();
}

static void the_programs_own_mapping_is_left_alone(void)
{
    char why[LARM_WHY_BYTES];
    char protection[UNITS];

    start();
    char *intruder = mmap((void *)unit(1).start, LARM_CHUNK_UNIT, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    REQUIRE((uintptr_t)intruder == unit(1).start);
    *intruder = 7;
    announce(1, true);
    announce(5, true);
    CHECK(!larm_view_update(why) && strstr(why, "something else has been mapped"));
    CHECK(larm_view_is_stale(&larm_segment));
    /* What can be mapped still is, when it is needed. */
    larm_view_require(&larm_segment, unit(5));
    survey(protection);
    CHECK_EQ(protection[5], 'r');
    stop();
    CHECK_EQ(*intruder, 7);
    REQUIRE(munmap(intruder, LARM_CHUNK_UNIT) == 0);
}

/* All can be held at once, over far more addresses than any table of shared locks would cover. */
static void every_stripe_has_a_lock_of_its_own(void)
{
    size_t taken = 0;

    start();
    for (size_t i = 0; i < UNITS; i++)
        announce(i, true);
    larm_view_refresh(&larm_segment);
    for (uintptr_t at = unit(0).start; at < unit(UNITS).start; at += LARM_STRIPE)
        taken += larm_spinlock_try(larm_stripe_lock(&larm_segment, at));
    CHECK_EQ(taken, UNITS * LARM_CHUNK_UNIT / LARM_STRIPE);
    CHECK(!larm_spinlock_try(larm_stripe_lock(&larm_segment, unit(UNITS).start - 1)));
    stop();
}

int main(void)
{
    random_state = tap_seed();
    TAP_RUN(exactly_the_live_chunks_can_be_read);
    TAP_RUN(many_holes_take_few_mappings);
    TAP_RUN(the_programs_own_mapping_is_left_alone);
    TAP_RUN(every_stripe_has_a_lock_of_its_own);
    return tap_done();
}
