/*
 * In each turn every rank puts data into the next one's block and tells a reader, which looks at
 * once. After a fence the reader is a third rank, whose way to the data shares no queue with the
 * put.
 */
#include <armcix.h>

#include "base/log.h"
#include "node/topology.h"
#include "tools/info/deep/trials.h"

#define TURNS_IN_STEP 32

enum manner { SIGNAL, ATOMIC, WORD, FENCE, MANNERS };

struct turn {
    int64_t number;
    enum manner manner;
    enum memory memory;
    size_t words;
};

static int64_t first_word(const struct workspace *workspace, const struct turn *turn, int holder)
{
    return (int64_t)(chance_of(workspace, (uint64_t)turn->number, holder) >> 2);
}

static void write_and_tell(const struct workspace *workspace, const struct turn *turn)
{
    const int holder = ring_neighbour(workspace, 1);
    const int reader = turn->manner == FENCE ? ring_neighbour(workspace, -1) : holder;
    const int64_t first = first_word(workspace, turn, holder);
    const size_t bytes = turn->words * sizeof first;
    int64_t *here = workspace->buffers[turn->memory];
    int64_t *there = block_of(workspace, holder)->words;
    int64_t *flag = &block_of(workspace, reader)->flag;

    for (size_t i = 0; i < turn->words; i++)
        here[i] = first + (int64_t)i;
    if (turn->manner == SIGNAL) {
        ARMCIX_NbPut_signal(here, there, bytes, flag, ARMCIX_OP_SET, turn->number, holder, NULL);
        return;
    }
    ARMCI_NbPut(here, there, (int)bytes, holder, NULL);
    if (turn->manner == FENCE)
        ARMCI_Fence(holder);
    if (turn->manner == WORD)
        ARMCI_NbPutValueLong(turn->number, flag, reader, NULL);
    else
        ARMCIX_NbAtomic(ARMCIX_OP_SET, ARMCI_ACC_LNG, flag, turn->number, 0, NULL, reader, NULL);
}

/* The last word is the likeliest to be late, so it is read first. */
static bool finds_data(const struct workspace *workspace, const struct turn *turn, int holder)
{
    const int64_t first = first_word(workspace, turn, holder);
    int64_t *there = block_of(workspace, holder)->words;
    int64_t *copy = (int64_t *)workspace->buffers[turn->memory] + TESTED_WORDS;

    ARMCIX_Wait_until(ARMCI_ACC_LNG, &block_of(workspace, larm_topology.rank)->flag, ARMCIX_CMP_GE,
                      turn->number);
    if (ARMCI_GetValueLong(there + turn->words - 1, holder) != first + (int64_t)turn->words - 1)
        return false;
    ARMCIX_Get(there, copy, turn->words * sizeof first, holder);
    for (size_t i = 0; i < turn->words; i++)
        if (copy[i] != first + (int64_t)i)
            return false;
    return true;
}

static void take_turn(struct trial *trial, const struct turn *turn)
{
    static const char *const names[MANNERS] = {"its signal", "a later atomic",
                                               "a later put of a word", "a fence"};
    const int writer = ring_neighbour(trial->workspace, turn->manner == FENCE ? 1 : -1);
    const int holder = ring_neighbour(trial->workspace, turn->manner == FENCE ? 2 : 0);

    write_and_tell(trial->workspace, turn);
    if (!finds_data(trial->workspace, turn, holder)) {
        trial->faults++;
        add_problem(trial->problems, ERROR, DAMAGE_REMEDY,
                    "a put of %s from rank %d on %s to rank %d on %s was not visible after %s "
                    "(turn %lld)",
                    larm_size_text(turn->words * sizeof(int64_t)).text, writer,
                    larm_host_of(&larm_topology, writer), holder,
                    larm_host_of(&larm_topology, holder), names[turn->manner],
                    (long long)turn->number);
    }
    ARMCI_WaitAll();
    trial->operations++;
}

/* The agreement to go on also keeps a writer from overwriting what is still being read. */
void try_visibility(struct trial *trial)
{
    struct workspace *workspace = trial->workspace;
    uint64_t chance = workspace->seed;
    struct turn turn = {0};

    do {
        if (turn.number % TURNS_IN_STEP == 0)
            shuffle_ring(workspace, (uint64_t)turn.number);
        turn.number++;
        turn.manner = (enum manner)(turn.number % MANNERS);
        turn.memory = (enum memory)draw(&chance, MEMORIES);
        turn.words = draw_size(&chance, TESTED_WORDS);
        if (workspace->place >= 0)
            take_turn(trial, &turn);
    } while (stage_goes_on(&trial->stage, turn.number<TURNS_IN_STEP, trial->faults> 0));
    ARMCI_Barrier();
}
