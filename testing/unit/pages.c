/* The size of the heap's pages, what they commit, and what they cost in page tables. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/settings.h"
#include "node/heap.h"
#include "node/pages.h"
#include "node/view.h"
#include "tap.h"

#define COLLAPSE 25
#define BLOCK (32 * LARM_MIB)

static char why[LARM_WHY_BYTES];

static void start(bool huge_pages)
{
    larm_settings.huge_pages = huge_pages;
    larm_topology_build(&larm_topology, 0, 1, (const int[]){0});
    larm_topology.host_size = 1;
    larm_segment_map(larm_segment_create(), larm_segment_proposal());
    larm_heap_start();
}

static void stop(void)
{
    larm_heap_stop();
    larm_segment_unmap();
    larm_topology_destroy(&larm_topology);
}

static size_t committed(void)
{
    struct stat file;

    REQUIRE(fstat(larm_segment.fd, &file) == 0);
    return (size_t)file.st_blocks * 512;
}

static uint64_t small_bytes(void)
{
    return larm_segment.state->small_page_bytes;
}

static char *allocate(size_t bytes)
{
    char *block = larm_heap_allocate(bytes, NULL, why);

    REQUIRE(block);
    return block;
}

static void give_back(char *block)
{
    REQUIRE(larm_heap_free(block));
    larm_arena_trim(&larm_heap_arena);
}

/* Asked of the kernel directly, so that a fault of the library's cannot become a skip. */
static bool can_collapse(void)
{
    start(true);
    char *unit = larm_segment.heap;

    REQUIRE(ftruncate(larm_segment.fd, unit + LARM_CHUNK_UNIT - larm_segment.base) == 0);
    REQUIRE(larm_segment_map_part(unit, LARM_CHUNK_UNIT, PROT_READ | PROT_WRITE, why));
    *unit = 1;

    const size_t before = committed();
    const bool can = madvise(unit, LARM_CHUNK_UNIT, COLLAPSE) == 0 &&
                     larm_max(committed() - before, before) >= LARM_CHUNK_UNIT / 2;

    REQUIRE(munmap(unit, LARM_CHUNK_UNIT) == 0);
    stop();
    return can;
}

static void check_commit(bool huge_pages)
{
    start(huge_pages);

    const size_t before = committed();
    char *block = allocate(BLOCK);
    const size_t taken = committed() - before;

    CHECK(taken >= BLOCK + 2 * larm_page_map_bytes(BLOCK));
    CHECK_EQ(small_bytes(), huge_pages ? 0 : BLOCK);
    memset(block, 1, BLOCK);
    CHECK_EQ(committed() - before, taken);
    give_back(block);
    CHECK_EQ(committed() - before, taken - BLOCK);
    CHECK_EQ(small_bytes(), 0);
    stop();
}

static void small_pages_are_committed_at_once_and_counted(void)
{
    check_commit(false);
}

static void huge_pages_are_committed_at_once(void)
{
    check_commit(true);
}

static uint64_t own_page_tables(void)
{
    return larm_read_number("", "proc/self/status", "VmPTE:") * LARM_KIB;
}

/* Not watched, since a sanitizer's shadow of the block needs page tables too. */
__attribute__((no_sanitize("address", "thread"))) static void touch(volatile char *block,
                                                                    size_t bytes)
{
    for (size_t at = 0; at < bytes; at += LARM_CHUNK_UNIT / 4)
        block[at]++;
}

/* A child inherits the mapping but none of its page tables, just as a neighbour begins. */
static bool tables_of_128_neighbours_exceed_a_hundredth(bool huge_pages)
{
    const size_t bytes = (huge_pages ? 8 : 1) * BLOCK;
    int status;

    start(huge_pages);
    char *block = allocate(bytes);
    const pid_t child = fork();

    if (child == 0) {
        /* Twice, since the first reading may itself take tables. */
        const uint64_t before = larm_max(own_page_tables(), own_page_tables());

        touch(block, bytes);
        _exit(128 * (own_page_tables() - before) > bytes / 100);
    }
    REQUIRE(child > 0 && waitpid(child, &status, 0) == child && WIFEXITED(status));
    stop();
    return WEXITSTATUS(status);
}

