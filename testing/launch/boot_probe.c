/*
 * Drives src/boot alone. The arguments are steps, taken in order by every rank; see the table at
 * the end. A step that finds something wrong says so and fails the process.
 */
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "armci.h"
#include "base/clock.h"
#include "base/settings.h"
#include "base/system.h"
#include "boot/boot.h"
#include "boot/mpi_bridge.h"

#define MAX_RANKS 64
#define EXPECT(condition) ((condition) ? (void)0 : larm_fatal("probe", "not so: %s", #condition))

static bool has_leaders;

static void start(void)
{
    larm_boot_start(NULL);
    has_leaders = false;
}

/* Prints, say, "PMIx 1/4". */
static void report(void)
{
    printf("%s %d/%d\n", larm_boot_name(), larm_boot_rank(), larm_boot_size());
    fflush(stdout);
}

/* Makes nodes of the first and third of every three ranks of a host, and of the second. */
static int leader_place(int place)
{
    return place % 3 == 2 ? place - 2 : place;
}

static bool is_leader(void)
{
    return leader_place(larm_boot_host()->place) == larm_boot_host()->place;
}

static int leaders[MAX_RANKS];
static size_t leader_count;

static void find_leaders(void)
{
    const struct larm_rank_list *host = larm_boot_host();
    int members[2];
    struct larm_rank_list node = {members, 0, is_leader() ? 0 : 1};

    for (int place = 0; place < host->count; place++)
        if (leader_place(place) == leader_place(host->place))
            members[node.count++] = host->ranks[place];
    int *leader_of = larm_boot_find_leaders(&node);

    EXPECT(larm_boot_size() <= MAX_RANKS && (leader_of != NULL) == is_leader());
    for (int place = 0; leader_of && place < host->count; place++)
        EXPECT(leader_of[host->ranks[place]] == host->ranks[leader_place(place)]);
    leader_count = 0;
    for (int rank = 0; leader_of && rank < larm_boot_size(); rank++)
        if (leader_of[rank] == rank)
            leaders[leader_count++] = rank;
    free(leader_of);
    has_leaders = true;
}

/* Each round has other contents, so that a stale value cannot pass. */
static void check_gather(void (*gather)(const void *, void *, size_t), const int *ranks,
                         size_t count, size_t words)
{
    static uint64_t round;
    uint64_t *mine = larm_calloc(words, sizeof *mine);
    uint64_t *all = larm_calloc(count * words, sizeof *all);

    round++;
    for (size_t i = 0; i < words; i++)
        mine[i] = larm_mix(round, (size_t)larm_boot_rank() * words + i);
    gather(count > 0 ? mine : NULL, count > 0 ? all : NULL, words * sizeof *mine);
    for (size_t i = 0; i < count * words; i++)
        EXPECT(all[i] == larm_mix(round, (size_t)ranks[i / words] * words + i % words));
    free(mine);
    free(all);
}

static void exchange_words(size_t words)
{
    const struct larm_rank_list *host = larm_boot_host();

    EXPECT(host->ranks[host->place] == larm_boot_rank());
    check_gather(larm_boot_exchange_on_host, host->ranks, (size_t)host->count, words + 1);
    if (!has_leaders)
        find_leaders();
    check_gather(larm_boot_exchange_among_leaders, leaders, leader_count, words);
}

static void exchange(void)
{
    exchange_words(1);
    exchange_words(0);
    exchange_words(300);
}

static void cycle(void)
{
    for (int i = 0; i < 20; i++) {
        start();
        exchange_words(8);
        larm_boot_stop();
    }
}

static uint64_t processor_time(void)
{
    struct timespec time;

    EXPECT(clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &time) == 0);
    return (uint64_t)time.tv_sec * LARM_SECOND + (uint64_t)time.tv_nsec;
}

/* For a second, and then until the script makes its file, if it names one. */
static void linger(void)
{
    const char *release = getenv("TEST_RELEASE");

    larm_sleep(LARM_SECOND);
    while (release && access(release, F_OK) != 0)
        larm_sleep(10 * LARM_MILLISECOND);
}

/* Rank 0 comes late. The others must wait for it, mostly asleep. */
static void late(void)
{
    exchange_words(0);
    const uint64_t start_time = larm_now();
    const uint64_t used = processor_time();

    if (larm_boot_rank() == 0)
        linger();
    exchange_words(1);
    EXPECT(processor_time() - used < larm_max(larm_now() - start_time, LARM_SECOND) / 4);
}

static void sleep_on(void)
{
    larm_sleep(120 * LARM_SECOND);
}

static void *fail_in_background(void *unused)
{
    (void)unused;
    larm_boot_mark_background_thread();
    larm_fatal("probe", "failing on purpose");
}

/* The last rank fails while the others sleep. */
static void fail(void)
{
    if (larm_boot_rank() == larm_boot_size() - 1)
        larm_fatal("probe", "failing on purpose");
    larm_sleep(600 * LARM_SECOND);
}

static void fail_in_thread(void)
{
    pthread_t thread;

    if (larm_boot_rank() == larm_boot_size() - 1)
        EXPECT(pthread_create(&thread, NULL, fail_in_background, NULL) == 0);
    larm_sleep(600 * LARM_SECOND);
}

/* The child's exit handlers must leave the parent's connection alone. */
static void fork_and_exit(void)
{
    const pid_t child = fork();
    int status;

    if (child == 0)
        exit(EXIT_SUCCESS);
    EXPECT(child > 0 && waitpid(child, &status, 0) == child && status == 0);
}

