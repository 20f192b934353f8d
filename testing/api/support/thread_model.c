#include "thread_model.h"

#include <pthread.h>

#include "round.h"

enum { THREADS = 4, LONGEST = 96 * KIB, PIECE_BYTES = 9 * KIB, TALLIES = 16 };

/* A rank's global memory that all threads use. */
struct common_words {
    long accumulated[TALLIES];
    long counted;
    long guarded;
};

/* What the threads of a rank share. Its counts are relaxed, so as to hide no race. */
struct rank_state {
    int passes;
    void **words;
    armcix_mutex_hdl_t mutexes;
    void **pieces; /* PIECE_BYTES for each completion identifier */
    void *local_pieces;
    int *taken[2]; /* by queue and identifier: how many times */
    long sent_sum; /* of the numbers of notifications */
    long awaited_sum;
};

struct worker {
    struct rank_state *rank;
    int number; /* also the tag of its messages */
    int pass;
    ARMCI_Group group; /* of all ranks, in the world's order */
    uint64_t agreed;   /* random numbers that are the same on every rank */
    uint64_t own;
};

static int identifiers(const struct rank_state *rank)
{
    return THREADS * rank->passes;
}

static size_t agreed_size(struct worker *worker)
{
    return random_size(&worker->agreed, is_brief() ? LONGEST / 8 : LONGEST);
}

static int agreed_label(struct worker *worker)
{
    return (int)random_below(&worker->agreed, 1 << 20);
}

static void in_another_thread(void *(*body)(void *), void *argument)
{
    pthread_t thread;

    REQUIRE(pthread_create(&thread, NULL, body, argument) == 0);
    REQUIRE(pthread_join(thread, NULL) == 0);
}

/* Sends to the next rank, and receives from the one before. Returns the length received. */
static int pass_on(const struct worker *worker, void *out, void *in, size_t bytes)
{
    int received = -1;

    /* A send may wait for its receiver, so one rank goes first and the rest follow. */
    if (me == 0)
        armci_msg_snd(worker->number, out, (int)bytes, rank_after(1));
    armci_msg_rcv(worker->number, in, (int)bytes, &received, rank_after(-1));
    if (me != 0)
        armci_msg_snd(worker->number, out, (int)bytes, rank_after(1));
    return received;
}

/* ---- Steps on any group ---- */

static void transfer_in(struct worker *worker, ARMCI_Group *group)
{
    const size_t slice_bytes = (size_t)(one_in(&worker->agreed, 4) ? 48 : 4) * KIB;
    const struct round round = {tap_random(&worker->agreed), slice_bytes, 2, is_brief() ? 8 : 40,
                                1};

    if (rank_in(group) >= 0)
        run_round(group, round);
}

static void reduce_in(struct worker *worker, ARMCI_Group *group)
{
    const int count = 1 + (int)(agreed_size(worker) / sizeof(long));
    const long term = agreed_label(worker);

    if (rank_in(group) < 0)
        return;

    const long size = size_of(group);
    long *values = zeroed((size_t)count, sizeof *values);
    int wrong = 0;

    for (int i = 0; i < count; i++)
        values[i] = term + i + rank_in(group);
    armci_msg_group_lgop(values, count, "+", group);
    for (int i = 0; i < count; i++)
        wrong += values[i] != (term + i) * size + size * (size - 1) / 2;
    CHECK_EQ(wrong, 0);
    free(values);
}

/* ---- The steps ---- */

/* Allocation, one-sided calls of every shape, waits, fences and Malloc_local. */
static void transfer(struct worker *worker)
{
    transfer_in(worker, &worker->group);
}

static void reduce(struct worker *worker)
{
    reduce_in(worker, &worker->group);
}

static void broadcast(struct worker *worker)
{
    const size_t bytes = agreed_size(worker);
    const int label = agreed_label(worker);
    void *buffer = zeroed(bytes, 1);

    if (me == label % nproc)
        fill(buffer, bytes, label);
    armci_msg_group_bcast_scope(SCOPE_ALL, buffer, (int)bytes, label % nproc, &worker->group);
    CHECK(is_filled(buffer, bytes, label));
    free(buffer);
}

