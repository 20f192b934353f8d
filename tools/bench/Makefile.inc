# armci-bench. testing/race also builds it on other libraries, with peer.c in place of longarm.c.

bench_sources = tools/bench/arrays.c tools/bench/bench.h tools/bench/costs.c \
	tools/bench/longarm.c tools/bench/main.c tools/bench/measure.c tools/bench/memory.c \
	tools/bench/methods.c tools/bench/mutual.c tools/bench/options.c tools/bench/patterns.c \
	tools/bench/report.c tools/bench/sockets.c tools/bench/sync.c \
	tools/bench/transfer.h tools/bench/transfers.c

bin_PROGRAMS += armci-bench
armci_bench_SOURCES = $(bench_sources)
armci_bench_LDADD = lib@LIBRARY_NAME@.la
EXTRA_DIST += tools/bench/peer.c
