#include "net/ofi/memory.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/system.h"
#include "net/ofi/state.h"
#include "node/segment.h"

/* Stands for any local buffer, where the provider needs none registered. */
static struct larm_ofi_region anywhere;

/* Before Linux 5.12, a fork could give the child a page that the adapter is still using. */
static bool kernel_copies_pinned_pages(void)
{
    struct utsname system;

    if (uname(&system) != 0)
        larm_fatal_errno("uname");
    return strverscmp(system.release, "5.12") >= 0;
}

static bool is_in_heap(const void *address)
{
    return (uintptr_t)address - (uintptr_t)larm_segment.base < larm_segment.bytes;
}

/* Before 5.12 a child must not get the library's pinned pages, and the program's stay unpinned. */
static bool make_safe_from_fork(void *address, size_t bytes, bool transient)
{
    const size_t lead = (uintptr_t)address % (size_t)sysconf(_SC_PAGESIZE);

    if (is_in_heap(address) || kernel_copies_pinned_pages())
        return true;
    return !transient && madvise((char *)address - lead, lead + bytes, MADV_DONTFORK) == 0;
}

static void warn_once(const struct larm_ofi_port *port, size_t bytes, int result)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    char why[512];

    /* Relaxed: it guards no data. */
    if (atomic_flag_test_and_set_explicit(&warned, memory_order_relaxed))
        return;
    larm_ofi_port_explain(port, "fi_mr_reg", result, why, sizeof why);
    larm_warn("cannot register %s more, so data will be copied, which is slower: %s",
              larm_size_text(bytes).text, why);
}

struct larm_net_region *larm_ofi_register(struct larm_net_endpoint *handle, void *address,
                                          size_t bytes, bool transient, uint64_t *rkey)
{
    struct larm_ofi_endpoint *const endpoint = larm_ofi_endpoint_of(handle);
    const bool is_for_peers = endpoint->role == LARM_NET_SERVER;
    /* A server pulls only from an origin that need not poll for it. */
    const bool is_exposed = is_for_peers || (!transient && endpoint->port.adapter_serves_rma);

    if (!is_exposed && !larm_ofi_port_pins(&endpoint->port))
        return (struct larm_net_region *)&anywhere;
    if (!make_safe_from_fork(address, bytes, transient))
        return NULL;

    struct larm_ofi_region *const region = larm_malloc(sizeof *region);

    *region = (struct larm_ofi_region){.start = address, .bytes = bytes};

    const int result = larm_ofi_port_register(&endpoint->port, region,
                                              (is_exposed ? FI_REMOTE_READ : 0) |
                                                  (is_for_peers ? FI_REMOTE_WRITE : 0));

    if (result != 0) {
        /* Constants and mapped files cannot be pinned for writing, and nothing is amiss. */
        if (!transient || result != -EFAULT)
            warn_once(&endpoint->port, bytes, result);
        free(region);
        return NULL;
    }
    if (is_for_peers)
        *rkey = fi_mr_key(region->registration);
    region->is_exposed = is_exposed;
    if (!larm_ofi_port_requires(&endpoint->port, FI_MR_VIRT_ADDR))
        region->remote_zero = (uintptr_t)address;
    return (struct larm_net_region *)region;
}

bool larm_ofi_expose(const struct larm_net_region *handle, const void *data, uint64_t *remote,
                     uint64_t *rkey)
{
    const struct larm_ofi_region *const region = (const struct larm_ofi_region *)handle;

    if (!region->is_exposed)
        return false;
    *remote = (uintptr_t)data - region->remote_zero;
    *rkey = fi_mr_key(region->registration);
    return true;
}

/*
 * Providers cache registrations until they see the pages unmapped. A chunk's pages are punched out
 * of the heap's file instead, perhaps by another process, and the next chunk at that address would
 * get the old ones. Every monitor of libfabric's sees this advice, and shared pages lose nothing.
 */
static void evict_from_cache(const struct larm_ofi_region *region)
{
    if (is_in_heap(region->start) && madvise(region->start, region->bytes, MADV_DONTNEED) != 0)
        larm_debug("ofi: madvise: %s", larm_strerror(errno));
}

void larm_ofi_deregister(struct larm_net_region *handle)
{
    struct larm_ofi_region *const region = (struct larm_ofi_region *)handle;

    if (region == &anywhere)
        return;
    if (region->registration)
        larm_ofi_port_deregister(region);
    evict_from_cache(region);
    free(region);
}
