/* libfabric, loaded on first use. Its other functions are inline, and go through its objects. */
#ifndef LARM_NET_OFI_LIBRARY_H
#define LARM_NET_OFI_LIBRARY_H

#include <rdma/fabric.h>
#include <rdma/fi_errno.h>

#include "base/util.h"

struct larm_ofi_library {
    __typeof__(fi_version) *version;
    __typeof__(fi_getinfo) *getinfo;
    __typeof__(fi_dupinfo) *dupinfo;
    __typeof__(fi_freeinfo) *freeinfo;
    __typeof__(fi_fabric) *fabric;
    __typeof__(fi_strerror) *strerror;
};

extern LARM_HIDDEN struct larm_ofi_library larm_ofi;

/* Fills larm_ofi, for good. False, with why, if it cannot. Only during start-up. */
bool larm_ofi_load(char *why, size_t capacity);

/* A copy of one entry, or with NULL an empty one. Never NULL. */
struct fi_info *larm_ofi_copy_info(const struct fi_info *info);

/* Ends the job if a call that has no reason to fail has returned an error. */
void larm_ofi_check(const char *call, long result);

#endif
