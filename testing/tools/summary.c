/* A rank's profile, and the merging of many into the job's summary. */
#include <pthread.h>
#include <stdlib.h>
#include <string.h>

#include "remote/origin/handle.h"
#include "report/labels.h"
#include "tap.h"
#include "tools/invented.h"

#define THREADS 4
#define CALLS_EACH 20000

static uint64_t counter(const char *name)
{
    uint64_t value = 0;

    CHECK_THAT(larm_profile_read(name, &value), "there is a counter %s", name);
    return value;
}

static struct larm_profile profile;

static void start(void)
{
    memset(&profile, 0, sizeof profile);
    larm_profile_start(&profile);
}

static void record(enum larm_activity activity, enum larm_path path, int bin, uint64_t bytes,
                   uint64_t nanoseconds)
{
    larm_profile_record(
        &(struct larm_profiled_call){activity, path, bin, bytes, nanoseconds, false});
}

static void nothing_is_kept_unless_asked(void)
{
    uint64_t value;

    CHECK(!larm_profile_is_wanted() && !larm_profiling);
    CHECK(!larm_profile_read("shm.put.calls", &value));
}

static void counters_are_read_by_name(void)
{
    static const char *const unknown[] = {
        "", "shm", "shm.put", "shm.put.", "shm.put.callsx", "udp.put.calls", "shmput.calls"};
    uint64_t value;

    start();
    CHECK(larm_profiling);
    record(LARM_ACTIVITY_GET, LARM_PATH_TCP, 3, 5 * LARM_GIB, 70);
    record(LARM_ACTIVITY_GET, LARM_PATH_TCP, 2, 8, 30);
    CHECK_EQ(counter("tcp.get.calls"), 2);
    CHECK_EQ(counter("tcp.get.bytes"), 5 * LARM_GIB + 8);
    CHECK_EQ(counter("tcp.get.nanoseconds"), 100);
    CHECK_EQ(counter("verbs.get.calls"), 0);
    for (size_t i = 0; i < COUNT_OF(unknown); i++)
        CHECK(!larm_profile_read(unknown[i], &value));
    start();
    CHECK_EQ(counter("tcp.get.calls"), 0);
}

static void sizes_fall_in_the_class_that_holds_them(void)
{
    static const uint64_t cases[][2] = {{0, 0},
                                        {1, 1},
                                        {2, 2},
                                        {3, 3},
                                        {8, 4},
                                        {9, 5},
                                        {2 * LARM_GIB, 32},
                                        {2 * LARM_GIB + 1, 33},
                                        {UINT64_MAX, 33}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        start();
        record(LARM_ACTIVITY_ACC, LARM_PATH_SHM, 0, cases[i][0], 1);
        CHECK_EQ(profile.sizes[LARM_ACTIVITY_ACC][cases[i][1]], 1);
    }
    CHECK_EQ(larm_size_class_limit(4), 8);
}

static void a_message_is_traffic_once(void)
{
    start();
    record(LARM_ACTIVITY_SEND, LARM_PATH_SHM, 1, 100, 1);
    record(LARM_ACTIVITY_RECEIVE, LARM_PATH_SHM, 1, 7, 1);
    record(LARM_ACTIVITY_FENCE, LARM_PATH_SHM, 1, 0, 1);
    record(LARM_ACTIVITY_PUT, LARM_PATH_SHM, LARM_NO_BIN, 9, 1);
    CHECK_EQ(profile.traffic[1].calls, 1);
    CHECK_EQ(profile.traffic[1].bytes, 100);
    CHECK_EQ(profile.traffic[0].calls, 0);
}

static void a_target_has_its_transfers_and_its_share_of_waits(void)
{
    static const struct larm_profiled_call calls[] = {
        {LARM_ACTIVITY_GET, LARM_PATH_TCP, 1, 8, 1, false},
        {LARM_ACTIVITY_GET, LARM_PATH_TCP, 1, 8, 10, true},
        {LARM_ACTIVITY_WAIT, LARM_PATH_TCP, 1, 0, 1000, true},
        {LARM_ACTIVITY_LOCK, LARM_PATH_TCP, 1, 0, 10000, true},
        {LARM_ACTIVITY_BARRIER, LARM_PATH_TCP, 1, 0, 100000, true}};

    start();
    for (size_t i = 0; i < COUNT_OF(calls); i++)
        larm_profile_record(&calls[i]);
    larm_profile_record_share(1, 100);
    CHECK_EQ(profile.waiting, 111010);
    CHECK_EQ(profile.uses[1][LARM_USE_FAR].calls, 2);
    CHECK_EQ(profile.uses[1][LARM_USE_FAR].nanoseconds, 111);
    CHECK_EQ(profile.uses[1][LARM_USE_ATOMIC].nanoseconds, 10000);
}

/* Otherwise whichever target is asked last would look slow. */
static void operations_that_are_awaited_together_share_the_time(void)
{
    struct larm_handles handles = {.origins = 1};
    struct larm_handle handle = {0};
    struct larm_handle_slot *slot = NULL;
    static const uint64_t ends[] = {1900, 1920, 2920};
    static const uint64_t shares[] = {300, 310, 1310};

    for (size_t i = 0; i < COUNT_OF(ends); i++)
        slot = larm_handle_add(&handles, 0, &handle);
    larm_handle_time_wait(&handles, 0, handle, 1000);
    for (size_t i = 0; i < COUNT_OF(ends); i++) {
        CHECK_EQ(larm_handle_take_share(slot->parts, ends[i]), shares[i]);
        larm_handle_finish_one(&handles, 0, slot);
    }
    CHECK_EQ(slot->parts[0].timed_until, 0);
    larm_handles_clear(&handles);
}

