/* Groups and collectives, where ComEx's meanings differ most from the native ones. */
#include "client.h"

/* The ranks of one parity, from the highest down. */
struct half {
    int group;
    int size;
    int place; /* the caller's */
    int ranks[MOST_RANKS];
};

static struct half make_half(int parity)
{
    struct half half = {.place = MPI_UNDEFINED};

    for (int rank = nproc - 1; rank >= 0; rank--) {
        if (rank == me && rank % 2 == parity)
            half.place = half.size;
        if (rank % 2 == parity)
            half.ranks[half.size++] = rank;
    }
    ARMCI_Group_create(half.size, half.ranks, &half.group);
    return half;
}

static int sum_of_ranks(const struct half *half)
{
    int sum = 0;

    for (int i = 0; i < half->size; i++)
        sum += half->ranks[i];
    return sum;
}

static void a_group_is_an_int_that_outsiders_may_ask_about(void)
{
    struct half even = make_half(0);
    int copy[] = {even.group, -1};
    int answer = -1;

    CHECK(even.group > WORLD);
    CHECK_EQ(ARMCI_Group_rank(copy, &answer), 0);
    CHECK_EQ(answer, even.place);
    ARMCI_Group_size(copy, &answer);
    CHECK_EQ(answer, even.size);
    CHECK_EQ(ARMCI_Absolute_id(copy, 0), even.ranks[0]);
    if (me % 2 == 0) {
        CHECK_EQ(MPI_Comm_rank(armci_group_comm(copy), &answer), MPI_SUCCESS);
        CHECK_EQ(answer, even.place);
        ARMCI_Group_create_child(1, &even.place, copy, &even.group);
        CHECK_EQ(ARMCI_Absolute_id(copy, 0), me);
        ARMCI_Group_free(copy);
    } else {
        CHECK(armci_group_comm(copy) == MPI_COMM_NULL);
    }
    CHECK_EQ(copy[1], -1);
    ARMCI_Group_free(&even.group);
    CHECK(armci_group_comm(&(int){WORLD}) == ARMCI_COMM_WORLD);
}

static void a_named_group_takes_a_world_rank_for_root(void)
{
    struct half half = make_half(me % 2);
    int value = me;
    long sum = me;

    armci_msg_group_bcast_scope(ALL, &value, sizeof value, half.ranks[0], &half.group);
    CHECK_EQ(value, half.ranks[0]);
    armci_msg_group_lgop(&sum, 1, "+", &half.group);
    CHECK_EQ(sum, sum_of_ranks(&half));
    value = me;
    armci_msg_group_gop_scope(ALL, &value, 1, "min", OF_INT, &half.group);
    CHECK_EQ(value, me % 2);
    armci_msg_group_barrier(&half.group);
    ARMCI_Group_free(&half.group);
}

/* The halves make different numbers of calls, which would not match if they were the world's. */
static void calls_that_name_no_group_use_the_default(void)
{
    struct half half = make_half(me % 2);
    int found = -1;

    ARMCI_Group_set_default(&half.group);
    ARMCI_Group_get_default(&found);
    CHECK(found == half.group && ARMCI_Default_Proc_Group == half.group);
    CHECK(armci_msg_me() == me && armci_msg_nproc() == nproc);
    for (int round = 0; round <= me % 2; round++) {
        void *table[MOST_RANKS] = {0};
        int record[] = {me, -me};
        double sum = me;
        int value = me;

        ARMCI_Barrier();
        armci_msg_barrier();
        armci_msg_bcast(&value, sizeof value, 0);
        CHECK_EQ(value, half.ranks[0]);
        armci_msg_dgop(&sum, 1, "+");
        CHECK_REAL(sum, sum_of_ranks(&half));
        armci_msg_sel_scope(ALL, record, sizeof record, "max", OF_INT, 1);
        CHECK_EQ(record[1], -half.ranks[0]);
        CHECK_EQ((round ? ARMCI_Malloc_memdev(table, 8, "") : ARMCI_Malloc(table, 8)), 0);
        CHECK(table[half.size] == NULL);
        memcpy(table[half.place], &me, sizeof me);

        void *const first = table[0];

        table[0] = half.place == 0 ? first : NULL;
        armci_exchange_address(table, half.size);
        CHECK_EQ(ARMCI_GetValueInt(table[0], half.ranks[0]), half.ranks[0]);
        CHECK_EQ((round ? ARMCI_Free_memdev : ARMCI_Free)(table[half.place]), 0);
    }
    ARMCI_Group_free(&half.group);
    ARMCI_Group_get_default(&found);
    CHECK(found == WORLD && ARMCI_Default_Proc_Group == WORLD);
}

