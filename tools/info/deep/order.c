/*
 * Each rank is the only user of another's block, and keeps a model of it. A batch of overlapping
 * operations is worked out on the model first, so that they can be issued with no pause between.
 */
#include <armcix.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/system.h"
#include "node/topology.h"
#include "tools/info/deep/trials.h"

#define BATCH 12
/* However short the time is. */
#define FEWEST_STEPS 2
#define FEWEST_BATCHES 16
#define MOST_ROWS 16
#define WORD ((int)sizeof(int64_t))
/* Low enough that no sum overflows. */
#define VALUES (UINT64_C(1) << 40)

enum kind { PUT, GET, ACCUMULATE, FETCH_ADD, SWAP };

/* Sizes are in words. The local words are packed. */
struct operation {
    enum kind kind;
    bool blocks;
    size_t offset;
    size_t row;
    size_t rows;
    size_t stride;
    int64_t *local;
    uint64_t expected; /* the digest of what it should fetch */
};

struct tester {
    const struct workspace *workspace;
    uint64_t chance;
    int target;
    int64_t *model;
    struct operation batch[BATCH];
    int count;
};

static uint64_t digest_more(uint64_t digest, const int64_t *words, size_t count)
{
    for (size_t i = 0; i < count; i++)
        digest = (digest ^ digest >> 29 ^ (uint64_t)words[i]) * 0x9e3779b97f4a7c15U;
    return digest;
}

static void fill(int64_t *words, size_t count, uint64_t chance)
{
    const uint64_t first = draw(&chance, VALUES);
    const uint64_t step = draw(&chance, VALUES) | 1;

    for (size_t i = 0; i < count; i++)
        words[i] = (int64_t)((first + i * step) % VALUES);
}

static bool fetches(enum kind kind)
{
    return kind != PUT && kind != ACCUMULATE;
}

/* Long and short ones are mixed, since they take different routes and a short one can overtake. */
static struct operation choose(uint64_t *chance, size_t start, size_t window)
{
    static const enum kind kinds[] = {PUT, PUT, PUT, GET, GET, GET, ACCUMULATE, FETCH_ADD, SWAP};
    struct operation operation = {.kind = kinds[draw(chance, LARM_COUNT_OF(kinds))], .rows = 1};
    size_t span = 1;

    operation.blocks = draw(chance, 3) == 0;
    if (operation.kind != FETCH_ADD && operation.kind != SWAP)
        span = draw(chance, 2) ? window - draw(chance, window / 2 + 1) : draw_size(chance, window);
    if (draw(chance, 3) == 0)
        operation.rows = draw_size(chance, larm_min(span, MOST_ROWS));
    operation.stride = span / operation.rows;
    operation.row = operation.stride - draw(chance, (operation.stride + 1) / 2);
    operation.offset = start + draw(chance, window - span + 1);
    return operation;
}

static void apply(int64_t *model, struct operation *operation)
{
    for (size_t row = 0; row < operation->rows; row++) {
        int64_t *there = model + operation->offset + row * operation->stride;
        const int64_t *here = operation->local + row * operation->row;

        if (fetches(operation->kind))
            operation->expected = digest_more(operation->expected, there, operation->row);
        if (operation->kind == PUT || operation->kind == SWAP)
            memcpy(there, here, operation->row * sizeof *there);
        else if (operation->kind != GET)
            for (size_t i = 0; i < operation->row; i++)
                there[i] += here[i];
    }
}

static void plan(struct tester *tester)
{
    uint64_t *chance = &tester->chance;
    const size_t window = draw_size(chance, TESTED_WORDS);
    const size_t start = draw(chance, TESTED_WORDS - window + 1);
    size_t used[MEMORIES] = {0};

    for (tester->count = 0; tester->count < BATCH; tester->count++) {
        struct operation operation = choose(chance, start, window);
        const uint64_t memory = draw(chance, MEMORIES);
        const size_t words = operation.row * operation.rows;

        if (used[memory] + words > BUFFER_WORDS)
            break;
        operation.local = (int64_t *)tester->workspace->buffers[memory] + used[memory];
        used[memory] += words;
        fill(operation.local, words, draw(chance, UINT64_MAX));
        apply(tester->model, &operation);
        tester->batch[tester->count] = operation;
    }
}

