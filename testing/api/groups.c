/* Groups and domains. */
#include "support/common.h"

/* Collective over the members: the group is exactly these world ranks, in this order. */
static void check_members(ARMCI_Group *group, const int *members, int size)
{
    int expected_rank = -1;
    int rank = -2;
    long sum = me + 1;
    long expected_sum = 0;

    for (int i = 0; i < size; i++) {
        expected_rank = members[i] == me ? i : expected_rank;
        expected_sum += members[i] + 1;
    }
    CHECK_EQ(size_of(group), size);
    CHECK_EQ(ARMCI_Group_rank(group, &rank) != 0, expected_rank < 0);
    if (!CHECK_EQ(rank, expected_rank) || rank < 0)
        return;
    for (int i = 0; i < size; i++)
        CHECK_EQ(ARMCI_Absolute_id(group, i), members[i]);
    armci_msg_group_lgop(&sum, 1, "+", group);
    CHECK_EQ(sum, expected_sum);
}

/* first, first + step and so on, while they are ranks. Returns how many, and fills members. */
static int list_ranks(int first, int step, int **members)
{
    int size = 0;

    *members = zeroed((size_t)nproc, sizeof **members);
    for (int proc = first; proc >= 0 && proc < nproc; proc += step)
        (*members)[size++] = proc;
    return size;
}

static void check_progression(ARMCI_Group *group, int first, int step)
{
    int *members;
    const int size = list_ranks(first, step, &members);

    check_members(group, members, size);
    free(members);
}

static void create_and_check(int first, int step)
{
    int *members;
    const int size = list_ranks(first, step, &members);
    ARMCI_Group group;

    ARMCI_Group_create(size, members, &group);
    memset(members, 0xff, (size_t)nproc * sizeof *members);
    free(members);
    check_progression(&group, first, step);
    ARMCI_Group_free(&group);
}

static void created_in_each_of_the_ways_that_clients_use(void)
{
    ARMCI_Group world = world_group();

    check_progression(&world, 0, 1);
    create_and_check(nproc - 1, -2); /* one list, on members and others */
    create_and_check(me % 2, 2);     /* disjoint lists at once */
    create_and_check(me, nproc);     /* oneself */
    create_and_check(nproc, 1);      /* nobody */
    if (me % 2 == 0)
        create_and_check(0, 2); /* by the members alone */
}

static void lists_are_relative_to_the_parent(void)
{
    ARMCI_Group reversed = ring_group(-1, -1, nproc);
    ARMCI_Group child;
    ARMCI_Group grandchild;
    int *evens;
    const int size = list_ranks(0, 2, &evens);

    ARMCI_Group_create_child(size, evens, &child, &reversed);
    ARMCI_Group_free(&reversed);
    check_progression(&child, nproc - 1, -2);
    if (rank_in(&child) >= 0) {
        ARMCI_Group_create_child(1, (int[]){size - 1}, &grandchild, &child);
        check_members(&grandchild, (int[]){(nproc - 1) % 2}, 1);
        ARMCI_Group_free(&grandchild);
    }
    ARMCI_Group_free(&child);
    free(evens);
}

static void set_default_from_a_copy(ARMCI_Group group)
{
    ARMCI_Group_set_default(&group);
    explicit_bzero(&group, sizeof group);
}

static void the_default_group_affects_only_creation(void)
{
    ARMCI_Group half = ring_group(me % 2, 2, (nproc + 1 - me % 2) / 2);
    ARMCI_Group found;
    int count = 1;

    set_default_from_a_copy(half);
    ARMCI_Group_get_default(&found);
    check_progression(&found, me % 2, 2);
    ARMCI_Group_create(1, (int[]){0}, &found);
    check_members(&found, (int[]){me % 2}, 1);
    ARMCI_Group_free(&found);

    void **blocks = allocate(8);

    CHECK(blocks[0] && blocks[nproc - 1]);
    release(blocks);
    CHECK_EQ(armci_msg_me(), me);
    CHECK_EQ(armci_msg_nproc(), nproc);
    armci_msg_igop(&count, 1, "+");
    CHECK_EQ(count, nproc);
    set_default_from_a_copy(world_group());
    ARMCI_Group_get_default(&found);
    check_progression(&found, 0, 1);
    ARMCI_Group_free(&half);
}

