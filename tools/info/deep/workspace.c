#include "tools/info/deep/workspace.h"

#include <armcix.h>
#include <stdlib.h>
#include <string.h>

#include "base/system.h"
#include "node/topology.h"

bool workspace_open(struct workspace *workspace, uint64_t seed)
{
    const struct larm_topology *t = &larm_topology;
    const size_t bytes =
        sizeof(struct block) + (t->rank == 0 ? (size_t)t->servers * sizeof(struct timing) : 0);
    void **blocks = larm_calloc((size_t)t->size, sizeof *blocks);
    void *local = ARMCI_Malloc_local(BUFFER_BYTES);
    int lacks_memory = !local;

    armci_msg_igop(&lacks_memory, 1, "max");
    if (lacks_memory || ARMCI_Malloc(blocks, (armci_size_t)bytes) != 0) {
        if (local)
            ARMCI_Free_local(local);
        free(blocks);
        return false;
    }
    *workspace = (struct workspace){
        .seed = seed,
        .blocks = blocks,
        .buffers = {[LIBRARY_MEMORY] = local, [PROGRAM_MEMORY] = larm_malloc(BUFFER_BYTES)},
        .is_left_out = larm_calloc((size_t)t->nodes, sizeof(bool)),
        .is_slow = larm_calloc((size_t)t->nodes, sizeof(bool)),
        .ring = larm_calloc((size_t)t->size, sizeof(int))};
    /* No timing should include a page fault. */
    memset(blocks[t->rank], 0, bytes);
    for (int memory = 0; memory < MEMORIES; memory++)
        memset(workspace->buffers[memory], 1, BUFFER_BYTES);
    ARMCI_Barrier();
    return true;
}

void workspace_close(struct workspace *workspace)
{
    ARMCI_Free(workspace->blocks[larm_topology.rank]);
    ARMCI_Free_local(workspace->buffers[LIBRARY_MEMORY]);
    free(workspace->buffers[PROGRAM_MEMORY]);
    free(workspace->blocks);
    free(workspace->is_left_out);
    free(workspace->is_slow);
    free(workspace->ring);
}

void shuffle_ring(struct workspace *workspace, uint64_t step)
{
    const struct larm_topology *t = &larm_topology;
    uint64_t chance = chance_of(workspace, step, -1);
    int *ring = workspace->ring;
    int size = 0;

    for (int rank = 0; rank < t->size; rank++) {
        if (workspace->is_left_out[t->node_of[rank]])
            continue;
        const uint64_t place = draw(&chance, (uint64_t)size + 1);

        ring[size++] = ring[place];
        ring[place] = rank;
    }
    workspace->ring_size = size;
    workspace->place = -1;
    for (int place = 0; place < size; place++)
        if (ring[place] == t->rank)
            workspace->place = place;
}

size_t draw_size(uint64_t *chance, size_t most)
{
    const uint64_t bits = 64 - (uint64_t)__builtin_clzll(most);
    const size_t least = (size_t)1 << draw(chance, bits);

    return larm_min(least + draw(chance, least), most);
}
