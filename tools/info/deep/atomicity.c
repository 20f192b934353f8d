/*
 * A crowd of ranks updates the block of its first member. Each adds what it has done to a ledger,
 * and the owner takes away what it finds, so a sum over the job that is not zero shows a fault.
 */
#include <armcix.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "node/topology.h"
#include "tools/info/deep/trials.h"

/* Steps alternate between crowds of this size and one of the whole job. */
#define SMALL_CROWD 16
/* What a whole crowd accumulates at once. */
#define WORDS_OF_CROWD (SMALL_CROWD * TESTED_WORDS)
#define DRAWS_IN_LAP 4
#define OPERATIONS_IN_LAP (DRAWS_IN_LAP + 2)
#define LARGEST_SCALE 8

enum account { DRAWS, TICKETS, SWAPS, ACCUMULATES, GUARDED, ACCOUNTS };

/* The sums wrap around, so that the job's total cannot overflow. */
struct ledger {
    uint32_t balance[ACCOUNTS];
};

struct crowd {
    int owner;
    size_t words;
    bool uses_mutex;
};

/* Word i has the weight 2i + 1, so the words below n weigh n * n together. */
static void accumulate(const struct workspace *workspace, const struct crowd *crowd,
                       uint64_t *chance, struct ledger *ledger)
{
    const size_t words = draw_size(chance, crowd->words);
    const size_t start = draw_size(chance, crowd->words - words + 1) - 1;
    const size_t end = start + words;
    const uint64_t times = 1 + draw(chance, LARGEST_SCALE);
    double scale = (double)times;

    ARMCI_NbAcc(ARMCI_ACC_DBL, &scale, workspace->buffers[draw(chance, MEMORIES)],
                block_of(workspace, crowd->owner)->reals + start, (int)(words * sizeof scale),
                crowd->owner, NULL);
    ledger->balance[ACCUMULATES] += (uint32_t)(times * (end * end - start * start));
}

static void run_lap(const struct workspace *workspace, const struct crowd *crowd, uint64_t *chance,
                    struct ledger *ledger)
{
    struct block *there = block_of(workspace, crowd->owner);
    const uint32_t token = (uint32_t)draw(chance, UINT32_MAX);
    long old = token;

    accumulate(workspace, crowd, chance, ledger);
    ARMCI_Rmw(ARMCI_SWAP_LONG, &old, &there->swapped, 0, crowd->owner);
    ledger->balance[SWAPS] += token - (uint32_t)old;
    for (int i = 0; i < DRAWS_IN_LAP; i++) {
        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &old, &there->counter, 1, crowd->owner);
        ledger->balance[DRAWS]++;
        ledger->balance[TICKETS] += (uint32_t)old + 1;
    }
    if (crowd->uses_mutex) {
        ARMCI_Lock(0, crowd->owner);
        ARMCI_PutValueLong(ARMCI_GetValueLong(&there->guarded, crowd->owner) + 1, &there->guarded,
                           crowd->owner);
        ARMCI_Unlock(0, crowd->owner);
        ledger->balance[GUARDED]++;
    }
    ARMCI_WaitProc(crowd->owner);
}

static void deduct_found(const struct block *mine, struct ledger *ledger)
{
    const uint64_t draws = (uint64_t)mine->counter;

    ledger->balance[DRAWS] -= (uint32_t)draws;
    ledger->balance[TICKETS] -= (uint32_t)(draws * (draws + 1) / 2);
    ledger->balance[SWAPS] -= (uint32_t)mine->swapped;
    ledger->balance[GUARDED] -= (uint32_t)mine->guarded;
    for (size_t i = 0; i < TESTED_WORDS; i++) {
        const double real = mine->reals[i];
        const bool is_whole = real >= 0 && real < 0x1p53 && real == (double)(uint64_t)real;

        ledger->balance[ACCUMULATES] -=
            is_whole ? (uint32_t)((2 * i + 1) * (uint64_t)real) : (uint32_t)larm_mix(i, 0);
    }
}

/* Each node's leader answers for the crowds whose owners are there. */
static void audit(struct trial *trial, const struct ledger *ledger, int owner, uint64_t step)
{
    static const char *const faults[ACCOUNTS] = {[DRAWS] = "fetch-and-adds were lost or repeated",
                                                 [TICKETS] = "fetch-and-adds returned wrong values",
                                                 [SWAPS] = "swaps lost or repeated a value",
                                                 [ACCUMULATES] =
                                                     "accumulates were lost, repeated or damaged",
                                                 [GUARDED] = "updates under a mutex were lost"};
    const struct larm_topology *t = &larm_topology;
    long long(*sums)[ACCOUNTS] = larm_calloc((size_t)t->nodes, sizeof *sums);

    for (int account = 0; account < ACCOUNTS; account++)
        sums[t->node_of[owner]][account] = ledger->balance[account];
    armci_msg_llgop(*sums, t->nodes * ACCOUNTS, "+");
    for (int account = 0; account < ACCOUNTS && t->local_rank == 0; account++) {
        if ((uint32_t)sums[t->node][account] == 0)
            continue;
        trial->faults++;
        add_problem(trial->problems, ERROR, DAMAGE_REMEDY,
                    "atomicity was broken: %s where several ranks made them at once (step %llu)",
                    faults[account], (unsigned long long)step);
    }
    free(sums);
}

static void run_step(struct trial *trial, uint64_t step)
{
    const struct workspace *workspace = trial->workspace;
    const int rank = larm_topology.rank;
    const int size = step % 2 ? SMALL_CROWD : workspace->ring_size;
    const bool takes_part = workspace->place >= 0;
    const struct crowd crowd = {
        .owner = takes_part ? workspace->ring[workspace->place / size * size] : rank,
        .words = larm_min(larm_max(WORDS_OF_CROWD / (size_t)size, 1), TESTED_WORDS),
        .uses_mutex = step % 4 == 1};
    uint64_t chance = chance_of(workspace, step, rank);
    struct ledger ledger = {0};

    memset(block_of(workspace, rank), 0, sizeof(struct block));
    ARMCI_Barrier();
    const uint64_t deadline = larm_now() + trial->stage.time / STEPS_IN_TRIAL;

    for (bool goes_on = takes_part; goes_on; goes_on = larm_now() < deadline) {
        run_lap(workspace, &crowd, &chance, &ledger);
        trial->operations += OPERATIONS_IN_LAP + crowd.uses_mutex;
    }
    ARMCI_Barrier();
    if (crowd.owner == rank)
        deduct_found(block_of(workspace, rank), &ledger);
    audit(trial, &ledger, crowd.owner, step);
}

void try_atomicity(struct trial *trial)
{
    uint64_t step = 0;

    for (int memory = 0; memory < MEMORIES; memory++)
        for (size_t i = 0; i < TESTED_WORDS; i++)
            ((double *)trial->workspace->buffers[memory])[i] = 1;
    if (ARMCI_Create_mutexes(1) != 0)
        ARMCI_Error("there is no memory for a mutex", EXIT_FAILURE);
    do {
        shuffle_ring(trial->workspace, ++step);
        run_step(trial, step);
    } while (stage_goes_on(&trial->stage, step<2, trial->faults> 0));
    ARMCI_Destroy_mutexes();
}