static void split_and_dup(void)
{
    const int last_of_my_kind = nproc - 1 - (nproc - 1 - me) % 2;
    ARMCI_Group world = world_group();
    ARMCI_Group part;
    ARMCI_Group copy;

    CHECK_EQ(ARMCIX_Group_split(&world, 1000 * (me % 2), -me, &part), 0);
    CHECK_EQ(ARMCIX_Group_dup(&part, &copy), 0);
    check_progression(&part, last_of_my_kind, -2);
    ARMCI_Group_free(&part);
    check_progression(&copy, last_of_my_kind, -2);
    ARMCI_Group_free(&copy);

    /* Equal keys keep the parent's order. */
    CHECK_EQ(ARMCIX_Group_split(&world, me == 0 ? -1 : 5, 0, &part), 0);
    if (me == 0)
        CHECK_EQ(rank_in(&part), -1);
    else
        check_progression(&part, 1, 1);
    ARMCI_Group_free(&part);
}

/* Members have made different numbers of groups before, and still agree on each new one. */
static void overlapping_groups_never_mix(void)
{
    enum { LIVE = 6 };
    ARMCI_Group groups[LIVE];
    uint64_t state = tap_seed();

    for (int i = 0; i < LIVE; i++)
        groups[i] = random_group(&state);
    for (int round = 0; round < LIVE + scaled(100); round++) {
        ARMCI_Group *group = &groups[random_below(&state, LIVE)];
        const int root = (int)random_below(&state, (size_t)size_of(group));
        int token = rank_in(group) == root ? round : -1;

        if (rank_in(group) >= 0) {
            armci_msg_group_bcast_scope(SCOPE_ALL, &token, sizeof token,
                                        ARMCI_Absolute_id(group, root), group);
            CHECK_EQ(token, round);
            armci_msg_group_igop(&token, 1, "+", group);
            CHECK_EQ(token, round * size_of(group));
        }
        if (one_in(&state, 3)) {
            ARMCI_Group_free(group);
            *group = random_group(&state);
        }
    }
    for (int i = 0; i < LIVE; i++)
        ARMCI_Group_free(&groups[i]);
}

static void domains_are_equal_blocks_of_ranks(void)
{
    const int count = armci_domain_count(ARMCI_DOMAIN_SMP);

    REQUIRE(count >= 1 && nproc % count == 0);

    const int size = nproc / count;

    CHECK_EQ(armci_domain_my_id(ARMCI_DOMAIN_SMP), me / size);
    CHECK_EQ(armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1), size);
    CHECK_EQ(armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, -1, me % size), me);
    for (int proc = 0; proc < nproc; proc++) {
        const bool together = proc / size == me / size;

        CHECK_EQ(armci_domain_id(ARMCI_DOMAIN_SMP, proc), proc / size);
        CHECK_EQ(armci_domain_nprocs(ARMCI_DOMAIN_SMP, proc / size), size);
        CHECK_EQ(armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, proc / size, proc % size), proc);
        CHECK_EQ(armci_domain_same_id(ARMCI_DOMAIN_SMP, proc), together);
        CHECK_EQ(armci_sameclusnode(proc), together);
        CHECK_EQ(ARMCI_Same_node(proc), together);
    }
}

static void a_domain_can_load_and_store_its_memory(void)
{
    void **blocks = allocate((size_t)nproc * sizeof(int));

    for (int proc = 0; proc < nproc; proc++)
        if (armci_domain_same_id(ARMCI_DOMAIN_SMP, proc))
            ((int *)blocks[proc])[me] = 100 * proc + me + 1;
    ARMCI_Barrier();
    for (int proc = 0; proc < nproc; proc++) {
        const bool together = armci_domain_same_id(ARMCI_DOMAIN_SMP, proc);

        CHECK_EQ(((int *)blocks[me])[proc], together ? 100 * me + proc + 1 : 0);
        CHECK_EQ(ARMCI_GetValueInt((int *)blocks[proc] + proc, proc), 101 * proc + 1);
    }
    release(blocks);
}

FAMILY(groups, CASE(created_in_each_of_the_ways_that_clients_use, ANY_JOB),
       CASE(lists_are_relative_to_the_parent, ANY_JOB),
       CASE(the_default_group_affects_only_creation, ANY_JOB), CASE(split_and_dup, ANY_JOB),
       CASE(overlapping_groups_never_mix, ANY_JOB),
       CASE(domains_are_equal_blocks_of_ranks, ANY_JOB),
       CASE(a_domain_can_load_and_store_its_memory, ANY_JOB));
