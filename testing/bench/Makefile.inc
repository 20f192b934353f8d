# Tests of armci-bench and of the race.

check_PROGRAMS += testing/bench/careless-bench
testing_bench_careless_bench_SOURCES = $(bench_sources) testing/bench/careless.c
testing_bench_careless_bench_LDADD = libarmci.la
testing_bench_careless_bench_LDFLAGS = -no-install

if HAVE_MPI
check_PROGRAMS += testing/bench/hash_table_mpi
endif
testing_bench_hash_table_mpi_SOURCES = doc/examples/hash_table.c testing/bench/mpi_rma.c
testing_bench_hash_table_mpi_LDADD = $(MPI_LIBS)

TESTS += testing/bench/bench.test testing/bench/race.test
EXTRA_DIST += testing/bench/bench.test testing/bench/race.test \
	testing/race testing/race-goals testing/race-report
