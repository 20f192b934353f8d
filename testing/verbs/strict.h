/*
 * A layer over libibverbs that stands in for hardware. Linked into a test or named in LD_PRELOAD,
 * it ends the process with status 99 at anything that Soft-RoCE forgives and a real device would
 * not. TEST_VERBS makes the device poorer or the world worse:
 *
 *     srq=0        no shared receive queue       inline=N     most inline bytes
 *     sge=N        longest gather list           pairs=N      most queue pairs
 *     depth=N      deepest queue                 message=N    longest message
 *     mtu=N        the port's MTU, as ibv_mtu    reads=N      most reads in flight
 *     routes=N     most address handles       links=0      refuses every link's queue pair
 *     faster=N     the device whose name ends in the digit N says that it is the fastest
 *     arp=N        making an address handle takes N microseconds
 *     lean=0       a provider that cannot be told which operations a queue pair is for
 *     paging=1     implicit on-demand paging, imitated by registering for each request
 *     fork=0       a kernel that does not copy pinned pages at fork
 *     slow=N       a server sees each batch of completions N microseconds late
 *     drop=N       N% of datagrams are lost      repeat=N     N% of the rest are sent twice
 *     reverse=N    writes wait up to N microseconds, and later reads and writes overtake them
 *     fail=CALL:N  the Nth such call fails; with N+, so does every later one
 *
 * Items are separated by commas.
 */
#ifndef TESTING_VERBS_STRICT_H
#define TESTING_VERBS_STRICT_H

#include <infiniband/verbs.h>
#include <stdbool.h>

#define STRICT_STATUS 99

/* Reads TEST_VERBS again, for objects made from now on, and restarts the count for fail. */
void strict_reload(void);
/* Whether the call chosen to fail has done so. */
bool strict_has_failed_a_call(void);
/* Has the next ibv_get_async_event return this. */
void strict_raise(const struct ibv_async_event *event);
bool strict_is_raising(void);
/* Registrations of that kind with relaxed ordering, since the last call. */
int strict_take_relaxed(bool is_written_by_peers);
/* Verbs objects made and not yet destroyed. */
int strict_live_objects(void);

#endif
