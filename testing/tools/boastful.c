/*
 * For LD_PRELOAD: every libfabric provider then claims to keep reads and writes in order. Over the
 * imitated adapters, which shuffle them, that makes a fabric that breaks its word.
 */
#include <dlfcn.h>
#include <rdma/fabric.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

static void find_next(const char *name, void *function)
{
    void *const symbol = dlsym(RTLD_NEXT, name);

    memcpy(function, &symbol, sizeof symbol);
}

/* Longarm looks for functions in the handle of libfabric, so it is given the whole program's. */
EXPORTED void *dlopen(const char *file, int mode)
{
    void *(*real)(const char *, int);

    find_next("dlopen", &real);
    return real(file && strcmp(file, "libfabric.so.1") == 0 ? NULL : file, mode);
}

/* Longarm reads what a provider guarantees from its own copy of the offer. */
EXPORTED struct fi_info *fi_dupinfo(const struct fi_info *info)
{
    __typeof__(fi_dupinfo) *real;

    find_next("fi_dupinfo", &real);
    struct fi_info *const copy = real(info);

    /* The call of fi_version keeps libfabric among the libraries that this one needs. */
    if (info && copy && copy->tx_attr && fi_version() > 0) {
        copy->tx_attr->msg_order |= FI_ORDER_RAW | FI_ORDER_WAW;
        copy->ep_attr->max_order_raw_size = copy->ep_attr->max_order_waw_size = SIZE_MAX;
    }
    return copy;
}
