/*
 * Exchanges among the nodes' leaders, as messages. MPI's own non-blocking all-gathers take a step
 * for each rank, and a communicator of the leaders would cost every rank a table of the job.
 */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/system.h"
#include "boot/mpi_calls.h"

static void shift(MPI_Comm comm, const void *out, int to, void *in, int from, size_t bytes)
{
    MPI_Request receipt;
    MPI_Request dispatch;

    if (bytes > INT_MAX)
        larm_fatal("MPI_Isend",
                   "%zu bytes are too many; please report this to Longarm's maintainers", bytes);
    LARM_MPI(MPI_Irecv, in, (int)bytes, MPI_BYTE, from, LARM_MPI_TAG_OF_LEADERS, comm, &receipt);
    LARM_MPI(MPI_Isend, out, (int)bytes, MPI_BYTE, to, LARM_MPI_TAG_OF_LEADERS, comm, &dispatch);
    larm_mpi_await("MPI_Irecv", &receipt, comm);
    larm_mpi_await("MPI_Isend", &dispatch, comm);
}

/* Bruck's method: each holds the records from its own place onwards, and doubles them each step. */
void larm_mpi_gather(MPI_Comm comm, const struct larm_rank_list *list, const void *mine, void *all,
                     size_t bytes)
{
    const size_t count = (size_t)list->count;
    const size_t place = (size_t)list->place;
    char *held = larm_calloc(count, bytes);

    if (bytes > 0)
        memcpy(held, mine, bytes);
    for (size_t gap = 1; gap < count; gap *= 2)
        shift(comm, held, list->ranks[(place + count - gap) % count], held + gap * bytes,
              list->ranks[(place + gap) % count], larm_min(gap, count - gap) * bytes);
    if (bytes > 0) {
        memcpy((char *)all + place * bytes, held, (count - place) * bytes);
        memcpy(all, held + (count - place) * bytes, place * bytes);
    }
    free(held);
}

/* A bit for each rank. No rank can learn who leads another host unless all take part. */
static unsigned char *mark_leaders(MPI_Comm comm, int size, int own_leader)
{
    const int bytes = (size + CHAR_BIT - 1) / CHAR_BIT;
    unsigned char *marks = larm_calloc((size_t)bytes, 1);
    MPI_Request request;

    marks[own_leader / CHAR_BIT] = (unsigned char)(1U << own_leader % CHAR_BIT);
    LARM_MPI(MPI_Iallreduce, MPI_IN_PLACE, marks, bytes, MPI_UNSIGNED_CHAR, MPI_BOR, comm,
             &request);
    larm_mpi_await("MPI_Iallreduce", &request, comm);
    return marks;
}

static struct larm_rank_list list_marked(const unsigned char *marks, int size, int caller)
{
    struct larm_rank_list list = {.ranks = larm_calloc((size_t)size, sizeof *list.ranks)};

    for (int rank = 0; rank < size; rank++) {
        if (rank == caller)
            list.place = list.count;
        if (marks[rank / CHAR_BIT] >> rank % CHAR_BIT & 1)
            list.ranks[list.count++] = rank;
    }
    return list;
}

static void gather_members(MPI_Comm comm, const struct larm_rank_list *leaders,
                           const struct larm_rank_list *node, int *leader_of)
{
    int *counts = larm_calloc((size_t)leaders->count, sizeof *counts);
    size_t most = 0;

    larm_mpi_gather(comm, leaders, &node->count, counts, sizeof *counts);
    for (int i = 0; i < leaders->count; i++)
        most = larm_max(most, (size_t)counts[i]);

    int *members = larm_calloc((size_t)leaders->count * most, sizeof *members);
    int *own = members + (size_t)leaders->place * most;

    memcpy(own, node->ranks, (size_t)node->count * sizeof *own);
    larm_mpi_gather(comm, leaders, own, members, most * sizeof *members);
    for (int i = 0; i < leaders->count; i++)
        for (int member = 0; member < counts[i]; member++)
            leader_of[members[(size_t)i * most + (size_t)member]] = leaders->ranks[i];
    free(members);
    free(counts);
}

void larm_mpi_find_leaders(MPI_Comm comm, int size, const struct larm_rank_list *node,
                           int *leader_of)
{
    unsigned char *marks = mark_leaders(comm, size, node->ranks[0]);

    if (leader_of) {
        const struct larm_rank_list leaders = list_marked(marks, size, node->ranks[0]);

        gather_members(comm, &leaders, node, leader_of);
        free(leaders.ranks);
    }
    free(marks);
}
