#include "node/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/memfd.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/settings.h"
#include "base/system.h"
#include "node/gate.h"
#include "node/lobby.h"

#define SMALLEST_SEGMENT (16 * LARM_MIB)
/* No block can then outgrow an entry of the page map. */
#define LARGEST_SEGMENT ((size_t)4095 * LARM_GIB)

struct larm_segment larm_segment = {.fd = -1};

/*
 * Far from where Linux puts things, so that they stay free without being reserved. The low ones
 * suit small address spaces, and sanitizers.
 */
static const uintptr_t places[] = {0x200000000000, 0x280000000000, 0x300000000000, 0x380000000000,
                                   0x4000000000,   0x2000000000,   0x1000000000};

static const char *const size_remedies[] = {
    [LARM_SIZE_BY_MEMORY] = "twice the node's memory; use more nodes",
    [LARM_SIZE_BY_SETTING] = "ARMCI_HEAP_SIZE; raise that",
    [LARM_SIZE_BY_FILE_LIMIT] = "the limit on a file's size; raise ulimit -f",
    [LARM_SIZE_BY_ADDRESSES] = "the longest free range of addresses; use more nodes"};

/* Returns an error number, which is EEXIST if the addresses are not free. */
static int map_exactly(uintptr_t place, size_t bytes, int protection, int flags, int fd,
                       off_t offset)
{
    void *const mapped = mmap((void *)place, bytes, protection, flags | MAP_NORESERVE, fd, offset);

    if (mapped == MAP_FAILED)
        return errno;
    if ((uintptr_t)mapped != place && munmap(mapped, bytes) != 0)
        larm_fatal_errno("munmap");
    return (uintptr_t)mapped == place ? 0 : EEXIST;
}

