/* The rules behind the findings, on invented jobs of ten seconds whose times are exact. */
#include "report/findings.h"

#include <stdlib.h>
#include <string.h>

#include "tap.h"
#include "tools/invented.h"

#define MS LARM_MILLISECOND
#define PATCH (64 * LARM_KIB)

static struct invented_job job;
static struct larm_findings found;
static char kinds[128];

static void judge_for(uint64_t elapsed, int ranks, int nodes, void (*act)(int rank))
{
    job = (struct invented_job){ranks, nodes, NULL, elapsed, act};
    const struct larm_report report = invented_report(&job, 0, ranks - 1);

    found = larm_report_findings(&report);
    kinds[0] = '\0';
    for (size_t i = 0; i < found.count; i++)
        snprintf(kinds + strlen(kinds), sizeof kinds - strlen(kinds), "%s%s", i ? " " : "",
                 found.list[i].kind);
    free(report.summary);
}

static void judge(int ranks, int nodes, void (*act)(int rank))
{
    judge_for(10 * LARM_SECOND, ranks, nodes, act);
}

#define CHECK_SAYS(text, words) CHECK_THAT(strstr(text, words), "\"%s\" has \"%s\"", text, words)

static void wait_in_barrier(uint64_t time)
{
    invented_calls(1, LARM_ACTIVITY_BARRIER, LARM_NO_PEER, 0, time);
}

/* It communicates for most of its time, evenly, and draws a few tasks from one counter. */
static void act_well(int rank)
{
    for (int peer = 0; peer < job.ranks; peer++) {
        invented_calls(100, LARM_ACTIVITY_GET, peer, PATCH, (uint64_t)(4 + peer % 3) * MS);
        invented_calls(100, LARM_ACTIVITY_RMW, peer, 8, 4 * MS);
    }
    invented_calls(100, LARM_ACTIVITY_RMW, 0, 8, MS);
    wait_in_barrier((uint64_t)(1000 + 100 * rank) * MS);
    invented_profile.usage.queued = 500 * MS;
}

static void a_healthy_job_has_none(void)
{
    static const int shapes[][2] = {{1, 1}, {2, 1}, {2, 2}, {6, 3}, {8, 8}};

    for (size_t i = 0; i < COUNT_OF(shapes); i++) {
        judge(shapes[i][0], shapes[i][1], act_well);
        CHECK_TEXT(kinds, "");
    }
}

static uint64_t delay;

static void wait_for_rank_2(int rank)
{
    wait_in_barrier(rank == 2 ? MS : delay);
}

static void a_straggler_is_named(void)
{
    delay = 2100 * MS;
    judge(6, 3, wait_for_rank_2);
    CHECK_TEXT(kinds, "straggler");
    CHECK_SAYS(found.list[0].claim, "Rank 2 on host2 ");
    CHECK_SAYS(found.list[0].evidence, "2.10 s each, or 21%");
    delay = 1900 * MS;
    judge(6, 3, wait_for_rank_2);
    CHECK_TEXT(kinds, "");
}

static void a_short_job_is_not_judged(void)
{
    delay = 300 * MS;
    judge_for(400 * MS, 6, 3, wait_for_rank_2);
    CHECK_TEXT(kinds, "");
}

static void hang_but_for_rank_4(int rank)
{
    invented_profile.call_start = rank == 4 ? 0 : LARM_SECOND;
}

static void calls_that_never_return_show_a_straggler(void)
{
    judge(6, 3, hang_but_for_rank_4);
    CHECK_TEXT(kinds, "straggler");
    CHECK_SAYS(found.list[0].claim, "Rank 4 ");
}

/* Node 1's ranks spend their time in gets, while the others finish and wait in the barrier. */
static void get_with_node_1_slow(int rank)
{
    uint64_t spent = 0;

    for (int node = 0; node < job.nodes; node++) {
        const bool is_slow = (node == 1) != (rank % job.nodes == 1);
        const uint64_t each = (is_slow ? 9000 : 900) * MS / 10 / (uint64_t)job.nodes;

        invented_calls(10, LARM_ACTIVITY_GET, node, PATCH, each);
        spent += 10 * each;
    }
    wait_in_barrier(9000 * MS - spent);
}

static void a_slow_node_is_named_and_is_no_straggler(void)
{
    judge(6, 3, get_with_node_1_slow);
    CHECK_TEXT(kinds, "slow-link");
    CHECK_SAYS(found.list[0].claim, "node 1, which has rank 1 on host1.");
    CHECK_SAYS(found.list[0].evidence, "took 300 ms each, for 64 KiB");
    CHECK_SAYS(found.list[0].evidence, "took 30.0 ms, for 64 KiB");
}