static int count_inherited_sockets(void)
{
    struct stat file;
    int count = 0;

    for (int fd = 0; fd < 256; fd++)
        count += fstat(fd, &file) == 0 && S_ISSOCK(file.st_mode) && fcntl(fd, F_GETFD) == 0;
    return count;
}

static void start_and_hide_sockets(void)
{
    const int before = count_inherited_sockets();

    start();
    EXPECT(count_inherited_sockets() == before);
}

/* The last rank is killed once the others wait for it. */
static void vanish(void)
{
    if (larm_boot_rank() == larm_boot_size() - 1) {
        larm_sleep(LARM_SECOND / 2);
        raise(SIGKILL);
    }
    exchange_words(1);
}

static void start_mpi(void)
{
    larm_mpi_init(NULL, NULL);
}

static void stop_with_mpi(void)
{
    larm_mpi_at_finalize(larm_boot_stop);
    larm_mpi_at_finalize(larm_boot_stop);
}

#if LONGARM_HAVE_MPI
static void use_mpi(void)
{
    const int one = 1;
    int sum = 0;

    EXPECT(MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD) == MPI_SUCCESS);
    EXPECT(sum == larm_boot_size());
}

/* Joins the even and the odd ranks as two jobs, each in reverse. */
static void start_halves(void)
{
    const int rank = larm_boot_rank();
    const int size = larm_boot_size();
    MPI_Comm half;

    EXPECT(MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &half) == MPI_SUCCESS);
    larm_boot_start(&half);
    has_leaders = false;
    EXPECT(MPI_Comm_free(&half) == MPI_SUCCESS);
    EXPECT(larm_boot_rank() == (size - 1 - rank) / 2);
}

static void check_communicator(const int *ranks, int count, int expected_rank)
{
    MPI_Errhandler handler;
    MPI_Comm comm;
    int rank;
    int size;

    larm_mpi_comm_create(ranks, count, true, 0, &comm);
    larm_mpi_comm_place(&comm, &rank, &size);
    EXPECT(rank == expected_rank && size == count);
    EXPECT(MPI_Comm_get_errhandler(comm, &handler) == MPI_SUCCESS);
    EXPECT(handler == MPI_ERRORS_ARE_FATAL);
    EXPECT(MPI_Errhandler_free(&handler) == MPI_SUCCESS);
    larm_mpi_comm_free(&comm);
    EXPECT(comm == MPI_COMM_NULL);
}

/* One of the whole job, and one of all but rank 0 in reverse, which rank 0 knows nothing of. */
static void communicators(void)
{
    const int rank = larm_boot_rank();
    const int size = larm_boot_size();
    int *ranks = larm_calloc((size_t)size, sizeof *ranks);

    for (int i = 0; i < size; i++)
        ranks[i] = i;
    check_communicator(ranks, size, rank);
    for (int i = 0; i < size; i++)
        ranks[i] = size - 1 - i;
    if (rank > 0)
        check_communicator(ranks, size - 1, size - 1 - rank);
    free(ranks);
}

/* Rank 1's synchronous send ends only if rank 0, which calls nothing else, lets MPI advance. */
static void progress(void)
{
    static char message[1 << 20];
    MPI_Request request;

    if (larm_boot_rank() == 0) {
        volatile char *last = &message[sizeof message - 1];

        EXPECT(MPI_Irecv(message, sizeof message, MPI_CHAR, 1, 0, MPI_COMM_WORLD, &request) == 0);
        while (*last == 0)
            larm_boot_progress(false);
        EXPECT(MPI_Wait(&request, MPI_STATUS_IGNORE) == MPI_SUCCESS);
    } else if (larm_boot_rank() == 1) {
        memset(message, 1, sizeof message);
        larm_sleep(100 * LARM_MILLISECOND);
        EXPECT(MPI_Ssend(message, sizeof message, MPI_CHAR, 0, 0, MPI_COMM_WORLD) == MPI_SUCCESS);
    }
}
#endif

static const struct {
    const char *name;
    void (*take)(void);
} steps[] = {
    {"start", start},
    {"start-sockets", start_and_hide_sockets},
    {"vanish", vanish},
    {"stop", larm_boot_stop},
    {"report", report},
    {"exchange", exchange},
    {"cycle", cycle},
    {"late", late},
    {"sleep", sleep_on},
    {"fail", fail},
    {"fail-in-thread", fail_in_thread},
    {"fork", fork_and_exit},
    {"start-mpi", start_mpi},
    {"stop-mpi", larm_mpi_finalize},
    {"stop-with-mpi", stop_with_mpi},
#if LONGARM_HAVE_MPI
    {"use-mpi", use_mpi},
    {"start-halves", start_halves},
    {"communicators", communicators},
    {"progress", progress},
#endif
};

int main(int argc, char **argv)
{
    static const struct larm_fatal_hooks hooks = {.abort = larm_boot_abort};

    larm_settings_load();
    larm_log_set_hooks(&hooks);
    for (int i = 1; i < argc; i++) {
        size_t step = 0;

        while (step < LARM_COUNT_OF(steps) && strcmp(steps[step].name, argv[i]) != 0)
            step++;
        EXPECT(step < LARM_COUNT_OF(steps));
        const uint64_t before = larm_now();
        steps[step].take();
        larm_debug("%s took %.2f ms", argv[i], (double)(larm_now() - before) / 1e6);
    }
    return EXIT_SUCCESS;
}
