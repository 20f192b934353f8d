/* Global Arrays' C interface on this library: each family of ARMCI calls that it makes. */
#include <complex.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <armcix.h>
#include <ga.h>
#include <macdecls.h>

#include "ranks.h"

enum { ORDER = 37, ELEMENTS = ORDER * ORDER }; /* prime, so that blocks are uneven */

static int whole_low[] = {0, 0, 0}, whole_high[] = {ORDER - 1, ORDER - 1, ORDER - 1};
static int whole_leading[] = {ORDER, ORDER};

static int create_in(int group, int type, int dimensions)
{
    int extents[] = {ORDER, ORDER, ORDER};
    int array = NGA_Create_config(type, dimensions, extents, "array", NULL, group);

    REQUIRE(array != 0);
    GA_Zero(array);
    return array;
}

static int create(int type, int dimensions)
{
    return create_in(GA_Pgroup_get_default(), type, dimensions);
}

/* A matrix whose element i, counted along the rows, is i. */
static int create_numbered(void)
{
    static double numbers[ELEMENTS];
    int array = create(C_DBL, 2);

    for (int i = 0; i < ELEMENTS; i++)
        numbers[i] = i;
    if (GA_Nodeid() == 0)
        NGA_Put(array, whole_low, whole_high, numbers, whole_leading);
    GA_Sync();
    return array;
}

/* Checks that element i of a matrix is slope * i + offset. */
static void check_linear(int array, double slope, double offset)
{
    static double found[ELEMENTS], expected[ELEMENTS];

    for (int i = 0; i < ELEMENTS; i++)
        expected[i] = slope * i + offset;
    NGA_Get(array, whole_low, whole_high, found, whole_leading);
    CHECK_BYTES(found, expected, sizeof(found));
}

static int sum_to(int n)
{
    return n * (n + 1) / 2;
}

static uint64_t gets_over(const char *path)
{
    char name[32];
    uint64_t calls = 0;

    snprintf(name, sizeof(name), "%s.get.calls", path);
    CHECK_THAT(ARMCIX_Counter(name, &calls) == 0, "no counter %s: is ARMCI_STATS set?", name);
    return calls;
}

/* The system may hold another ARMCI, which a link can pick up unnoticed. */
static void gets_reach_this_library_by_the_expected_path(void)
{
    const char *layout = getenv("TEST_LAYOUT"), *far_path = getenv("TEST_PATH");
    int array = create_numbered();

    REQUIRE(layout && far_path && strlen(layout) == (size_t)nproc);
    CHECK_TEXT(ARMCIX_Version(), LONGARM_VERSION);
    for (int owner = 0; owner < nproc; owner++) {
        const char *path = layout[owner] == layout[me] ? "shm" : far_path;
        uint64_t before = gets_over(path);
        int low[2], high[2];
        double corner;

        NGA_Distribution(array, owner, low, high);
        NGA_Get(array, low, low, &corner, whole_leading);
        CHECK_REAL(corner, low[0] * ORDER + low[1]);
        CHECK_EQ(gets_over(path) - before, 1);
    }
    GA_Destroy(array);
}

/* All ranks draw the same patches, and take turns to write them. */
static void random_patches_match_a_model(void)
{
    static int model[ORDER][ORDER][ORDER], found[ORDER][ORDER][ORDER];
    int array = create(C_INT, 3);
    uint64_t random = tap_seed();

    for (int turn = 1; turn <= scaled(40); turn++) {
        int low[3], high[3];

        for (int d = 0; d < 3; d++) {
            low[d] = (int)(tap_random(&random) % ORDER);
            high[d] = low[d] + (int)(tap_random(&random) % (uint64_t)(ORDER - low[d]));
        }
        for (int i = low[0]; i <= high[0]; i++)
            for (int j = low[1]; j <= high[1]; j++)
                for (int k = low[2]; k <= high[2]; k++)
                    model[i][j][k] = ((turn * ORDER + i) * ORDER + j) * ORDER + k;
        if (turn % nproc == me)
            NGA_Put(array, low, high, &model[low[0]][low[1]][low[2]], whole_leading);
        GA_Sync();
    }
    NGA_Get(array, whole_low, whole_high, found, whole_leading);
    CHECK_BYTES(found, model, sizeof(model));
    GA_Destroy(array);
}

