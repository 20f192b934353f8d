#include "node/segment.h"

#include <errno.h>
#include <linux/memfd.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/system.h"
#include "node/capacity.h"

#define SMALLEST_SEGMENT (16 * LARM_MIB)
/* No block can then outgrow an entry of the page map. */
#define LARGEST_SEGMENT ((size_t)4095 * LARM_GIB)

struct larm_segment larm_segment = {.fd = -1};

/* Far from where Linux puts things. The low ones suit small address spaces, and sanitizers. */
static const uintptr_t places[] = {0x200000000000, 0x280000000000, 0x300000000000, 0x380000000000,
                                   0x4000000000,   0x2000000000,   0x1000000000};

static bool map_exactly(uintptr_t place, size_t bytes, int protection, int flags, int fd)
{
    void *const mapped = mmap((void *)place, bytes, protection, flags | MAP_NORESERVE, fd, 0);

    if (mapped != MAP_FAILED && (uintptr_t)mapped != place && munmap(mapped, bytes) != 0)
        larm_fatal_errno("munmap");
    return (uintptr_t)mapped == place;
}

static uint64_t find_places(size_t bytes)
{
    uint64_t found = 0;

    for (size_t i = 0; i < LARM_COUNT_OF(places); i++) {
        if (!map_exactly(places[i], bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1))
            continue;
        found |= UINT64_C(1) << i;
        if (munmap((void *)places[i], bytes) != 0)
            larm_fatal_errno("munmap");
    }
    return found;
}

/* Half of what ulimit -v leaves, so that the program has as much again; and within ulimit -f. */
static uint64_t size_by_limits(void)
{
    struct rlimit space;
    struct rlimit file;
    char text[128];
    uint64_t mapped = 0;

    if (getrlimit(RLIMIT_AS, &space) != 0 || getrlimit(RLIMIT_FSIZE, &file) != 0)
        larm_fatal_errno("getrlimit");
    if (larm_read_text("/proc/self/statm", text, sizeof text))
        mapped = (uint64_t)strtoull(text, NULL, 10) * (uint64_t)getpagesize();
    return larm_min((space.rlim_cur - larm_min(mapped, space.rlim_cur)) / 2, file.rlim_cur);
}

struct larm_segment_proposal larm_segment_proposal(void)
{
    /* Twice the memory, so that gaps between chunks never limit it. */
    uint64_t bytes = larm_min(2 * larm_physical_memory() + 4 * LARM_GIB, LARGEST_SEGMENT);

    for (bytes = larm_min(bytes, size_by_limits()); bytes >= SMALLEST_SEGMENT; bytes /= 2) {
        bytes = larm_round_down(bytes, LARM_CHUNK_UNIT);
        const uint64_t found = find_places(bytes);

        if (found != 0)
            return (struct larm_segment_proposal){bytes, found};
    }
    larm_fatal("mmap", "no room for a shared heap of even %s; raise ulimit -v and ulimit -f",
               larm_size_text(SMALLEST_SEGMENT).text);
}

int larm_segment_create(size_t bytes)
{
    /* By number, since older C libraries have no wrapper. */
    const int fd = (int)syscall(SYS_memfd_create, "longarm", MFD_CLOEXEC);

    if (fd < 0)
        larm_fatal_errno("memfd_create");
    if (fchmod(fd, S_IRUSR | S_IWUSR) != 0)
        larm_fatal_errno("fchmod");
    while (ftruncate(fd, (off_t)bytes) != 0)
        if (errno != EINTR)
            larm_fatal_errno("ftruncate");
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
    size_t offset = 0;

    s->state = carve(&offset, sizeof *s->state);
    s->neighbours = carve(&offset, neighbours * sizeof *s->neighbours);
    s->stripe_locks = carve(&offset, LARM_STRIPE_LOCKS * sizeof *s->stripe_locks);
    s->notifications =
        carve(&offset, neighbours * (size_t)larm_topology.size * sizeof *s->notifications);
    s->chunk_taken = carve(&offset, s->bytes / LARM_CHUNK_UNIT * sizeof *s->chunk_taken);
    s->pages = carve(&offset, s->bytes / LARM_PAGE * sizeof *s->pages);
    offset = larm_round_up(offset, LARM_CHUNK_UNIT);
    if (offset >= s->bytes)
        larm_fatal("mmap", "a shared heap of %s is too small for %zu ranks; raise ulimit -v",
                   larm_size_text(s->bytes).text, neighbours);
    s->heap = s->base + offset;
    s->heap_bytes = s->bytes - offset;
}

void larm_segment_map(int fd, struct larm_segment_proposal agreed)
{
    const uintptr_t place = choose_place(agreed.places);

    if (!map_exactly(place, agreed.bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd))
        larm_fatal("mmap", "cannot map the shared heap of %s at %p; raise ulimit -v",
                   larm_size_text(agreed.bytes).text, (void *)place);
    larm_segment = (struct larm_segment){.fd = fd, .base = (char *)place, .bytes = agreed.bytes};
    lay_out(&larm_segment);
    /* A core dump would fault in the whole reservation. Huge pages are taken where offered. */
    if (madvise(larm_segment.base, larm_segment.bytes, MADV_DONTDUMP) != 0 ||
        madvise(larm_segment.heap, larm_segment.heap_bytes, MADV_HUGEPAGE) != 0)
        larm_debug("madvise: %s on the shared heap", larm_strerror(errno));
}

void larm_segment_unmap(void)
{
    if (munmap(larm_segment.base, larm_segment.bytes) != 0)
        larm_fatal_errno("munmap");
    larm_close(&larm_segment.fd);
    larm_segment = (struct larm_segment){.fd = -1};
}
