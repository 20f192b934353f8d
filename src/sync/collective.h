/*
 * Collectives in logarithmic steps, with one rank of each node speaking for it. Every member gets
 * the same bits. call and purpose name the operation, so that a mismatch can be reported.
 */
#ifndef LARM_SYNC_COLLECTIVE_H
#define LARM_SYNC_COLLECTIVE_H

#include "shape/reduction.h"
#include "sync/purpose.h"
#include "sync/team.h"

struct larm_collective {
    const char *call;
    struct larm_team *team;
    uint16_t purpose;
};

/* Takes the team's next number, and returns the label of that call's messages. */
static inline struct larm_label larm_collective_begin(const struct larm_collective *collective,
                                                      size_t bytes)
{
    return (struct larm_label){
        collective->call,          LARM_CLASS_COLLECTIVE,
        collective->team->context, (int32_t)(collective->team->sequence++ & INT32_MAX),
        collective->purpose,       bytes};
}

/* Does not fence. */
void larm_barrier(const struct larm_collective *collective);
/* root is the world rank of a member. */
void larm_broadcast(const struct larm_collective *collective, void *data, size_t bytes, int root);
/* In place. bytes is a multiple of the reduction's unit. */
void larm_allreduce(const struct larm_collective *collective, void *data, size_t bytes,
                    const struct larm_reduction *reduction);
/* Each member has filled its own part of data, a multiple of 4 bytes, and zeroed the rest. */
void larm_allgather(const struct larm_collective *collective, void *data, size_t bytes);

/*
 * A broadcast within each node, from its leader, as the second half of the call with that label. A
 * member that waits here can thus tell that its neighbour is in another call.
 */
void larm_share_from_leader(const struct larm_team *team, const struct larm_label *label,
                            void *data, size_t bytes);

/*
 * Collective over the members alone, who agree on a context that no other team of theirs has. Teams
 * with different parents may be created at the same time.
 */
struct larm_team *larm_team_create(const char *call, const struct larm_team *parent,
                                   struct larm_members *members);

#endif
