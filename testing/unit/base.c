/* The base layer's pure parts. */
#include <string.h>

#include "base/log.h"
#include "base/map.h"
#include "base/pool.h"
#include "base/siphash.h"
#include "tap.h"

/* The key and message count up from zero, as in the algorithm's published test values. */
static void siphash_gives_the_reference_values(void)
{
    const struct larm_key key = {{0x0706050403020100U, 0x0f0e0d0c0b0a0908U}};
    const uint8_t message[] = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14};

    CHECK(larm_siphash(&key, message, 0) == 0x726fdb47dd0e0e31U);
    CHECK(larm_siphash(&key, message, 8) == 0x93f5f5799a932462U);
    CHECK(larm_siphash(&key, message, 15) == 0xa129ca6149be45e5U);
}

static void map_agrees_with_an_array(void)
{
    enum { KEYS = 500 };
    uint64_t model[KEYS + 1] = {0};
    uint64_t random = tap_seed();
    struct larm_map map = {0};

    for (uint64_t step = 1; step <= 50000; step++) {
        const uint64_t key = 1 + tap_random(&random) % KEYS;
        struct larm_map_entry *entry = larm_map_find(&map, key);

        CHECK_EQ(entry ? entry->number : 0, model[key]);
        model[key] = entry && tap_random(&random) % 2 == 0 ? 0 : step;
        if (entry && model[key] == 0)
            larm_map_remove(&map, entry);
        else
            larm_map_insert(&map, key)->number = step;
    }
    CHECK(larm_map_find(&map, 0) == NULL);
    larm_map_clear(&map);
}

static void a_pool_reuses_what_it_is_given(void)
{
    struct larm_pool pool = {0};

    for (size_t bytes = 1; bytes <= 32 * LARM_KIB; bytes += bytes / 3 + 1) {
        void *first = memset(larm_pool_take(&pool, bytes), 1, bytes);
        void *second = memset(larm_pool_take(&pool, bytes), 2, bytes);

        CHECK(first != second);
        larm_pool_give(&pool, first, bytes);
        CHECK(larm_pool_take(&pool, bytes) == first);
        larm_pool_give(&pool, first, bytes);
        larm_pool_give(&pool, second, bytes);
    }
    larm_pool_clear(&pool);
}

static void sizes_read_naturally(void)
{
    CHECK_TEXT(larm_size_text(0).text, "0 B");
    CHECK_TEXT(larm_size_text(1536).text, "1.5 KiB");
    CHECK_TEXT(larm_size_text(UINT64_MAX).text, "16 EiB");
}

int main(void)
{
    TAP_RUN(siphash_gives_the_reference_values);
    TAP_RUN(map_agrees_with_an_array);
    TAP_RUN(a_pool_reuses_what_it_is_given);
    TAP_RUN(sizes_read_naturally);
    return tap_done();
}