static void *record_puts(void *unused)
{
    for (int i = 0; i < CALLS_EACH; i++)
        record(LARM_ACTIVITY_PUT, LARM_PATH_SHM, 1, 8, 1);
    return unused;
}

static void threads_lose_no_count(void)
{
    pthread_t threads[THREADS];

    start();
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, record_puts, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        REQUIRE(pthread_join(threads[i], NULL) == 0);
    CHECK_EQ(counter("shm.put.calls"), THREADS * CALLS_EACH);
    CHECK_EQ(profile.traffic[1].bytes, 8 * THREADS * CALLS_EACH);
}

static struct invented_job job;

/* Rank r puts r + 1 bytes to the next, and its wait is a permutation of the ranks. */
static void act(int rank)
{
    invented_calls(1, LARM_ACTIVITY_PUT, (rank + 1) % job.ranks, (uint64_t)rank + 1, 5000);
    invented_calls(1, LARM_ACTIVITY_BARRIER, LARM_NO_PEER, 0,
                   (uint64_t)(rank + 5) * 7 % (uint64_t)job.ranks);
}

/* The first of its parts covers no rank, and each of the others more than there are waiters. */
static struct larm_report merged(int ranks, int nodes)
{
    job = (struct invented_job){ranks, nodes, NULL, LARM_SECOND, act};
    struct larm_report report = invented_report(&job, 0, -1);

    for (int first = 0; first < ranks; first += ranks / 2) {
        const struct larm_report other = invented_report(&job, first, first + ranks / 2 - 1);

        larm_report_merge(&report, other.summary);
        free(other.summary);
    }
    return report;
}

static void a_small_job_is_mapped_by_rank(void)
{
    const struct larm_report report = merged(30, 3);

    CHECK_EQ(report.job->bins, 30);
    CHECK_EQ(larm_report_activity(&report, LARM_ACTIVITY_PUT).bytes, 30 * 31 / 2);
    CHECK_EQ(larm_report_total(&report).calls, 60);
    for (int cell = 0; cell < 30 * 30; cell++)
        CHECK_EQ(report.summary->traffic[cell].bytes,
                 cell % 30 == (cell / 30 + 1) % 30 ? cell / 30 + 1 : 0);
    CHECK_EQ(report.summary->waiter_count, LARM_REPORT_WAITERS);
    for (int i = 0; i < LARM_REPORT_WAITERS; i++) {
        CHECK_EQ(report.summary->waiters[i].waiting, 29 - i);
        CHECK_EQ((report.summary->waiters[i].rank + 5) * 7 % 30, 29 - i);
    }
    CHECK_EQ(report.summary->least_waiter.rank, 25);
    free(report.summary);
}

static void a_larger_job_is_mapped_by_node(void)
{
    const struct larm_report report = merged(130, 2);
    const struct larm_label_text label = larm_bin_label(report.job, 1);

    CHECK_EQ(report.job->bins, 2);
    CHECK_TEXT(label.text, "node 1");
    CHECK_EQ(report.summary->traffic[0].calls, 0);
    CHECK_EQ(report.summary->traffic[1].bytes, 65 * 65);
    CHECK_EQ(report.summary->traffic[2].bytes, 65 * 66);
    free(report.summary);
}

static void a_million_ranks_need_no_more_room(void)
{
    job = (struct invented_job){1000000, 7813, NULL, LARM_SECOND, act};
    const struct larm_report report = invented_report(&job, 7812, 7812);
    const int last = report.job->bins - 1;
    const struct larm_label_text label = larm_bin_label(report.job, last - 1);

    CHECK(report.summary_bytes < 300 * LARM_KIB);
    CHECK_EQ(report.job->bins, 127);
    CHECK_TEXT(label.text, "nodes 7750-7811");
    CHECK_EQ(report.summary->traffic[(size_t)last * 127].bytes, 7813);
    free(report.summary);
}

static void times_have_three_digits(void)
{
    static const struct {
        uint64_t nanoseconds;
        const char *text;
    } cases[] = {{7, "7 ns"},
                 {1234, "1.23 us"},
                 {99960, "100 us"},
                 {999600, "1.00 ms"},
                 {86400 * LARM_SECOND, "86400 s"}};

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct larm_label_text label = larm_time_label(cases[i].nanoseconds);

        CHECK_TEXT(label.text, cases[i].text);
    }
}

int main(void)
{
    TAP_RUN(nothing_is_kept_unless_asked);
    TAP_RUN(counters_are_read_by_name);
    TAP_RUN(sizes_fall_in_the_class_that_holds_them);
    TAP_RUN(a_message_is_traffic_once);
    TAP_RUN(a_target_has_its_transfers_and_its_share_of_waits);
    TAP_RUN(operations_that_are_awaited_together_share_the_time);
    TAP_RUN(threads_lose_no_count);
    TAP_RUN(a_small_job_is_mapped_by_rank);
    TAP_RUN(a_larger_job_is_mapped_by_node);
    TAP_RUN(a_million_ranks_need_no_more_room);
    TAP_RUN(times_have_three_digits);
    larm_profile_stop();
    return tap_done();
}
