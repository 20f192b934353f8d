/* How a node's reports of stalls are merged. One process plays all its ranks. */
#include "base/stall.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "tap.h"

#define RANKS 256
#define FIRST_RANK 1000
#define NOW (100 * LARM_SECOND)

static struct larm_stall_board *board;
static struct larm_long_wait waits[RANKS];
static char said[4096];

static struct larm_stall_place place_of(int local)
{
    return (struct larm_stall_place){board, local, RANKS, FIRST_RANK + local};
}

static void begin(void)
{
    free(board);
    board = calloc(1, sizeof *board + RANKS * sizeof *board->stalls);
    REQUIRE(board);
}

static void post_at(uint64_t now, int local, const char *what, int peer)
{
    const struct larm_stall_place place = place_of(local);

    waits[local] = (struct larm_long_wait){what, peer, LARM_SECOND, 5 * LARM_SECOND};
    larm_stall_post(&place, &waits[local], now);
}

static void post(int local, const char *what, int peer)
{
    post_at(NOW, local, what, peer);
}

/* Leaves in `said` what stands between the host and the advice, and returns whether it is done. */
static bool report(int local)
{
    const struct larm_stall_place place = place_of(local);
    const int errors = dup(STDERR_FILENO);
    char line[sizeof said] = "";
    int ends[2];

    REQUIRE(errors >= 0 && pipe(ends) == 0 && dup2(ends[1], STDERR_FILENO) >= 0);
    const bool is_done = larm_stall_report(&place, &waits[local], NOW);

    REQUIRE(dup2(errors, STDERR_FILENO) >= 0 && close(errors) == 0 && close(ends[1]) == 0);
    REQUIRE(read(ends[0], line, sizeof line - 1) >= 0 && close(ends[0]) == 0);
    const char *start = strstr(line, "has waited 5.0 s");
    const char *end = strstr(line, ", and goes on waiting");

    CHECK(!*line || (start && end && strchr(line, '\n')[1] == '\0'));
    start = start ? start + strlen("has waited 5.0 s") : line;
    snprintf(said, sizeof said, "%.*s", end ? (int)(end - start) : 0, start);
    return is_done;
}

static void a_tree_of_waits_is_one_line_that_names_the_absent_rank(void)
{
    begin();
    for (int local = 0; local < RANKS; local++)
        if (local != 77)
            post(local, "a barrier", FIRST_RANK + (local == 0 ? 77 : local / 2));
    CHECK(report(5));
    CHECK_TEXT(said,
               ", together with ranks 1000-1004,1006-1076,1078-1255, for a barrier on rank 1077");
    for (int local = 0; local < RANKS; local++) {
        if (local != 5 && local != 77) {
            CHECK(report(local));
            CHECK_TEXT(said, "");
        }
    }
    report(9);
    CHECK(strstr(said, ", for a barrier on rank 1077"));
}

static void different_waits_have_a_line_each(void)
{
    begin();
    post(0, "a message", 7);
    post(1, "a barrier", -1);
    post(2, "a message", 9);
    report(0);
    CHECK_TEXT(said, ", together with rank 1002, for a message on ranks 7,9");
    report(1);
    CHECK_TEXT(said, " for a barrier");
}

static void waits_that_have_ended_are_left_out(void)
{
    begin();
    const struct larm_stall_place place = place_of(1);

    post(0, "a barrier", FIRST_RANK + 1);
    post(1, "a barrier", 3);
    post_at(NOW - 2 * LARM_SECOND, 2, "a barrier", 4);
    larm_stall_withdraw(&place);
    report(0);
    CHECK_TEXT(said, " for a barrier on rank 1001");
}

static void a_later_wait_is_not_covered_by_an_earlier_report(void)
{
    begin();
    post(0, "a barrier", 3);
    post(1, "a barrier", 3);
    report(0);
    waits[1].started = NOW + 1;
    report(1);
    CHECK_TEXT(said, ", together with rank 1000, for a barrier on rank 3");
}

static void a_stopped_speaker_holds_nobody_up_for_long(void)
{
    begin();
    post(0, "a barrier", 3);
    board->taken_at = NOW - LARM_MILLISECOND;
    CHECK(!report(0));
    board->taken_at = NOW - 2 * LARM_SECOND;
    CHECK(report(0));
    CHECK_TEXT(said, " for a barrier on rank 3");
}

static void a_long_list_is_cut_short(void)
{
    begin();
    for (int local = 0; local < RANKS; local += 2)
        post(local, "a message", 2 * local);
    report(0);
    CHECK(strstr(said, " and more, for a message on ranks 0,4,") && strlen(said) < 700);
}

int main(void)
{
    TAP_RUN(a_tree_of_waits_is_one_line_that_names_the_absent_rank);
    TAP_RUN(different_waits_have_a_line_each);
    TAP_RUN(waits_that_have_ended_are_left_out);
    TAP_RUN(a_later_wait_is_not_covered_by_an_earlier_report);
    TAP_RUN(a_stopped_speaker_holds_nobody_up_for_long);
    TAP_RUN(a_long_list_is_cut_short);
    free(board);
    return tap_done();
}
