/* The libfabric transport's fixture. Its job is on one host, and so stays on loopback. */
#ifndef TESTING_OFI_RIG_H
#define TESTING_OFI_RIG_H

#include "net/host.h"
#include "net/rig.h"

/* Takes its settings from the environment. */
extern const struct fixture ofi_fixture;

#endif