static void work_in_a_new_group(struct worker *worker)
{
    const int size = 1 + (int)random_below(&worker->agreed, (size_t)nproc);
    const size_t way = random_below(&worker->agreed, 3);
    int *ranks = zeroed((size_t)size, sizeof *ranks);
    ARMCI_Group child;

    for (int i = 0; i < size; i++)
        ranks[i] = nproc - 1 - i;
    if (way == 0)
        CHECK_EQ(ARMCIX_Group_dup(&worker->group, &child), 0);
    else if (way == 1)
        CHECK_EQ(ARMCIX_Group_split(&worker->group, me % size, -me, &child), 0);
    else
        ARMCI_Group_create_child(size, ranks, &child, &worker->group);
    reduce_in(worker, &child);
    transfer_in(worker, &child);
    ARMCI_Group_free(&child);
    free(ranks);
}

static void send_round_the_ring(struct worker *worker)
{
    const size_t bytes = agreed_size(worker);
    const int label = agreed_label(worker);
    void *out = zeroed(bytes, 1);
    void *in = zeroed(bytes, 1);

    fill(out, bytes, label + me);
    CHECK_EQ(pass_on(worker, out, in, bytes), bytes);
    CHECK(is_filled(in, bytes, label + rank_after(-1)));
    free(out);
    free(in);
}

static void gather_from_any_source(struct worker *worker)
{
    const size_t bytes = agreed_size(worker);
    const int label = agreed_label(worker);
    const int tag = THREADS + worker->pass * THREADS + worker->number;
    void *buffer = zeroed(bytes, 1);
    long sources = 0;

    fill(buffer, bytes, label + me);
    armci_msg_snd(tag, buffer, (int)bytes, label % nproc);
    for (int i = 0; me == label % nproc && i < nproc; i++) {
        int received;
        const int source = armci_msg_rcvany(tag, buffer, (int)bytes, &received);

        CHECK((size_t)received == bytes && is_filled(buffer, bytes, label + source));
        sources += source;
    }
    if (me == label % nproc)
        CHECK_EQ(sources, nproc * (nproc - 1) / 2);
    free(buffer);
}

static void add_one(long *word, int proc)
{
    ARMCI_PutValueLong(ARMCI_GetValueLong(word, proc) + 1, word, proc);
}

static void use_a_new_mutex_set(struct worker *worker)
{
    const int owner = (int)random_below(&worker->agreed, (size_t)nproc);
    armcix_mutex_hdl_t set = ARMCIX_Create_mutexes_hdl(2, &worker->group);
    void **table = zeroed((size_t)nproc, sizeof *table);

    REQUIRE(set && ARMCI_Malloc_group(table, sizeof(long), &worker->group) == 0);
    if (me == 0)
        ARMCI_PutValueLong(0, table[owner], owner);
    armci_msg_group_barrier(&worker->group);
    if (one_in(&worker->own, 2) || ARMCIX_Trylock_hdl(set, 1, owner) != 0)
        ARMCIX_Lock_hdl(set, 1, owner);
    add_one(table[owner], owner);
    ARMCIX_Unlock_hdl(set, 1, owner);
    armci_msg_group_barrier(&worker->group);
    CHECK_EQ(ARMCI_GetValueLong(table[owner], owner), nproc);
    CHECK_EQ(ARMCIX_Destroy_mutexes_hdl(set), 0);
    CHECK_EQ(ARMCI_Free_group(table[me], &worker->group), 0);
    free(table);
}

struct holding {
    armcix_mutex_hdl_t set;
    int proc;
};

static void *unlock(void *argument)
{
    const struct holding *holding = argument;

    ARMCIX_Unlock_hdl(holding->set, 0, holding->proc);
    return NULL;
}

/* Every thread of every rank adds one to each common word of each rank. */
static void update_common_words(struct worker *worker)
{
    const int first = (int)random_below(&worker->own, (size_t)nproc);
    long ones[TALLIES];

    for (int i = 0; i < TALLIES; i++)
        ones[i] = 1;
    for (int i = 0; i < nproc; i++) {
        struct holding holding = {worker->rank->mutexes, (first + i) % nproc};
        struct common_words *words = worker->rank->words[holding.proc];

        ARMCI_Acc(ARMCI_ACC_LNG, ones, ones, words->accumulated, sizeof ones, holding.proc);
        ARMCIX_Fetch_add64(&words->counted, 1, holding.proc);
        ARMCIX_Lock_hdl(holding.set, 0, holding.proc);
        add_one(&words->guarded, holding.proc);
        if (one_in(&worker->own, 4))
            in_another_thread(unlock, &holding);
        else
            unlock(&holding);
    }
}