static bool can_map_page(uintptr_t address)
{
    const size_t page = (size_t)getpagesize();
    const int error = map_exactly(address, page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (error == 0 && munmap((void *)address, page) != 0)
        larm_fatal_errno("munmap");
    /* A limit is no fault of the place, and is named when it is met. */
    return error != EEXIST;
}

/* Reads the list of mappings, since mapping the whole range would count against limits. */
static uint64_t find_places(size_t bytes)
{
    FILE *mappings = fopen("/proc/self/maps", "re");
    char *line = NULL;
    size_t capacity = 0;
    uint64_t found = 0;

    for (size_t i = 0; i < LARM_COUNT_OF(places); i++)
        if (can_map_page(places[i]) && can_map_page(places[i] + bytes - LARM_CHUNK_UNIT))
            found |= UINT64_C(1) << i;
    while (mappings && getline(&line, &capacity, mappings) > 0) {
        char *dash;
        const uintptr_t start = strtoull(line, &dash, 16);
        const uintptr_t end = strtoull(dash + 1, NULL, 16);

        for (size_t i = 0; i < LARM_COUNT_OF(places); i++)
            if (start < places[i] + bytes && places[i] < end)
                found &= ~(UINT64_C(1) << i);
    }
    free(line);
    if (mappings && fclose(mappings) != 0)
        larm_fatal_errno("fclose");
    return found;
}

static void cap(struct larm_segment_proposal *proposal, uint64_t bytes, enum larm_size_limit limit)
{
    if (bytes >= proposal->bytes)
        return;
    proposal->bytes = larm_round_down(bytes, LARM_CHUNK_UNIT);
    proposal->size_limit = limit;
}

static _Noreturn void reject_size(uint64_t bytes, enum larm_size_limit limit, uint64_t needed)
{
    larm_fatal("ARMCI_Init", "the node's heap needs at least %s, but is held to %s by %s",
               larm_size_text(needed).text, larm_size_text(bytes).text, size_remedies[limit]);
}

struct larm_segment_proposal larm_segment_proposal(void)
{
    struct larm_segment_proposal proposal = {.bytes = LARGEST_SEGMENT,
                                             .size_limit = LARM_SIZE_BY_ADDRESSES,
                                             .is_confined =
                                                 larm_soft_limit(RLIMIT_AS) != LARM_UNLIMITED};

    /* Twice the memory, so that gaps between chunks never limit it. */
    cap(&proposal, 2 * larm_physical_memory() + 4 * LARM_GIB, LARM_SIZE_BY_MEMORY);
    cap(&proposal, larm_soft_limit(RLIMIT_FSIZE), LARM_SIZE_BY_FILE_LIMIT);
    if (larm_settings.heap_size != 0)
        cap(&proposal, larm_settings.heap_size, LARM_SIZE_BY_SETTING);
    while (proposal.bytes >= SMALLEST_SEGMENT) {
        proposal.places = find_places(proposal.bytes);
        if (proposal.places != 0)
            return proposal;
        cap(&proposal, proposal.bytes / 2, LARM_SIZE_BY_ADDRESSES);
    }
    reject_size(proposal.bytes, proposal.size_limit, SMALLEST_SEGMENT);
}

void larm_segment_agree(struct larm_segment_proposal *common,
                        const struct larm_segment_proposal *other)
{
    cap(common, other->bytes, other->size_limit);
    common->places &= other->places;
    common->is_confined |= other->is_confined;
}

void larm_segment_explain_size(size_t left, char why[LARM_WHY_BYTES])
{
    snprintf(why, LARM_WHY_BYTES,
             "the limit is the %s left in the node's heap, which is held to %s by %s",
             larm_size_text(left).text, larm_size_text(larm_segment.bytes).text,
             size_remedies[larm_segment.size_limit]);
}

int larm_segment_create(void)
{
    /* By number, since older C libraries have no wrapper. */
    const int fd = (int)syscall(SYS_memfd_create, "longarm", MFD_CLOEXEC);

    if (fd < 0)
        larm_fatal_errno("memfd_create");
    if (fchmod(fd, S_IRUSR | S_IWUSR) != 0)
        larm_fatal_errno("fchmod");
    return fd;
}

/* Nodes take turns, so that an address used with the wrong rank is seldom valid there. */
static uintptr_t choose_place(uint64_t offered)
{
    if (offered == 0)
        larm_fatal("mmap", "the ranks of this node have no free range of addresses in common; "
                           "run the same program on each, or set ARMCI_RANKS_PER_NODE=1");
    for (int turn = larm_topology.node % __builtin_popcountll(offered); turn > 0; turn--)
        offered &= offered - 1;
    return places[__builtin_ctzll(offered)];
}

static void *carve(size_t *offset, size_t bytes)
{
    void *const part = larm_segment.base + *offset;

    *offset = larm_round_up(*offset + bytes, LARM_PAGE);
    return part;
}

static void lay_out(struct larm_segment *s)
{
    const size_t neighbours = (size_t)larm_topology.local_size;
    const size_t unit_map_bytes =
        larm_bitmap_words(s->bytes / LARM_CHUNK_UNIT) * sizeof(larm_bitmap);
    const size_t table_bytes = larm_round_up(larm_page_map_bytes(s->bytes), LARM_LARGEST_PAGE);
    size_t offset = larm_lobby_bytes();

    s->state = carve(&offset, sizeof *s->state);
    s->neighbours = carve(&offset, neighbours * sizeof *s->neighbours);
    s->notifications =
        carve(&offset, neighbours * (size_t)larm_topology.size * sizeof *s->notifications);
    s->closing_blocks =
        carve(&offset, neighbours * LARM_CLOSING_BLOCKS * sizeof *s->closing_blocks);
    s->binding_budgets = carve(&offset, neighbours * sizeof *s->binding_budgets);
    s->stalls = carve(&offset, sizeof *s->stalls + neighbours * sizeof *s->stalls->stalls);
    if (larm_profile_is_wanted())
        s->profile = carve(&offset, sizeof *s->profile + neighbours * sizeof *s->profile->ranks);
    s->gates = carve(&offset, larm_gates_bytes(larm_topology.local_size));
    s->taken_units = carve(&offset, unit_map_bytes);
    s->live_units = carve(&offset, unit_map_bytes);
    s->extent = &s->neighbours[larm_topology.local_rank].extent;
    offset = larm_round_up(offset, LARM_CHUNK_UNIT);
    s->pages = carve(&offset, table_bytes);
    s->stripe_locks = carve(&offset, table_bytes);
    offset = larm_round_up(offset, LARM_CHUNK_UNIT);
    if (offset >= s->bytes)
        reject_size(s->bytes, s->size_limit, offset + LARM_CHUNK_UNIT);
    s->heap = s->base + offset;
}

static size_t control_bytes(void)
{
    return (size_t)((char *)larm_segment.pages - larm_segment.base);
}

bool larm_segment_map_part(char *part, size_t bytes, int protection, char why[LARM_WHY_BYTES])
{
    const int error = map_exactly((uintptr_t)part, bytes, protection, MAP_SHARED, larm_segment.fd,
                                  part - larm_segment.base);

    if (error == EEXIST)
        snprintf(why, LARM_WHY_BYTES,
                 "something else has been mapped in the heap's addresses, between %p and %p; map "
                 "it before ARMCI_Init, or elsewhere",
                 (void *)part, (void *)(part + bytes));
    else if (error != 0)
        larm_explain_mmap(error, bytes, false, why);
    /* Or every rank's core dump would hold the whole node's arrays. */
    else if (madvise(part, bytes, MADV_DONTDUMP) != 0)
        larm_debug("madvise: %s on the shared heap", larm_strerror(errno));
    return error == 0;
}

void larm_segment_map(int fd, struct larm_segment_proposal agreed)
{
    char why[LARM_WHY_BYTES];

    larm_segment = (struct larm_segment){.fd = fd,
                                         .base = (char *)choose_place(agreed.places),
                                         .bytes = agreed.bytes,
                                         .size_limit = agreed.size_limit,
                                         .is_confined = agreed.is_confined};
    lay_out(&larm_segment);
    /* Unlike ftruncate, this cannot undo a neighbour's lengthening of the file. */
    while (fallocate(fd, 0, larm_segment.heap - larm_segment.base - 1, 1) != 0)
        if (errno != EINTR)
            larm_fatal_errno("fallocate");
    if (!larm_segment_map_part(larm_segment.base, control_bytes(), PROT_READ | PROT_WRITE, why))
        larm_fatal("mmap", "cannot map the node's heap, since %s", why);
}

void larm_segment_unmap(void)
{
    if (munmap(larm_segment.base, control_bytes()) != 0)
        larm_fatal_errno("munmap");
    larm_close(&larm_segment.fd);
    larm_segment = (struct larm_segment){.fd = -1};
}