static void so_it_is_among_hundreds(void)
{
    judge(256, 128, get_with_node_1_slow);
    CHECK_TEXT(kinds, "slow-link");
    CHECK_SAYS(found.list[0].claim, "node 1 on host1.");
}

static void get_much_from_rank_1(int rank)
{
    for (int peer = 0; peer < job.ranks; peer++)
        if (peer != rank)
            invented_calls(20, LARM_ACTIVITY_GET, peer, peer == 1 ? 100 * PATCH : PATCH,
                           peer == 1 ? 400 * MS : 4 * MS);
}

static void get_little_from_rank_1(int rank)
{
    for (int peer = 0; peer < job.ranks; peer++)
        if (peer != rank)
            invented_calls(peer == 1 ? 2000 : 20, LARM_ACTIVITY_GET, peer,
                           peer == 1 ? PATCH / 100 : PATCH, 4 * MS);
}

static void a_busy_target_is_not_a_slow_one(void)
{
    judge(3, 3, get_much_from_rank_1);
    CHECK_TEXT(kinds, "");
    judge(3, 3, get_little_from_rank_1);
    CHECK_TEXT(kinds, "");
}

static enum larm_activity contended;

static void contend_at_rank_1(int rank)
{
    for (int peer = 0; peer < job.ranks; peer++)
        invented_calls(10, LARM_ACTIVITY_GET, peer, 1024, MS / 10);
    invented_calls(1000, contended, 1, 8, rank % job.nodes == 1 ? MS / 100 : 6 * MS);
}

static void a_hot_spot_is_named_and_is_no_slow_link(void)
{
    contended = LARM_ACTIVITY_RMW;
    judge(6, 3, contend_at_rank_1);
    CHECK_TEXT(kinds, "hot-counter");
    CHECK_SAYS(found.list[0].claim, "counter of rank 1 on host1 ");
    contended = LARM_ACTIVITY_LOCK;
    judge(6, 3, contend_at_rank_1);
    CHECK_TEXT(kinds, "hot-mutex");
}

static void get_words_from_the_next(int rank)
{
    invented_calls(3000, LARM_ACTIVITY_GET, (rank + 1) % job.ranks, 8, MS);
}

static void tiny_transfers_count_only_between_nodes(void)
{
    judge(4, 4, get_words_from_the_next);
    CHECK_TEXT(kinds, "tiny-transfers");
    CHECK_SAYS(found.list[0].evidence, "12,000 puts, gets and accumulates moved 8 B each");
    judge(4, 1, get_words_from_the_next);
    CHECK_TEXT(kinds, "");
}

static void lack_cores_on_node_2(int rank)
{
    invented_profile.usage =
        (struct larm_usage){.queued = rank % job.nodes == 2 ? 6000 * MS : 0, .switches = 1000};
}

static void one_overloaded_host_is_named(void)
{
    judge(200, 100, lack_cores_on_node_2);
    CHECK_TEXT(kinds, "oversubscription");
    CHECK_SAYS(found.list[0].claim, "Host host2 ");
    CHECK_SAYS(found.list[0].evidence, "60% of the time, and were switched out 2,000 times");
    CHECK_SAYS(found.list[0].remedy, "other programs");
    judge(3 * 130, 3, lack_cores_on_node_2);
    CHECK_SAYS(found.list[0].remedy, "fewer ranks");
}

static void do_all_wrong(int rank)
{
    lack_cores_on_node_2(rank);
    if (rank == 0)
        return;
    invented_calls(1000, LARM_ACTIVITY_RMW, 0, 8, 3 * MS);
    invented_calls(1000, LARM_ACTIVITY_GET, (rank + 1) % job.ranks, 8, 26 * MS / 10);
    wait_in_barrier(4000 * MS);
}

static void the_costliest_three_come_in_order(void)
{
    judge(6, 3, do_all_wrong);
    CHECK_TEXT(kinds, "oversubscription straggler hot-counter");
}

int main(void)
{
    TAP_RUN(a_healthy_job_has_none);
    TAP_RUN(a_straggler_is_named);
    TAP_RUN(a_short_job_is_not_judged);
    TAP_RUN(calls_that_never_return_show_a_straggler);
    TAP_RUN(a_slow_node_is_named_and_is_no_straggler);
    TAP_RUN(so_it_is_among_hundreds);
    TAP_RUN(a_busy_target_is_not_a_slow_one);
    TAP_RUN(a_hot_spot_is_named_and_is_no_slow_link);
    TAP_RUN(tiny_transfers_count_only_between_nodes);
    TAP_RUN(one_overloaded_host_is_named);
    TAP_RUN(the_costliest_three_come_in_order);
    return tap_done();
}