/*
 * A thread may take a notification or an identifier that was sent by another's namesake. The
 * barrier makes sure that its own namesake, which sends before it waits, will make up for that.
 */
static void notify(struct worker *worker)
{
    int awaited = 0;

    armci_msg_group_barrier(&worker->group);
    __atomic_fetch_add(&worker->rank->sent_sum, armci_notify(rank_after(1)), __ATOMIC_RELAXED);

    const int received = armci_notify_wait(rank_after(-1), &awaited);

    CHECK(received >= awaited);
    __atomic_fetch_add(&worker->rank->awaited_sum, awaited, __ATOMIC_RELAXED);
}

/* Even identifiers are those of puts, and odd ones of gets. */
static bool is_put(uint64_t id)
{
    return id % 2 == 0;
}

static size_t length_of(uint64_t id)
{
    return id % 3 == 0 ? PIECE_BYTES : 8 * (id % 100);
}

static void take_completion(struct worker *worker, int queue)
{
    const struct rank_state *rank = worker->rank;
    const bool at_origin = queue == ARMCIX_QUEUE_ORIGIN;
    armcix_completion_t taken;

    if (one_in(&worker->own, 2) || ARMCIX_Probe_completion(queue, &taken) != 1)
        CHECK_EQ(ARMCIX_Wait_completion(queue, &taken), 0);
    REQUIRE(taken.id < (uint64_t)identifiers(rank));
    CHECK_EQ(taken.proc, rank_after(at_origin ? 1 : -1));
    CHECK_EQ(__atomic_fetch_add(&rank->taken[queue][taken.id], 1, __ATOMIC_RELAXED), 0);

    void *piece = at(at_origin ? rank->local_pieces : rank->pieces[me], taken.id * PIECE_BYTES);

    /* The source is free to be spoilt, or the destination is full. */
    if (at_origin == is_put(taken.id))
        memset(piece, 0, length_of(taken.id));
    else
        CHECK(is_filled(piece, length_of(taken.id), (int)taken.id));
}

static void complete_through_queues(struct worker *worker)
{
    const uint64_t id =
        (uint64_t)worker->number * (uint64_t)worker->rank->passes + (uint64_t)worker->pass;
    void *local = at(worker->rank->local_pieces, id * PIECE_BYTES);
    void *remote = at(worker->rank->pieces[rank_after(1)], id * PIECE_BYTES);

    armci_msg_group_barrier(&worker->group);
    if (is_put(id))
        CHECK_EQ(ARMCIX_Put_completion(local, remote, length_of(id), rank_after(1), id, id), 0);
    else
        CHECK_EQ(ARMCIX_Get_completion(remote, local, length_of(id), rank_after(1), id, id), 0);
    take_completion(worker, ARMCIX_QUEUE_ORIGIN);
    take_completion(worker, ARMCIX_QUEUE_TARGET);
}

static void *fence_previous_rank(void *unused)
{
    ARMCI_Fence(rank_after(-1));
    return unused;
}

/* Fills the previous rank's block, with a flag, and has another thread's fence end a get of it. */
static void use_a_memget_block(struct worker *worker)
{
    enum { FLAG_BYTES = 16 };
    const size_t bytes = 1 + agreed_size(worker);
    const int label = agreed_label(worker);
    void *local = ARMCI_Malloc_local((armci_size_t)bytes);
    armci_meminfo_t mine;
    armci_meminfo_t theirs;

    ARMCI_Memget(FLAG_BYTES + bytes, &mine, 0);
    REQUIRE(local && mine.addr);
    __atomic_store_n((int *)mine.addr, 0, __ATOMIC_RELAXED);
    CHECK_EQ(pass_on(worker, &mine, &theirs, sizeof mine), sizeof mine);

    void *data = at(theirs.armci_addr, FLAG_BYTES);

    fill(local, bytes, label);
    ARMCI_Put_flag(local, data, (int)bytes, (int *)theirs.armci_addr, 1, theirs.cpid);
    memset(local, 0, bytes);
    ARMCI_NbGet(data, local, (int)bytes, theirs.cpid, NULL);
    in_another_thread(fence_previous_rank, NULL);
    CHECK(is_filled(local, bytes, label));
    spin_until((int *)mine.addr, 1);
    CHECK(is_filled(at(mine.addr, FLAG_BYTES), bytes, label));
    armci_msg_group_barrier(&worker->group);
    ARMCI_Memctl(&mine);
    CHECK_EQ(ARMCI_Free_local(local), 0);
}

