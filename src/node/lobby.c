/*
 * The atomics here are sequentially consistent, as the eventcount requires. Whoever sees one change
 * also sees the notes, verdict and tables that were written before.
 */
#include "node/lobby.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/assert.h"
#include "base/clock.h"
#include "base/eventcount.h"
#include "base/log.h"
#include "base/system.h"
#include "boot/await.h"
#include "boot/boot.h"
#include "node/capacity.h"
#include "node/topology.h"

enum seat { SEAT_EMPTY, SEAT_TAKEN, SEAT_WITHDRAWN };

struct header {
    _Atomic uint32_t arrivals; /* of the ranks that follow, over all rounds */
    _Atomic uint32_t releases; /* by the leader: after the seating, and after each round */
    struct larm_eventcount for_leader;
    struct larm_eventcount for_followers;
    _Alignas(LARM_CACHE_LINE) char verdict[LARM_LOBBY_VERDICT_BYTES];
    _Atomic uint32_t seats[];
};

/* Used only by the thread that starts or stops the library. */
static struct lobby {
    struct header *header;
    size_t bytes;
    size_t notes; /* this and the next two are offsets */
    size_t topology;
    size_t addresses;
    uint32_t rounds;
    uint32_t followers;
    int local_rank;
} lobby;

static size_t carve(size_t bytes)
{
    const size_t offset = lobby.bytes;

    lobby.bytes = larm_round_up(offset + bytes, LARM_CACHE_LINE);
    return offset;
}

static void *part_at(size_t offset)
{
    return (char *)lobby.header + offset;
}

void larm_lobby_open(int segment_fd, size_t address_bytes)
{
    const size_t seats = (size_t)larm_boot_host()->count;
    const int size = larm_boot_size();

    carve(sizeof *lobby.header + seats * sizeof *lobby.header->seats);
    lobby.notes = carve(seats * LARM_LOBBY_NOTE_BYTES);
    lobby.topology = carve(larm_topology_table_bytes(size));
    lobby.addresses = carve((size_t)size * address_bytes);
    lobby.bytes = larm_round_up(lobby.bytes, (size_t)getpagesize());
    if (lobby.bytes > larm_soft_limit(RLIMIT_FSIZE))
        larm_fatal("ARMCI_Init", "the job's tables need a file of %s; raise ulimit -f",
                   larm_size_text(lobby.bytes).text);
    /* Unlike ftruncate, this cannot undo a neighbour's lengthening of the file. */
    while (fallocate(segment_fd, 0, (off_t)lobby.bytes - 1, 1) != 0)
        if (errno != EINTR)
            larm_fatal_errno("fallocate");
    lobby.header =
        mmap(NULL, lobby.bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, segment_fd, 0);
    if (lobby.header == MAP_FAILED)
        larm_fatal_errno("mmap");
    /* Or a core dump would commit all that is unused. */
    if (madvise(lobby.header, lobby.bytes, MADV_DONTDUMP) != 0)
        larm_debug("madvise: %s on the job's tables", larm_strerror(errno));
}

void larm_lobby_close(void)
{
    if (munmap(lobby.header, lobby.bytes) != 0)
        larm_fatal_errno("munmap");
    lobby = (struct lobby){0};
}

size_t larm_lobby_bytes(void)
{
    return lobby.bytes;
}

void *larm_lobby_topology(void)
{
    return part_at(lobby.topology);
}

void *larm_lobby_addresses(void)
{
    return part_at(lobby.addresses);
}

/* ---- Waiting ---- */

struct expectation {
    struct larm_eventcount *event;
    const _Atomic uint32_t *word;
    uint32_t value;
    bool (*may_come)(const void *context); /* or NULL */
    const void *context;
};

/* The event wakes us, so naps can be long. The awaited rank may need our MPI to advance. */
static bool is_over(void *state, uint64_t nap)
{
    const struct expectation *e = state;
    const uint32_t token = larm_eventcount_prepare(e->event);

    if (atomic_load(e->word) == e->value || (e->may_come && !e->may_come(e->context)))
        return true;
    larm_eventcount_sleep(e->event, token,
                          larm_min(larm_max(nap, LARM_MILLISECOND), larm_boot_progress(true)));
    return false;
}

