/* What the writer of a stored profile and its reader must agree on. */
#ifndef LARM_REPORT_JSON_H
#define LARM_REPORT_JSON_H

#define LARM_PROFILE_FORMAT "longarm-profile"
/* Raised when a member goes or changes its meaning, but not for a new one. */
#define LARM_PROFILE_VERSION 1

/* The key of each plain number in a struct larm_report_bin. */
#define LARM_BIN_NUMBERS(X)                                                                        \
    X("ranks", ranks)                                                                              \
    X("rank_nanoseconds", elapsed)                                                                 \
    X("waiting_nanoseconds", waiting)                                                              \
    X("measured_nanoseconds", measured)                                                            \
    X("processor_nanoseconds", usage.processor)                                                    \
    X("queued_nanoseconds", usage.queued)                                                          \
    X("involuntary_switches", usage.switches)                                                      \
    X("peak_heap_bytes", usage.peak_heap)                                                          \
    X("host_ranks", host_ranks)                                                                    \
    X("host_cores", host_cores)

#endif
