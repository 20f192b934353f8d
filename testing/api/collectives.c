/* Barriers, broadcasts, gathers, selections, trees and address exchanges. */
#include "support/scopes.h"

enum { LARGEST = MIB + 5, SPARE = 8 };

static void no_rank_leaves_a_barrier_early(void)
{
    ARMCI_Group group = ring_group(-1, -1, nproc);
    void **blocks = allocate(sizeof(int64_t));

    for (int round = 1; round <= 3 * nproc + scaled(100); round++) {
        if (round <= 3 * nproc && round % nproc == me)
            sleep_ms(3);
        ARMCIX_Fetch_add64(blocks[0], 1, 0);
        if (round % 3 == 0)
            ARMCI_Barrier();
        else if (round % 3 == 1)
            armci_msg_barrier();
        else
            armci_msg_group_barrier(&group);

        const int64_t arrivals = ARMCIX_Fetch_add64(blocks[0], 0, 0);

        CHECK(arrivals >= (int64_t)round * nproc && arrivals < (int64_t)(round + 1) * nproc);
    }
    release(blocks);
    ARMCI_Group_free(&group);
}

static void *before_broadcast(int bytes, int root)
{
    void *buffer = zeroed((size_t)bytes + SPARE, 1);

    if (me == root)
        fill(buffer, (size_t)bytes, bytes + root);
    return buffer;
}

static void after_broadcast(void *buffer, int bytes, int root)
{
    CHECK_THAT(is_filled(buffer, (size_t)bytes, bytes + root), "%d bytes from %d are wrong", bytes,
               root);
    CHECK(is_all(at(buffer, (size_t)bytes), SPARE, 0));
    free(buffer);
}

static void broadcasts_of_every_size_from_every_root(void)
{
    uint64_t state = tap_seed();

    for (int round = 0; round < 2 + nproc + scaled(50); round++) {
        const int bytes = round < 2 ? round * LARGEST : (int)random_size(&state, LARGEST / 4);
        const int root = round % nproc;
        void *buffer = before_broadcast(bytes, root);

        if (round % 2)
            armci_msg_bcast(buffer, bytes, root);
        else
            armci_msg_brdcst(buffer, bytes, root);
        after_broadcast(buffer, bytes, root);
    }
}

static void a_root_may_run_far_ahead(void)
{
    if (me == nproc - 1)
        sleep_ms(50);
    for (int round = 0; round < 100 + scaled(3000); round++) {
        int value = me == 0 ? round : -1;

        armci_msg_bcast(&value, sizeof value, 0);
        CHECK_EQ(value, round);
    }
}

/* group is NULL for the call that takes none. */
static void broadcast_in_every_scope(ARMCI_Group *group)
{
    ARMCI_Group world = world_group();

    for (int kind = 0; kind < SCOPES; kind++) {
        const struct scope scope = scope_of(kind, group ? group : &world);

        for (int i = 0; scope.rank >= 0 && i < 2 * scope.size; i++) {
            const int bytes = i % 2 ? 70001 : 12;
            const int root = scope.members[i / 2];
            void *buffer = before_broadcast(bytes, root);

            if (group)
                armci_msg_group_bcast_scope(kind, buffer, bytes, root, group);
            else
                armci_msg_bcast_scope(kind, buffer, bytes, root);
            after_broadcast(buffer, bytes, root);
        }
    }
}

static void scoped_broadcasts(void)
{
    ARMCI_Group group = ring_group(-2, -1, nproc > 2 ? nproc - 1 : nproc);

    broadcast_in_every_scope(NULL);
    if (rank_in(&group) >= 0)
        broadcast_in_every_scope(&group);
    ARMCI_Group_free(&group);
}

static void cluster_broadcasts(void)
{
    ARMCI_Group reversed = ring_group(-1, -1, nproc);
    const int master =
        armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, armci_domain_my_id(ARMCI_DOMAIN_SMP), 0);
    /* Two runs of members, which broadcast at the same time. */
    const bool in_first_run = rank_in(&reversed) < nproc / 3;
    const int first = in_first_run ? 0 : nproc / 3;
    const int count = in_first_run ? nproc / 3 : nproc - first;
    void *buffer = before_broadcast(333, master);

    armci_msg_clus_brdcst(buffer, 333);
    after_broadcast(buffer, 333, master);
    buffer = before_broadcast(444, nproc - 1 - first);
    armci_grp_clus_brdcst(buffer, 444, first, count, &reversed);
    after_broadcast(buffer, 444, nproc - 1 - first);
    ARMCI_Group_free(&reversed);
}

struct record {
    double key; /* of any type */
    int proc;
    char payload[300];
};

enum contest { EVERYONE, SOME_ABSTAIN, ALL_TIE, CONTESTS };

static int key_of(enum contest contest, int proc)
{
    return contest == ALL_TIE ? -4 : (proc * 7 + 3) % 263 * (proc % 2 ? -1 : 1);
}

static bool contributes(enum contest contest, const struct scope *scope, int rank)
{
    return contest != SOME_ABSTAIN || rank % 2 == (scope->size - 1) % 2;
}

static struct record record_of(enum contest contest, int type, int proc)
{
    struct record record = {.proc = proc};

    store_value(type, &record.key, key_of(contest, proc));
    fill(record.payload, sizeof record.payload, proc);
    return record;
}

