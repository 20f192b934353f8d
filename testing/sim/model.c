/*
 * Seeded random programs on the simulated cluster, under every declaration.
 *
 *     model [FIRST [COUNT]]
 *     model --until-failure FIRST COUNT
 *
 * With no arguments it runs 1,000 seeds, or TEST_SCALE percent of that, which TEST_SEED chooses.
 * With only FIRST it runs that seed, in this very process so that a debugger can follow. Seeds
 * are taken by declaration, but with --until-failure in plain order.
 */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "sim/program.h"
#include "tap.h"

#define USUAL_SEEDS 1000

static const char *program_name;

/* In a child, so that the seed is known however the run ends. */
static bool seeds_pass(uint64_t first, uint64_t end, uint64_t step)
{
    volatile uint64_t *current =
        mmap(NULL, sizeof *current, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    int status;

    REQUIRE(current != MAP_FAILED && fflush(stdout) == 0);

    const pid_t child = fork();

    REQUIRE(child >= 0);
    if (child == 0) {
        for (uint64_t seed = first; seed < end; seed += step)
            run_random_program(*current = seed);
        /* Not _exit, for the sake of LeakSanitizer. */
        exit(EXIT_SUCCESS);
    }
    REQUIRE(waitpid(child, &status, 0) == child);
    if (status != 0)
        tap_note("seed %" PRIu64 " fails, and will again with: %s %" PRIu64, *current, program_name,
                 *current);
    REQUIRE(munmap((void *)current, sizeof *current) == 0);
    return status == 0;
}

static void a_seed_repeats_exactly(void)
{
    const uint64_t seed = tap_seed() * SIM_DECLARATIONS + SIM_ANY_TRAITS;
    const uint64_t digest = run_random_program(seed);

    CHECK(run_random_program(seed + SIM_DECLARATIONS) != digest);
    CHECK(run_random_program(seed) == digest);
}

static uint64_t number_in(const char *text)
{
    char *end;
    const uint64_t number = strtoull(text, &end, 10);

    REQUIRE(end != text && *end == '\0');
    return number;
}

static void run_by_declaration(uint64_t first, uint64_t count)
{
    bool passed = true;

    for (uint64_t i = 0; i < larm_min(count, SIM_DECLARATIONS); i++)
        passed &= tap_ok(seeds_pass(first + i, first + count, SIM_DECLARATIONS),
                         "%s: %" PRIu64 " seeds", sim_declaration_name(declaration_of(first + i)),
                         (count - i + SIM_DECLARATIONS - 1) / SIM_DECLARATIONS);
    if (passed)
        TAP_RUN(a_seed_repeats_exactly);
}

int main(int argc, char **argv)
{
    const char *scale = getenv("TEST_SCALE");
    const uint64_t usual = larm_max(
        scale && *scale ? USUAL_SEEDS * number_in(scale) / 100 : USUAL_SEEDS, SIM_DECLARATIONS);

    program_name = argv[0];
    if (argc == 1) {
        run_by_declaration(tap_seed() * usual, usual);
    } else if (argc == 2) {
        tap_ok(true, "%s: the digest is %016" PRIx64,
               sim_declaration_name(declaration_of(number_in(argv[1]))),
               run_random_program(number_in(argv[1])));
    } else if (argc == 3) {
        run_by_declaration(number_in(argv[1]), number_in(argv[2]));
    } else {
        REQUIRE(argc == 4 && strcmp(argv[1], "--until-failure") == 0);
        tap_ok(seeds_pass(number_in(argv[2]), number_in(argv[2]) + number_in(argv[3]), 1),
               "%s seeds", argv[3]);
    }
    return tap_done();
}