static void ranks_free_in_different_orders(void)
{
    const struct blocks blocks[] = {allocate(8), allocate(8)};

    CHECK_EQ(ARMCI_Free(blocks[me % 2].of[me]), 0);
    CHECK_EQ(ARMCI_Free(blocks[1 - me % 2].of[me]), 0);
}

static void a_block_is_freed_under_any_default(void)
{
    const struct blocks of_world = allocate(8);
    struct half half = make_half(me % 2);
    struct blocks of_half[2];

    CHECK_EQ(ARMCI_Malloc_group(of_half[0].of, 8, &half.group), 0);
    CHECK_EQ(ARMCI_Malloc_group_memdev(of_half[1].of, 8, &half.group, ""), 0);
    CHECK_EQ(ARMCI_Free(of_half[0].of[half.place]), 0);
    CHECK_EQ(ARMCI_Free_group(of_half[1].of[half.place], &half.group), 0);
    ARMCI_Group_set_default(&half.group);
    release(&of_world);
    ARMCI_Group_free(&half.group);
}

static void every_type_is_reduced_as_itself(void)
{
    const long large = 3L << 32;
    int ints[] = {-1, 1};
    long longs[] = {-large, large - 1};
    long long long_longs[] = {-large, large - 1};
    float floats[] = {0.5F, 1};
    double doubles[] = {0.5, 1};

    armci_msg_gop_scope(ALL, ints, 2, "+", OF_INT);
    armci_msg_gop_scope(ALL, longs, 2, "+", OF_LONG);
    armci_msg_gop_scope(ALL, long_longs, 2, "+", OF_LONG_LONG);
    armci_msg_gop_scope(ALL, floats, 2, "+", OF_FLOAT);
    armci_msg_gop_scope(ALL, doubles, 2, "+", OF_DOUBLE);
    CHECK(ints[0] == -nproc && ints[1] == nproc);
    CHECK(longs[0] == -large * nproc && longs[1] == (large - 1) * nproc);
    CHECK_BYTES(long_longs, longs, sizeof longs);
    CHECK_REAL(floats[0] + floats[1], 1.5 * nproc);
    CHECK_REAL(doubles[0] + doubles[1], 1.5 * nproc);
}

static void scopes_mean_what_they_do_in_comex(void)
{
    const int size = armci_domain_nprocs(SMP, armci_domain_my_id(SMP));
    struct half half = make_half(me % 2);
    int tree[4];
    int value = 1;

    armci_msg_gop_scope(MASTERS, &value, 1, "+", OF_INT);
    CHECK_EQ(value, nproc);
    /* None of the rest heeds the default. */
    ARMCI_Group_set_default(&half.group);
    value = 1;
    armci_msg_gop_scope(NODE, &value, 1, "+", OF_INT);
    CHECK_EQ(value, size);
    value = me;
    armci_msg_bcast_scope(NODE, &value, sizeof value, size - 1);
    CHECK_EQ(value, me / size * size + size - 1);
    armci_msg_bintree(ALL, &tree[0], &tree[1], &tree[2], &tree[3]);
    CHECK(tree[0] == 0 && tree[2] == (2 * me + 1 < nproc ? 2 * me + 1 : -1));
    ARMCI_Group_free(&half.group);
}

/* Only the last rank puts, and no message of the collective need follow its data. */
static void broadcasts_and_reductions_complete_earlier_puts(void)
{
    enum { WORDS = 1 << 20, ROUNDS = 6 };
    const struct blocks blocks = allocate(WORDS * sizeof(int));
    int *words = zeroed(WORDS, sizeof *words);

    for (int round = 1; round <= ROUNDS; round++) {
        int value = 0;

        words[WORDS - 1] = round;
        if (me == nproc - 1)
            ARMCI_NbPut(words, blocks.of[partner()], WORDS * sizeof(int), partner(), NULL);
        if (round % 2)
            armci_msg_bcast(&value, sizeof value, 0);
        else
            armci_msg_igop(&value, 1, "+");
        if (suitor() == nproc - 1)
            CHECK_EQ(((int *)blocks.of[me])[WORDS - 1], round);
        ARMCI_Barrier();
    }
    free(words);
    release(&blocks);
}

void run_groups(void)
{
    RUN(a_group_is_an_int_that_outsiders_may_ask_about);
    RUN(a_named_group_takes_a_world_rank_for_root);
    RUN(calls_that_name_no_group_use_the_default);
    RUN(ranks_free_in_different_orders);
    RUN(a_block_is_freed_under_any_default);
    RUN(every_type_is_reduced_as_itself);
    RUN(scopes_mean_what_they_do_in_comex);
    RUN(broadcasts_and_reductions_complete_earlier_puts);
}