static void check_selection(int kind, int type, int sign, enum contest contest)
{
    ARMCI_Group world = world_group();
    const struct scope scope = scope_of(kind, &world);
    const char *op = sign > 0 ? "max" : "min";
    struct record record = record_of(contest, type, me);
    bool winner_contributed = false;

    if (scope.rank < 0)
        return;
    if (kind == SCOPE_ALL && type % 2)
        armci_msg_sel(&record, sizeof record, op, type, contributes(contest, &scope, scope.rank));
    else
        armci_msg_sel_scope(kind, &record, sizeof record, op, type,
                            contributes(contest, &scope, scope.rank));

    const struct record whole = record_of(contest, type, record.proc);
    int extremes[] = {record.proc, -record.proc};

    CHECK_BYTES(&record, &whole, sizeof record);
    for (int i = 0; i < scope.size; i++) {
        if (contributes(contest, &scope, i)) {
            CHECK(sign * key_of(contest, record.proc) >= sign * key_of(contest, scope.members[i]));
            winner_contributed = winner_contributed || scope.members[i] == record.proc;
        }
    }
    CHECK(winner_contributed);
    if (contest == ALL_TIE) {
        armci_msg_gop_scope(kind, extremes, 2, "max", ARMCI_INT);
        CHECK_EQ(extremes[0], -extremes[1]);
    }
}

static void selections_give_one_whole_record(void)
{
    for (int kind = 0; kind < SCOPES; kind++)
        for (int type = 0; type < MESSAGE_TYPES; type++)
            for (int i = 0; i < 2 * CONTESTS; i++)
                if (!is_brief() || i == (kind + type) % (2 * CONTESTS))
                    check_selection(kind, type, i % 2 ? 1 : -1, (enum contest)(i / 2));
}

static int member_or_none(const struct scope *scope, int rank)
{
    return rank < scope->size ? scope->members[rank] : -1;
}

static void binary_trees(void)
{
    ARMCI_Group world = world_group();

    for (int kind = 0; kind < SCOPES; kind++) {
        const struct scope scope = scope_of(kind, &world);
        int links[4] = {-2, -2, -2, -2};

        if (scope.rank < 0)
            continue;
        armci_msg_bintree(kind, &links[0], &links[1], &links[2], &links[3]);
        CHECK_EQ(links[0], scope.members[0]);
        CHECK_EQ(links[1], scope.rank ? scope.members[(scope.rank - 1) / 2] : -1);
        CHECK_EQ(links[2], member_or_none(&scope, 2 * scope.rank + 1));
        CHECK_EQ(links[3], member_or_none(&scope, 2 * scope.rank + 2));
    }
}

static void addresses_are_exchanged(void)
{
    ARMCI_Group reversed = ring_group(-1, -1, nproc);
    void **blocks = allocate(8);
    void **table = zeroed((size_t)nproc, sizeof *table);

    memset(table, 0xee, (size_t)nproc * sizeof *table);
    table[me] = blocks[me];
    armci_exchange_address(table, nproc);
    CHECK_BYTES(table, blocks, (size_t)nproc * sizeof *table);
    table[nproc - 1 - me] = at(blocks[me], 1);
    armci_exchange_address_grp(table, nproc, &reversed);
    for (int proc = 0; proc < nproc; proc++)
        CHECK(table[nproc - 1 - proc] == at(blocks[proc], 1));
    free(table);
    release(blocks);
    ARMCI_Group_free(&reversed);
}

/* Each block's label tells its sender and, unless all get the same one, its receiver. */
static void check_gather(ARMCI_Group *group, size_t bytes, bool each, bool in_place)
{
    const int size = size_of(group);
    const int own = rank_in(group);
    char *dst = zeroed((size_t)size * bytes + SPARE, 1);
    char *apart = zeroed((size_t)size * bytes + 1, 1);
    char *src = in_place ? dst + (size_t)own * bytes : apart;

    for (int to = 0; to < (each ? size : 1); to++)
        fill(src + (size_t)to * bytes, bytes, own * size + to);
    CHECK_EQ((each ? ARMCIX_Alltoall : ARMCIX_Allgather)(bytes ? src : NULL, dst, bytes, group), 0);
    for (int from = 0; from < size; from++)
        CHECK_THAT(is_filled(dst + (size_t)from * bytes, bytes, from * size + (each ? own : 0)),
                   "%zu bytes from member %d are wrong", bytes, from);
    CHECK(is_all(dst + (size_t)size * bytes, SPARE, 0));
    free(apart);
    free(dst);
}

static void gathers_and_all_to_alls_on_any_group(void)
{
    static const size_t edges[] = {0, 1, 128, 129, 40 * KIB + 3};
    uint64_t state = tap_seed();

    for (size_t round = 0; round < COUNT_OF(edges) + (size_t)scaled(30); round++) {
        const bool is_edge = round < COUNT_OF(edges);
        ARMCI_Group group = is_edge ? ring_group(-1, -1, nproc) : random_group(&state);
        const size_t bytes = is_edge ? edges[round] : random_size(&state, 16 * KIB);

        if (rank_in(&group) >= 0) {
            check_gather(&group, bytes, false, round % 2);
            check_gather(&group, bytes, true, false);
        }
        ARMCI_Group_free(&group);
    }
}

FAMILY(collectives, CASE(gathers_and_all_to_alls_on_any_group, ANY_JOB),
       CASE(no_rank_leaves_a_barrier_early, ANY_JOB),
       CASE(broadcasts_of_every_size_from_every_root, ANY_JOB),
       CASE(a_root_may_run_far_ahead, TWO_RANKS), CASE(scoped_broadcasts, ANY_JOB),
       CASE(cluster_broadcasts, ANY_JOB), CASE(selections_give_one_whole_record, ANY_JOB),
       CASE(binary_trees, ANY_JOB), CASE(addresses_are_exchanged, ANY_JOB));
