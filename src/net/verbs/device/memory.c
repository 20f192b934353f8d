#include "net/verbs/device/memory.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/counters.h"
#include "base/system.h"
#include "net/verbs/port/compat.h"

static size_t page_size(void)
{
    return (size_t)sysconf(_SC_PAGESIZE);
}

static void unmap(void *memory, size_t bytes)
{
    if (munmap(memory, bytes) != 0)
        larm_fatal_errno("munmap");
}

struct ibv_mr *larm_verbs_pin_pages(struct ibv_pd *domain, size_t bytes, unsigned access,
                                    bool is_relaxed)
{
    const size_t length = larm_round_up(bytes, page_size());
    void *const memory =
        mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    if (memory == MAP_FAILED)
        return NULL;

    struct ibv_mr *const pages = madvise(memory, length, MADV_DONTFORK) == 0
                                     ? larm_verbs_reg_mr(domain, memory, length, access, is_relaxed)
                                     : NULL;

    if (!pages) {
        const int error = errno;

        unmap(memory, length);
        errno = error;
        return NULL;
    }
    larm_count(LARM_COUNTER_PINNED_BYTES, (int64_t)length);
    return pages;
}

void larm_verbs_unpin_pages(struct ibv_mr *pages)
{
    void *const memory = pages->addr;
    const size_t length = pages->length;

    larm_check("ibv_dereg_mr", ibv_dereg_mr(pages));
    unmap(memory, length);
    larm_count(LARM_COUNTER_PINNED_BYTES, -(int64_t)length);
}

void larm_verbs_warn_unpinned(const struct larm_verbs_device *device, size_t bytes, int error,
                              const char *consequence)
{
    static atomic_flag warned = ATOMIC_FLAG_INIT;
    char why[384];

    /* Relaxed: it guards no data. */
    if (atomic_flag_test_and_set_explicit(&warned, memory_order_relaxed))
        return;
    larm_verbs_explain(device, "ibv_reg_mr", error, why, sizeof why);
    larm_warn("cannot pin %s more, so %s: %s", larm_size_text(bytes).text, consequence, why);
}

/* Relaxed, here and below: the total is a budget and orders nothing. */
static void refund(struct larm_verbs_device *device, uint64_t bytes)
{
    atomic_fetch_sub_explicit(&device->data_bytes, bytes, memory_order_relaxed);
}

/* Data must not take the locked memory that pools and queue pairs will need later. */
static bool charge(struct larm_verbs_device *device, uint64_t bytes)
{
    const uint64_t before =
        atomic_fetch_add_explicit(&device->data_bytes, bytes, memory_order_relaxed);

    if (before + bytes <= larm_verbs_lockable_for_data(&device->share, &larm_settings))
        return true;
    refund(device, bytes);
    return false;
}

/* A server may pull from the library's memory, but never from the program's. */
static int access_for(enum larm_net_role role, bool transient)
{
    return IBV_ACCESS_LOCAL_WRITE | (transient ? 0 : IBV_ACCESS_REMOTE_READ) |
           (role == LARM_NET_SERVER ? IBV_ACCESS_REMOTE_WRITE : 0);
}

static struct ibv_mr *register_within_limit(struct larm_verbs_device *device,
                                            enum larm_net_role role, void *address, size_t bytes,
                                            uint64_t cost, int access)
{
    if (!charge(device, cost)) {
        errno = ENOMEM;
        return NULL;
    }

    const bool is_relaxed =
        role == LARM_NET_SERVER ? device->job.terms.relaxes_writes : device->is_relaxed;
    struct ibv_mr *const registration =
        larm_verbs_reg_mr(device->domains[role], address, bytes, (unsigned)access, is_relaxed);

    if (registration)
        larm_count(LARM_COUNTER_REGISTRATIONS, 1);
    else
        refund(device, cost);
    return registration;
}

static struct larm_net_region *borrow_whole_space(struct larm_verbs_device *device)
{
    struct larm_verbs_region *const region = larm_malloc(sizeof *region);

    *region = (struct larm_verbs_region){.device = device, .registration = device->whole_space};
    return (struct larm_net_region *)region;
}

struct larm_net_region *larm_verbs_register(struct larm_verbs_device *device,
                                            enum larm_net_role role, void *address, size_t bytes,
                                            bool transient, uint64_t *rkey)
{
    const size_t lead = (uintptr_t)address % page_size();
    const uint64_t cost = larm_round_up(lead + bytes, page_size());

    if (transient && device->whole_space)
        return borrow_whole_space(device);
    if (transient && !device->may_pin_program_memory)
        return NULL;

    struct ibv_mr *const registration =
        register_within_limit(device, role, address, bytes, cost, access_for(role, transient));

    if (!registration) {
        /* Constants and mapped files cannot be pinned for writing, and nothing is amiss. */
        if (!transient || errno != EFAULT)
            larm_verbs_warn_unpinned(device, bytes, errno, "data will be copied, which is slower");
        return NULL;
    }
    /* If MPI has called ibv_fork_init, a child has just lost these pages for no reason. */
    if (transient && madvise((char *)address - lead, cost, MADV_DOFORK) != 0)
        larm_debug("madvise: %s", larm_strerror(errno));

    struct larm_verbs_region *const region = larm_malloc(sizeof *region);

    *region = (struct larm_verbs_region){device, registration, cost, !transient};
    if (role == LARM_NET_SERVER)
        *rkey = registration->rkey;
    return (struct larm_net_region *)region;
}

void larm_verbs_deregister(struct larm_net_region *handle)
{
    struct larm_verbs_region *const region = (struct larm_verbs_region *)handle;

    if (region->registration != region->device->whole_space)
        larm_verbs_check(region->device, "ibv_dereg_mr", ibv_dereg_mr(region->registration));
    refund(region->device, region->charge);
    free(region);
}

bool larm_verbs_expose(const struct larm_net_region *handle, const void *data, uint64_t *remote,
                       uint64_t *rkey)
{
    const struct larm_verbs_region *const region = (const struct larm_verbs_region *)handle;

    *remote = (uintptr_t)data;
    *rkey = region->registration->rkey;
    return region->is_exposed;
}