static void issue(const struct operation *operation, int64_t *there, int target)
{
    int64_t *here = operation->local;
    int count[] = {(int)operation->row * WORD, (int)operation->rows};
    int stride = (int)operation->stride * WORD;
    const int levels = operation->rows > 1;
    const int op = operation->kind == SWAP ? ARMCIX_OP_SET : ARMCIX_OP_ADD;
    long one = 1;

    if (operation->kind == PUT && operation->blocks)
        ARMCI_PutS(here, count, there, &stride, count, levels, target);
    else if (operation->kind == PUT)
        ARMCI_NbPutS(here, count, there, &stride, count, levels, target, NULL);
    else if (operation->kind == GET && operation->blocks)
        ARMCI_GetS(there, &stride, here, count, count, levels, target);
    else if (operation->kind == GET)
        ARMCI_NbGetS(there, &stride, here, count, count, levels, target, NULL);
    else if (operation->kind == ACCUMULATE && operation->blocks)
        ARMCI_AccS(ARMCI_ACC_LNG, &one, here, count, there, &stride, count, levels, target);
    else if (operation->kind == ACCUMULATE)
        ARMCI_NbAccS(ARMCI_ACC_LNG, &one, here, count, there, &stride, count, levels, target, NULL);
    else if (operation->blocks)
        *here = ARMCIX_Atomic(op, ARMCI_ACC_LNG, there, *here, 0, target);
    else
        ARMCIX_NbAtomic(op, ARMCI_ACC_LNG, there, *here, 0, here, target, NULL);

    /* The source is free now, so this must not reach the target. */
    if (operation->blocks && !fetches(operation->kind))
        here[operation->row * operation->rows - 1] = -1;
}

/* Returns the first operation that fetched something wrong, or NULL. */
static const struct operation *run_batch(struct tester *tester)
{
    const struct operation *end = tester->batch + tester->count;
    int64_t *words = block_of(tester->workspace, tester->target)->words;

    for (const struct operation *operation = tester->batch; operation < end; operation++)
        issue(operation, words + operation->offset, tester->target);
    if (draw(&tester->chance, 4) == 0)
        ARMCI_Fence(tester->target);
    else
        ARMCI_WaitProc(tester->target);
    for (const struct operation *operation = tester->batch; operation < end; operation++)
        if (fetches(operation->kind) &&
            digest_more(0, operation->local, operation->row * operation->rows) !=
                operation->expected)
            return operation;
    return NULL;
}

static void use_target(struct trial *trial, struct tester *tester, uint64_t step)
{
    static const char *const names[] = {
        [GET] = "get", [FETCH_ADD] = "fetch-and-add", [SWAP] = "swap"};
    const uint64_t deadline = larm_now() + trial->stage.time / STEPS_IN_TRIAL;
    const struct operation *wrong;
    uint64_t batches = 0;

    do {
        plan(tester);
        wrong = run_batch(tester);
        trial->operations += tester->count;
        batches++;
    } while (!wrong && (batches < FEWEST_BATCHES || larm_now() < deadline));
    if (!wrong)
        return;
    trial->faults++;
    add_problem(trial->problems, ERROR, DAMAGE_REMEDY,
                "order was broken or data damaged: a %s of %s from rank %d on %s did not see what "
                "the operations before it had left (step %llu, batch %llu)",
                names[wrong->kind], larm_size_text(wrong->row * wrong->rows * WORD).text,
                tester->target, larm_host_of(&larm_topology, tester->target),
                (unsigned long long)step, (unsigned long long)batches);
}

/* Puts and gets that all went to the same wrong place would agree, so the owner looks too. */
static void check_own_block(struct trial *trial, uint64_t step)
{
    const struct block *mine = block_of(trial->workspace, larm_topology.rank);
    const int origin = ring_neighbour(trial->workspace, -1);

    if (digest_more(0, mine->words, TESTED_WORDS) == mine->digest)
        return;
    trial->faults++;
    add_problem(trial->problems, ERROR, DAMAGE_REMEDY,
                "order was broken or data damaged: memory does not hold what rank %d on %s wrote "
                "last (step %llu)",
                origin, larm_host_of(&larm_topology, origin), (unsigned long long)step);
}

static void run_step(struct trial *trial, int64_t *model, uint64_t step)
{
    const struct workspace *workspace = trial->workspace;
    const int rank = larm_topology.rank;

    fill(block_of(workspace, rank)->words, TESTED_WORDS, chance_of(workspace, step, rank));
    ARMCI_Barrier();
    if (workspace->place >= 0) {
        struct tester tester = {.workspace = workspace,
                                .chance = chance_of(workspace, step, rank),
                                .target = ring_neighbour(workspace, 1),
                                .model = model};

        fill(model, TESTED_WORDS, chance_of(workspace, step, tester.target));
        use_target(trial, &tester, step);

        uint64_t digest = digest_more(0, model, TESTED_WORDS);

        ARMCI_Put(&digest, &block_of(workspace, tester.target)->digest, sizeof digest,
                  tester.target);
    }
    ARMCI_Barrier();
    if (workspace->place >= 0)
        check_own_block(trial, step);
}

void try_order(struct trial *trial)
{
    int64_t *model = larm_calloc(TESTED_WORDS, sizeof *model);
    uint64_t step = 0;

    do {
        shuffle_ring(trial->workspace, ++step);
        run_step(trial, model, step);
    } while (stage_goes_on(&trial->stage, step<FEWEST_STEPS, trial->faults> 0));
    free(model);
}