static void concurrent_accumulates_add_up(void)
{
    static double numbers[ELEMENTS];
    int array = create(C_DBL, 2), rounds = scaled(20);
    double scale = me + 1;

    for (int i = 0; i < ELEMENTS; i++)
        numbers[i] = i;
    for (int round = 0; round < rounds; round++)
        NGA_Acc(array, whole_low, whole_high, numbers, whole_leading, &scale);
    GA_Sync();
    check_linear(array, rounds * sum_to(nproc), 0);
    GA_Destroy(array);
}

static void complex_scales_multiply_as_complex(void)
{
    static double complex values[ELEMENTS], found[ELEMENTS];
    double complex scale = 2 + 3 * I;
    int array = create(C_DCPL, 2);

    for (int i = 0; i < ELEMENTS; i++)
        values[i] = (double)i + 5 * I;
    NGA_Acc(array, whole_low, whole_high, values, whole_leading, &scale);
    GA_Sync();
    NGA_Get(array, whole_low, whole_high, found, whole_leading);
    for (int i = 0; i < ELEMENTS; i++)
        CHECK(found[i] == nproc * scale * values[i]);
    GA_Destroy(array);
}

static void scatter_adds_repeated_indices_and_gather_follows(void)
{
    enum { PICKS = 3 * ELEMENTS };
    static int indices[PICKS][2];
    static double ones[PICKS], found[PICKS];
    int array = create_numbered();
    double scale = 2;

    for (int i = 0; i < PICKS; i++) {
        int element = i * 101 % ELEMENTS; /* each one three times */

        indices[i][0] = element / ORDER;
        indices[i][1] = element % ORDER;
        ones[i] = 1;
    }
    NGA_Scatter_acc_flat(array, ones, indices[0], PICKS, &scale);
    GA_Sync();
    NGA_Gather_flat(array, found, indices[0], PICKS);
    for (int i = 0; i < PICKS; i++)
        CHECK_REAL(found[i], i * 101 % ELEMENTS + 3 * scale * nproc);
    GA_Destroy(array);
}

static void every_ticket_is_drawn_once(void)
{
    int counter = create(C_LONG, 1), last = ORDER - 1, tickets = scaled(100) * nproc;
    int *drawn = calloc((size_t)tickets, sizeof(int));

    REQUIRE(drawn);
    for (long ticket; (ticket = NGA_Read_inc(counter, &last, 1)) < tickets;)
        drawn[ticket]++;
    GA_Igop(drawn, tickets, "+");
    for (int i = 0; i < tickets; i++)
        CHECK_EQ(drawn[i], 1);
    free(drawn);
    GA_Destroy(counter);
}

/* Global Arrays does not fence before it unlocks. */
static void a_mutex_guards_a_spread_update(void)
{
    static double values[ELEMENTS];
    int array = create_numbered(), rounds = scaled(10);

    REQUIRE(GA_Create_mutexes(1));
    for (int round = 0; round < rounds; round++) {
        GA_Lock(0);
        NGA_Get(array, whole_low, whole_high, values, whole_leading);
        for (int i = 0; i < ELEMENTS; i++)
            values[i]++;
        NGA_Put(array, whole_low, whole_high, values, whole_leading);
        GA_Unlock(0);
    }
    GA_Sync();
    check_linear(array, 1, rounds * nproc);
    CHECK(GA_Destroy_mutexes());
    GA_Destroy(array);
}

static void non_blocking_lines_are_copied(void)
{
    static double lines[ORDER][ORDER];
    ga_nbhdl_t handles[ORDER];
    int from = create_numbered(), to = create(C_DBL, 2);
    double scale = 1;

    for (int i = 0; i < ORDER; i++)
        NGA_NbGet(from, (int[]){i, 0}, (int[]){i, ORDER - 1}, lines[i], whole_leading, &handles[i]);
    for (int i = 0; i < ORDER; i++) {
        NGA_NbWait(&handles[i]);
        NGA_NbAcc(to, (int[]){i, 0}, (int[]){i, ORDER - 1}, lines[i], whole_leading, &scale,
                  &handles[i]);
    }
    for (int i = 0; i < ORDER; i++)
        NGA_NbWait(&handles[i]);
    GA_Sync();
    check_linear(to, nproc, 0);
    GA_Destroy(to);
    GA_Destroy(from);
}

