/*
 * A whole job in one process. Each rank has the library's own origins, server, progress, messenger
 * and teams. The launcher, the heap's allocator and the kernel are left out: blocks are placed
 * here.
 */
#ifndef TESTING_SIM_CLUSTER_H
#define TESTING_SIM_CLUSTER_H

#include "node/servers.h"
#include "sim/background.h"
#include "sim/fabric.h"
#include "sync/completion_queue.h"
#include "sync/gather.h"
#include "sync/notification.h"

struct sim_machine {
    int nodes; /* at least 2 */
    int ranks_per_node;
    int servers_per_node;
    int cores_per_node;
    bool is_round_robin; /* else each node has consecutive ranks */
    size_t most_links;   /* as ARMCI_MAX_CONNECTIONS, or SIZE_MAX */
    int origins;         /* as ARMCI_ORIGINS; 0 counts as 1 */
    size_t heap_bytes;   /* for each rank */
    struct sim_fabric fabric;
};

struct sim_rank {
    int rank;
    struct sim_process process;
    struct larm_access access;
    struct larm_messenger *messenger;
    struct larm_notifier *notifier;
    struct larm_completions *completions;
    struct larm_team *world;

    /* The rest is the cluster's own. */
    struct larm_topology topology;
    struct larm_waiting waiting;
    struct larm_node node;
    struct larm_net_device *device;
    struct larm_origins origins;
    struct larm_server *server;
    struct sim_background *background;
    struct larm_pin *heap_pin;
};

/* A block on every rank, zeroed. */
struct sim_array {
    struct larm_block *blocks; /* by rank */
    struct larm_listing *listings;
    struct sim_array *next;
};

/* Within a run of the scheduler, and outside its threads. */
void sim_cluster_start(const struct sim_machine *machine);
void sim_cluster_stop(void);
/* One that is not listed is like ARMCI_Memget's: other nodes must ask for its blocks. */
const struct sim_array *sim_cluster_allocate(size_t bytes, bool is_listed);
/* Runs the program in a thread of every rank, until all have returned. */
void sim_cluster_run(void (*program)(struct sim_rank *rank));

int sim_cluster_size(void);
struct sim_rank *sim_cluster_rank(int rank);
/* The sums over all nodes, but the deepest queue of any. */
struct sim_traffic sim_cluster_traffic(void);
uint64_t sim_cluster_wake_ups(void);

static inline char *sim_block(const struct sim_array *array, int rank)
{
    return (char *)array->blocks[rank].span.start;
}

/* ---- Calls as a front end makes them ---- */

/* Accumulates add 64-bit integers. handle is NULL unless it is not blocking. */
struct larm_transfer sim_transfer(enum larm_direction direction, int target, bool blocking,
                                  struct larm_handle *handle);
void sim_move(struct sim_rank *rank, struct larm_transfer transfer, void *local, void *remote,
              size_t bytes);
uint64_t sim_fetch_add(struct sim_rank *rank, int target, void *word, uint64_t increment);
/* Fences first. */
void sim_barrier(struct sim_rank *rank);

#endif