static void release_followers(void)
{
    atomic_store(&lobby.header->releases, lobby.rounds + 1);
    larm_eventcount_signal(&lobby.header->for_followers);
}

static void await_release(const char *call)
{
    larm_boot_await(call, is_over,
                    &(struct expectation){.event = &lobby.header->for_followers,
                                          .word = &lobby.header->releases,
                                          .value = lobby.rounds + 1});
}

/* ---- Seats ---- */

static bool decide_seat(int place, enum seat decision)
{
    uint32_t empty = SEAT_EMPTY;

    return atomic_compare_exchange_strong(&lobby.header->seats[place], &empty, decision);
}

bool larm_lobby_take_seat(void)
{
    const bool taken = decide_seat(larm_boot_host()->place, SEAT_TAKEN);

    larm_eventcount_signal(&lobby.header->for_leader);
    return taken;
}

void larm_lobby_await_seat(int place, bool (*may_come)(const void *context), const void *context)
{
    larm_boot_await("ARMCI_Init", is_over,
                    &(struct expectation){&lobby.header->for_leader, &lobby.header->seats[place],
                                          SEAT_TAKEN, may_come, context});
    decide_seat(place, SEAT_WITHDRAWN);
}

void larm_lobby_close_seating(void)
{
    for (int place = 0; place < larm_boot_host()->count; place++)
        decide_seat(place, SEAT_WITHDRAWN);
    release_followers();
}

void larm_lobby_await_seating(void)
{
    const struct larm_rank_list *host = larm_boot_host();

    await_release("ARMCI_Init");
    for (int place = 0; place < host->count; place++) {
        lobby.followers += place != host->place && larm_lobby_is_seated(place);
        lobby.local_rank += place < host->place && larm_lobby_is_seated(place);
    }
}

bool larm_lobby_is_seated(int place)
{
    return atomic_load(&lobby.header->seats[place]) == SEAT_TAKEN;
}

/* ---- Rounds ---- */

static void follow(const char *call)
{
    if (atomic_fetch_add(&lobby.header->arrivals, 1) + 1 == lobby.rounds * lobby.followers)
        larm_eventcount_signal(&lobby.header->for_leader);
    larm_boot_exchange_among_leaders(NULL, NULL, 0);
    await_release(call);
}

static void await_followers(const char *call)
{
    larm_boot_await(call, is_over,
                    &(struct expectation){.event = &lobby.header->for_leader,
                                          .word = &lobby.header->arrivals,
                                          .value = lobby.rounds * lobby.followers});
}

static void lead(const struct larm_lobby_round *round)
{
    void *record = larm_calloc(1, round->record_bytes);
    void *records = larm_calloc((size_t)larm_topology.nodes, round->record_bytes);

    await_followers("ARMCI_Init");
    round->compose(round->context, part_at(lobby.notes), record);
    larm_boot_exchange_among_leaders(record, records, round->record_bytes);
    memset(lobby.header->verdict, 0, sizeof lobby.header->verdict);
    round->digest(round->context, records, lobby.header->verdict);
    release_followers();
    free(records);
    free(record);
}

void larm_lobby_play(const struct larm_lobby_round *round, const void *note, void *verdict)
{
    LARM_ASSERT(round->note_bytes <= LARM_LOBBY_NOTE_BYTES &&
                round->verdict_bytes <= LARM_LOBBY_VERDICT_BYTES);
    if (round->note_bytes > 0)
        memcpy(part_at(lobby.notes + (size_t)lobby.local_rank * round->note_bytes), note,
               round->note_bytes);
    lobby.rounds++;
    if (lobby.local_rank == 0)
        lead(round);
    else
        follow("ARMCI_Init");
    memcpy(verdict, lobby.header->verdict, round->verdict_bytes);
}

void larm_lobby_barrier(const char *call)
{
    lobby.rounds++;
    if (lobby.local_rank != 0) {
        follow(call);
        return;
    }
    await_followers(call);
    larm_boot_exchange_among_leaders(NULL, NULL, 0);
    release_followers();
}