static void huge_pages_spare_the_neighbours_page_tables(void)
{
    CHECK(tables_of_128_neighbours_exceed_a_hundredth(false));
    CHECK(!tables_of_128_neighbours_exceed_a_hundredth(true));
}

static void a_split_page_goes_back_in_part_and_is_made_whole(void)
{
    const size_t part = LARM_CHUNK_UNIT / 8;

    start(true);
    char *survivor = allocate(part);
    const size_t whole = committed();

    memset(survivor, 7, part);
    larm_arena_trim(&larm_heap_arena);
    CHECK_EQ(whole - committed(), LARM_CHUNK_UNIT - part);
    CHECK_EQ(small_bytes(), LARM_CHUNK_UNIT);
    CHECK(allocate(part) == survivor + part);
    CHECK_EQ(committed(), whole);
    CHECK_EQ(small_bytes(), 0);
    CHECK(survivor[0] == 7 && memcmp(survivor, survivor + 1, part - 1) == 0);
    stop();
}

/* As a server's thread does whenever a neighbour has taken a chunk. */
static void a_chunk_stays_mapped_while_it_gets_its_pages(void)
{
    unsigned char residence;

    start(true);
    larm_segment.state->top_unit = larm_heap_units().first + 1;
    larm_view_hold((struct larm_span){(uintptr_t)larm_segment.heap, LARM_CHUNK_UNIT});
    CHECK(larm_view_update(why) && mincore(larm_segment.heap, 1, &residence) == 0);
    larm_view_hold((struct larm_span){0});
    CHECK(larm_view_update(why) && mincore(larm_segment.heap, 1, &residence) != 0);
    stop();
}

/* Restarts the pages on an invented /sys, as of a machine with 64 KiB pages. */
static void pretend(const char *huge_page_bytes, const char *policy)
{
    static const char *const names[] = {"sys",
                                        "sys/kernel",
                                        "sys/kernel/mm",
                                        "sys/kernel/mm/transparent_hugepage",
                                        "sys/kernel/mm/transparent_hugepage/hpage_pmd_size",
                                        "sys/kernel/mm/transparent_hugepage/shmem_enabled"};
    const char *const texts[COUNT_OF(names)] = {[4] = huge_page_bytes, [5] = policy};
    char root[] = "/tmp/longarm-unit.XXXXXX";
    char paths[COUNT_OF(names)][PATH_MAX];

    REQUIRE(mkdtemp(root));
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        snprintf(paths[i], sizeof paths[i], "%s/%s", root, names[i]);
        FILE *file = texts[i] ? fopen(paths[i], "we") : NULL;

        REQUIRE(texts[i] ? file && fputs(texts[i], file) >= 0 && fclose(file) == 0
                         : mkdir(paths[i], S_IRWXU) == 0);
    }
    larm_pages_stop();
    larm_pages_start(root);
    for (size_t i = COUNT_OF(names); i > 0; i--)
        REQUIRE(remove(paths[i - 1]) == 0);
    REQUIRE(remove(root) == 0);
}

static void huge_pages_that_exceed_a_unit_lie_within_chunks(void)
{
    start(true);
    pretend("33554432\n", "always within_size advise [never] deny force\n");

    const size_t before = committed();

    allocate(LARM_CHUNK_UNIT);
    CHECK(committed() - before < BLOCK / 4);
    CHECK_EQ((uintptr_t)allocate(BLOCK + LARM_CHUNK_UNIT) % BLOCK, 0);
    CHECK_EQ(small_bytes(), 2 * LARM_CHUNK_UNIT);
    stop();

    start(true);
    pretend("33554432\n", "[always] within_size advise never deny force\n");
    allocate(BLOCK);
    CHECK_EQ(small_bytes(), BLOCK);
    stop();
}

int main(void)
{
    TAP_RUN(small_pages_are_committed_at_once_and_counted);
    TAP_RUN(a_chunk_stays_mapped_while_it_gets_its_pages);
    if (can_collapse()) {
        TAP_RUN(huge_pages_are_committed_at_once);
        TAP_RUN(huge_pages_spare_the_neighbours_page_tables);
        TAP_RUN(a_split_page_goes_back_in_part_and_is_made_whole);
        TAP_RUN(huge_pages_that_exceed_a_unit_lie_within_chunks);
    } else {
        tap_skip("huge pages", "this kernel does not collapse shared memory into pages of 2 MiB");
    }
    return tap_done();
}
