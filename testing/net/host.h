/* The members of a fixture for a transport that lives in real time, on real descriptors. */
#ifndef TESTING_NET_HOST_H
#define TESTING_NET_HOST_H

#include "base/clock.h"
#include "mallocs.h"
#include "net/fixture.h"

bool host_await(const struct larm_transport *sleepers, size_t count, uint64_t deadline);

#define HOST_FIXTURE                                                                               \
    .now = larm_now, .await = host_await, .allocations = malloc_calls, .has_threads = true

int count_descriptors(void);

#endif
