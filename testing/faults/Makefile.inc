check_PROGRAMS += testing/faults/local_socket testing/faults/endurance testing/faults/victim \
	testing/faults/ends testing/faults/deadlocks
FAULT_HELPERS = testing/faults/helpers.c testing/faults/helpers.h

testing_faults_local_socket_LDADD = testing/libtap.la libarmci_core.la

testing_faults_endurance_SOURCES = testing/faults/endurance.c testing/api/support/process.c \
	$(FAULT_HELPERS)
testing_faults_endurance_LDADD = testing/libranks.la libarmci.la $(MPI_LIBS)
testing_faults_endurance_LDFLAGS = -no-install

# It stands in for functions of PMIx and MPI, which the library must be able to see.
testing_faults_victim_SOURCES = testing/faults/victim.c $(FAULT_HELPERS)
testing_faults_victim_LDADD = testing/libtap.la libarmci.la $(MPI_LIBS)
testing_faults_victim_LDFLAGS = -no-install -export-dynamic

# So does this.
testing_faults_ends_SOURCES = testing/faults/ends.c testing/api/support/process.c $(FAULT_HELPERS)
testing_faults_ends_LDADD = testing/libranks.la libarmci.la $(MPI_LIBS)
testing_faults_ends_LDFLAGS = -no-install -export-dynamic

testing_faults_deadlocks_SOURCES = testing/faults/deadlocks.c $(FAULT_HELPERS)
testing_faults_deadlocks_LDADD = testing/libtap.la libarmci.la $(MPI_LIBS)
testing_faults_deadlocks_LDFLAGS = -no-install

FAULT_TESTS = testing/faults/deadlocks.test \
	testing/faults/deaths.test testing/faults/ends.test testing/faults/endurance.test \
	testing/faults/networks.test
TESTS += testing/faults/local_socket $(FAULT_TESTS)
EXTRA_DIST += $(FAULT_TESTS) testing/faults/conceal testing/faults/losses.sh \
	testing/faults/overlap.sh

EXTRA_DIST += testing/faults/mpi_progress.test
if HAVE_MPI
check_PROGRAMS += testing/faults/mpi_progress
testing_faults_mpi_progress_SOURCES = testing/faults/mpi_progress.c $(FAULT_HELPERS)
testing_faults_mpi_progress_LDADD = testing/libranks.la libarmci.la $(MPI_LIBS)
testing_faults_mpi_progress_LDFLAGS = -no-install -export-dynamic
TESTS += testing/faults/mpi_progress.test
endif
