# armci-bench. testing/race also builds it on other libraries, with peer.c in place of longarm.c.

bench_sources = src/tools/bench/bench.h src/tools/bench/costs.c src/tools/bench/longarm.c \
	src/tools/bench/main.c src/tools/bench/measure.c src/tools/bench/memory.c \
	src/tools/bench/methods.c src/tools/bench/options.c src/tools/bench/patterns.c \
	src/tools/bench/report.c src/tools/bench/sockets.c src/tools/bench/sync.c \
	src/tools/bench/transfer.h src/tools/bench/transfers.c

bin_PROGRAMS += armci-bench
armci_bench_SOURCES = $(bench_sources)
armci_bench_LDADD = libarmci.la
EXTRA_DIST += src/tools/bench/peer.c