static void ghosts_hold_the_neighbours_edges(void)
{
    enum { WIDTH = 2 };
    int numbered = create_numbered(), low[2], high[2], extents[2], leading;
    int array = NGA_Create_ghosts(C_DBL, 2, whole_leading, (int[]){WIDTH, WIDTH}, "ghosts", NULL);
    double *block;

    REQUIRE(array != 0);
    GA_Copy(numbered, array);
    GA_Update_ghosts(array);
    NGA_Distribution(array, me, low, high);
    NGA_Access_ghosts(array, extents, (void *)&block, &leading);
    for (int i = 0; i < extents[0]; i++) {
        for (int j = 0; j < extents[1]; j++) {
            int row = (low[0] + i - WIDTH + ORDER) % ORDER;
            int column = (low[1] + j - WIDTH + ORDER) % ORDER;

            CHECK_REAL(block[i * leading + j], row * ORDER + column);
        }
    }
    NGA_Release_ghosts(array);
    GA_Destroy(array);
    GA_Destroy(numbered);
}

static void groups_work_side_by_side(void)
{
    int world = GA_Pgroup_get_default(), group = GA_Pgroup_split_irreg(world, me % 2);
    int members = (nproc + 1 - me % 2) / 2, count = 1, last_member = me;

    GA_Pgroup_set_default(group);
    CHECK_EQ(GA_Nnodes(), members);
    int array = create_numbered();
    GA_Igop(&count, 1, "+");
    CHECK_EQ(count, members);
    GA_Brdcst(&last_member, sizeof(last_member), members - 1);
    CHECK_EQ(last_member, 2 * (members - 1) + me % 2);
    double factor = me % 2 + 2;
    GA_Scale(array, &factor);
    check_linear(array, factor, 0);
    GA_Destroy(array);
    GA_Pgroup_set_default(world);
    CHECK(GA_Pgroup_destroy(group));
}

/* Each domain has a copy of its own, until they are merged. */
static void mirrored_copies_merge(void)
{
    static double numbers[ELEMENTS];
    int array = create_in(GA_Pgroup_get_mirror(), C_DBL, 2);
    double scale = 1;

    for (int i = 0; i < ELEMENTS; i++)
        numbers[i] = i;
    GA_Sync();
    NGA_Acc(array, whole_low, whole_high, numbers, whole_leading, &scale);
    GA_Sync();
    check_linear(array, GA_Cluster_nprocs(GA_Cluster_nodeid()), 0);
    GA_Sync();
    GA_Merge_mirrored(array);
    check_linear(array, nproc, 0);
    GA_Destroy(array);
}

static void algebra_gives_known_results(void)
{
    int numbered = create_numbered(), twice = create(C_DBL, 2), product = create(C_DBL, 2);
    double two = 2, largest = 0, n = ELEMENTS - 1;
    int place[2];

    GA_Shift_diagonal(twice, &two);
    GA_Dgemm('n', 'n', ORDER, ORDER, ORDER, 1, numbered, twice, 0, product);
    check_linear(product, 2, 0);
    CHECK_REAL(GA_Ddot(numbered, numbered), n * (n + 1) * (2 * n + 1) / 6);
    NGA_Select_elem(product, "max", &largest, place);
    CHECK_REAL(largest, 2 * n);
    CHECK(place[0] == ORDER - 1 && place[1] == ORDER - 1);
    GA_Destroy(product);
    GA_Destroy(twice);
    GA_Destroy(numbered);
}

FAMILY(ga, CASE(gets_reach_this_library_by_the_expected_path, ANY_JOB),
       CASE(random_patches_match_a_model, ANY_JOB), CASE(concurrent_accumulates_add_up, ANY_JOB),
       CASE(complex_scales_multiply_as_complex, ANY_JOB),
       CASE(scatter_adds_repeated_indices_and_gather_follows, ANY_JOB),
       CASE(every_ticket_is_drawn_once, ANY_JOB), CASE(a_mutex_guards_a_spread_update, ANY_JOB),
       CASE(non_blocking_lines_are_copied, ANY_JOB),
       CASE(ghosts_hold_the_neighbours_edges, ANY_JOB), CASE(groups_work_side_by_side, TWO_RANKS),
       CASE(mirrored_copies_merge, ANY_JOB), CASE(algebra_gives_known_results, ANY_JOB));

int main(int argc, char **argv)
{
    const struct test_family *const families[] = {&ga_family};

    REQUIRE(MPI_Init(&argc, &argv) == MPI_SUCCESS);
    GA_Initialize();
    REQUIRE(MA_init(C_DBL, 1000000, 1000000));
    int status = ranks_main(argc, argv, families, COUNT_OF(families));
    GA_Terminate();
    REQUIRE(MPI_Finalize() == MPI_SUCCESS);
    return status;
}