static void *work(void *argument)
{
    void (*steps[])(struct worker *) = {transfer,
                                        reduce,
                                        broadcast,
                                        work_in_a_new_group,
                                        send_round_the_ring,
                                        gather_from_any_source,
                                        use_a_new_mutex_set,
                                        update_common_words,
                                        notify,
                                        complete_through_queues,
                                        use_a_memget_block};
    struct worker *worker = argument;

    for (worker->pass = 0; worker->pass < worker->rank->passes; worker->pass++) {
        for (size_t left = COUNT_OF(steps); left > 0; left--) {
            const size_t choice = random_below(&worker->agreed, left);
            void (*const step)(struct worker *) = steps[choice];

            steps[choice] = steps[left - 1];
            steps[left - 1] = step;
            step(worker);
        }
    }
    return NULL;
}

/* ---- Before and after ---- */

static struct rank_state start_rank(int passes)
{
    ARMCI_Group world = world_group();
    struct rank_state rank = {.passes = passes};
    const size_t count = (size_t)identifiers(&rank);

    rank.words = allocate(sizeof(struct common_words));
    rank.mutexes = ARMCIX_Create_mutexes_hdl(1, &world);
    rank.pieces = allocate(count * PIECE_BYTES);
    rank.local_pieces = zeroed(count, PIECE_BYTES);
    for (size_t queue = 0; queue < COUNT_OF(rank.taken); queue++)
        rank.taken[queue] = zeroed(count, sizeof(int));
    for (size_t id = 0; id < count; id++)
        fill(at(is_put(id) ? rank.local_pieces : rank.pieces[me], id * PIECE_BYTES), length_of(id),
             (int)id);
    ARMCI_Barrier();
    return rank;
}

static void end_rank(struct rank_state *rank)
{
    const struct common_words *words = rank->words[me];
    const long steps = identifiers(rank);
    int awaited;

    ARMCI_Barrier();
    for (int i = 0; i < TALLIES; i++)
        CHECK_EQ(words->accumulated[i], steps * nproc);
    CHECK_EQ(words->counted, steps * nproc);
    CHECK_EQ(words->guarded, steps * nproc);

    /* The threads' notifications had the numbers just before these. */
    const long sent = armci_notify(rank_after(1));

    armci_notify_wait(rank_after(-1), &awaited);
    CHECK_EQ(rank->sent_sum, steps * sent - steps * (steps + 1) / 2);
    CHECK_EQ(rank->awaited_sum, steps * awaited - steps * (steps + 1) / 2);
    CHECK_EQ(ARMCIX_Destroy_mutexes_hdl(rank->mutexes), 0);
    release(rank->words);
    release(rank->pieces);
    free(rank->local_pieces);
    for (size_t queue = 0; queue < COUNT_OF(rank->taken); queue++)
        free(rank->taken[queue]);
}

void run_thread_model(uint64_t seed, int passes)
{
    struct rank_state rank = start_rank(passes);
    ARMCI_Group world = world_group();
    struct worker workers[THREADS];
    pthread_t threads[THREADS];

    /* The calling thread keeps the world. */
    for (int i = 0; i < THREADS; i++) {
        uint64_t state = seed * THREADS + (uint64_t)i;
        const uint64_t agreed = tap_random(&state);

        workers[i] =
            (struct worker){&rank, i, 0, world, agreed, agreed ^ ((uint64_t)(me + 1) << 32)};
        if (i > 0)
            CHECK_EQ(ARMCIX_Group_dup(&world, &workers[i].group), 0);
    }
    for (int i = 1; i < THREADS; i++)
        REQUIRE(pthread_create(&threads[i], NULL, work, &workers[i]) == 0);
    work(&workers[0]);
    for (int i = 1; i < THREADS; i++) {
        REQUIRE(pthread_join(threads[i], NULL) == 0);
        ARMCI_Group_free(&workers[i].group);
    }
    end_rank(&rank);
}
