/* Protocol counters, always kept. ARMCIX_Counter reads them by name. */
#ifndef LARM_BASE_COUNTERS_H
#define LARM_BASE_COUNTERS_H

#include <stdatomic.h>

#include "base/util.h"

#define LARM_COUNTERS(X)                                                                           \
    X(SENDS, "origin.sends", "messages handed to the transport")                                   \
    X(REQUESTS, "origin.requests", "puts, gets, accumulates and other requests in them")           \
    X(APPENDED, "origin.appended", "those that a burst wrote straight into a held message")        \
    X(ACK_REQUESTS, "origin.ack_requests", "requests for an acknowledgement")                      \
    X(REPLIES, "origin.replies", "messages received from servers")                                 \
    X(RDMA_WRITES, "origin.rdma_writes", "RDMA writes")                                            \
    X(RDMA_READS, "origin.rdma_reads", "RDMA reads")                                               \
    X(ZERO_COPY_BYTES, "origin.zero_copy_bytes", "bytes moved by RDMA with no local copy")         \
    X(WAITS, "origin.waits", "times that a call had to wait for the network")                      \
    X(DELEGATED, "origin.delegated", "transfers that were left to the background thread")          \
    X(CONNECTS, "origin.connects", "connections made")                                             \
    X(EVICTIONS, "origin.evictions", "connections given up to stay under a cap")                   \
    X(REFUSALS, "origin.refusals", "connections that a server or a device had no room for")        \
    X(CONNECTIONS, "origin.connections", "connections now open")                                   \
    X(ORIGINS, "origin.endpoints", "endpoints now open, among which the servers are dealt out")    \
    X(SERVED, "server.requests", "requests served")                                                \
    X(PULLED_BYTES, "server.pulled_bytes", "bytes of their data that it read by RDMA")             \
    X(CLIENTS, "server.connections", "connections now accepted")                                   \
    X(STRANGERS, "net.strangers", "connections and datagrams dropped for want of the job's key")   \
    X(DATAGRAMS, "net.datagrams", "datagrams sent to and by servers, for want of a connection")    \
    X(REPEATS, "net.repeats", "times that such datagrams had to be sent again")                    \
    X(QUEUE_PAIRS, "verbs.queue_pairs", "queue pairs now open, UD included")                       \
    X(WORK_REQUESTS, "verbs.work_requests", "work requests posted for data")                       \
    X(DOORBELLS, "verbs.doorbells", "calls that posted them")                                      \
    X(RING_MESSAGES, "verbs.ring_messages", "messages sent through a ring")                        \
    X(RESENDS, "verbs.resends", "handshake datagrams sent again")                                  \
    X(TAIL_PROBES, "verbs.tail_probes", "probes sent in case a burst's last packet was lost")      \
    X(REGISTRATIONS, "verbs.registrations", "registrations of memory other than buffers")          \
    X(PINNED_BYTES, "verbs.pinned_bytes", "bytes of buffers now registered")                       \
    X(OFI_OPERATIONS, "ofi.operations", "sends, reads and writes handed to libfabric for data")    \
    X(OFI_BUFFER_BYTES, "ofi.buffer_bytes", "bytes of buffers now held for libfabric")             \
    X(HEAP_BYTES, "heap.bytes", "bytes of the node's heap that this rank holds")                   \
    X(TABLE_BYTES, "heap.table_bytes", "bytes of those that describe other nodes' allocations")    \
    X(EAGER, "message.eager", "two-sided and collective messages sent at once")                    \
    X(RENDEZVOUS, "message.rendezvous", "those that waited for their receiver")

#define LARM_COUNTER_ENUMERATOR(id, name, help) LARM_COUNTER_##id,
enum larm_counter { LARM_COUNTERS(LARM_COUNTER_ENUMERATOR) LARM_COUNTER_COUNT };

extern LARM_HIDDEN _Atomic uint64_t larm_counters[LARM_COUNTER_COUNT];

/* Relaxed: a counter orders nothing. change may be negative. */
static inline void larm_count(enum larm_counter counter, int64_t change)
{
    atomic_fetch_add_explicit(&larm_counters[counter], (uint64_t)change, memory_order_relaxed);
}

static inline uint64_t larm_counter_value(enum larm_counter counter)
{
    return atomic_load_explicit(&larm_counters[counter], memory_order_relaxed);
}

void larm_counters_reset(void);
const char *larm_counter_name(enum larm_counter counter);
const char *larm_counter_help(enum larm_counter counter);
bool larm_counter_read(const char *name, uint64_t *value);

#endif
