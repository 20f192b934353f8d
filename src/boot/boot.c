#include "boot/boot.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "armci_config.h"
#include "base/log.h"
#include "base/system.h"
#include "base/threads.h"
#include "boot/environment.h"
#include "boot/launcher.h"

/* Written only by start and stop, while no other thread is in the library. */
static const struct larm_launcher *launcher;
static struct larm_place place;
static struct larm_rank_list host;
static struct larm_rank_list leaders; /* empty unless this rank is one */
static bool is_one_node;

/* Relaxed: a thread that fails while another starts the library may see either value. */
static atomic_bool is_exchanging;

/* To run alone as one of many would give each process a job of its own, and wrong answers. */
static struct larm_place join_alone(const void *comm)
{
    const struct larm_launch_trace trace = larm_launch_trace();

    (void)comm;
    if (trace.size != 1) {
        larm_log_set_rank(trace.rank);
        larm_fatal("ARMCI_Init",
                   "the job was started by %s (%s is set) without PMIx, so its ranks cannot find "
                   "each other; %sstart it with srun --mpi=pmix, prterun or Open MPI's mpirun",
                   trace.launcher, trace.variable,
                   LONGARM_HAVE_MPI ? "call MPI_Init or armci_msg_init first, or "
                                    : "build Longarm with MPI and call MPI_Init first, or ");
    }
    return (struct larm_place){.rank = 0, .size = 1};
}

static const struct larm_launcher no_launcher = {.name = "none", .join = join_alone};

static const struct larm_launcher *choose_launcher(void)
{
    const struct larm_launcher *choice = larm_mpi_launcher();
    struct larm_place world;

    if (choice)
        return choice;
    /* Run alone, Open MPI starts a PMIx server of its own, whose variables outlive it. */
    if (larm_mpi_world(&world) && world.size == 1)
        return &no_launcher;
    choice = larm_pmix_launcher();
    return choice ? choice : &no_launcher;
}

void larm_boot_start(const void *comm)
{
    if (comm && !larm_mpi_launcher())
        larm_fatal("ARMCI_Init", "a communicator was given, but MPI is not running; call MPI_Init "
                                 "first");
    const struct larm_launcher *choice = choose_launcher();

    place = choice->join(comm);
    launcher = choice;
    larm_log_set_rank(place.rank);
    host = place.size > 1 ? launcher->find_host()
                          : (struct larm_rank_list){larm_calloc(1, sizeof(int)), 1, 0};
}

void larm_boot_end_start_up(void)
{
    atomic_store_explicit(&is_exchanging, false, memory_order_relaxed);
}

void larm_boot_stop(void)
{
    larm_boot_end_start_up();
    if (launcher && launcher->leave)
        launcher->leave();
    launcher = NULL;
    free(host.ranks);
    free(leaders.ranks);
    host = leaders = (struct larm_rank_list){0};
}

const char *larm_boot_name(void)
{
    return (launcher ? launcher : choose_launcher())->name;
}

static struct larm_place current_place(void)
{
    struct larm_place world;

    if (launcher)
        return place;
    if (larm_mpi_world(&world))
        return world;
    if (larm_pmix_launcher())
        return larm_pmix_world();

    const struct larm_launch_trace trace = larm_launch_trace();
    return trace.size > 0 ? (struct larm_place){trace.rank, trace.size} : join_alone(NULL);
}

int larm_boot_rank(void)
{
    return current_place().rank;
}

int larm_boot_size(void)
{
    return current_place().size;
}

const struct larm_rank_list *larm_boot_host(void)
{
    return &host;
}

void larm_boot_exchange_on_host(const void *mine, void *all, size_t bytes)
{
    atomic_store_explicit(&is_exchanging, true, memory_order_relaxed);
    if (place.size > 1)
        launcher->exchange_on_host(&host, mine, all, bytes);
    else
        memcpy(all, mine, bytes);
}

static void list_leaders(const int *leader_of)
{
    size_t count = 0;

    for (int rank = 0; rank < place.size; rank++)
        count += leader_of[rank] == rank;
    leaders.ranks = larm_calloc(count, sizeof *leaders.ranks);
    for (int rank = 0; rank < place.size; rank++) {
        if (rank == place.rank)
            leaders.place = leaders.count;
        if (leader_of[rank] == rank)
            leaders.ranks[leaders.count++] = rank;
    }
}

int *larm_boot_find_leaders(const struct larm_rank_list *node)
{
    int *leader_of = node->place == 0 ? larm_calloc((size_t)place.size, sizeof *leader_of) : NULL;

    is_one_node = node->count == place.size;
    if (place.size > 1)
        launcher->find_leaders(node, leader_of);
    if (leader_of)
        list_leaders(leader_of);
    if (place.size > 1 && launcher->prepare)
        launcher->prepare(&host, &leaders);
    return leader_of;
}

void larm_boot_exchange_among_leaders(const void *mine, void *all, size_t bytes)
{
    if (!is_one_node)
        launcher->exchange_among_leaders(&leaders, mine, all, bytes);
    else if (mine && bytes > 0)
        memcpy(all, mine, bytes);
}

uint64_t larm_boot_progress(bool in_collective)
{
    return larm_mpi_progress(in_collective);
}

void larm_boot_abort(int status)
{
    larm_mpi_abort(status);
    larm_pmix_abort(status);
    if (atomic_load_explicit(&is_exchanging, memory_order_relaxed))
        larm_pmix_withdraw();
}

void larm_boot_mark_background_thread(void)
{
    larm_mpi_keep_thread_out();
    larm_threads_excuse_own(LARM_BACKGROUND_THREAD);
}
