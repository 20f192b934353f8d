# Tests of the public API. Each program is started by the scripts, on the paths that they name.

check_LTLIBRARIES += testing/api/libsupport.la
testing_api_libsupport_la_SOURCES = \
	testing/api/support/common.c \
	testing/api/support/common.h \
	testing/api/support/driver.c \
	testing/api/support/driver.h \
	testing/api/support/elements.c \
	testing/api/support/elements.h \
	testing/api/support/issue.c \
	testing/api/support/process.c \
	testing/api/support/process.h \
	testing/api/support/round.c \
	testing/api/support/round.h \
	testing/api/support/scopes.c \
	testing/api/support/scopes.h \
	testing/api/support/shapes.c \
	testing/api/support/shapes.h \
	testing/api/support/thread_model.c \
	testing/api/support/thread_model.h
# Flags of its own keep these objects apart from those of programs that borrow a source file.
testing_api_libsupport_la_CFLAGS = $(AM_CFLAGS)
API_TEST_LIBS = testing/api/libsupport.la testing/libranks.la libarmci.la $(MPI_LIBS)

check_PROGRAMS += testing/api/suite
testing_api_suite_SOURCES = \
	testing/api/atomic.c \
	testing/api/collectives.c \
	testing/api/completion.c \
	testing/api/flags.c \
	testing/api/float_modes.c \
	testing/api/groups.c \
	testing/api/handles.c \
	testing/api/heap.c \
	testing/api/identity.c \
	testing/api/lifecycle.c \
	testing/api/limits.c \
	testing/api/memory.c \
	testing/api/messages.c \
	testing/api/model.c \
	testing/api/mutexes.c \
	testing/api/operations.c \
	testing/api/order.c \
	testing/api/pressure.c \
	testing/api/progress.c \
	testing/api/reductions.c \
	testing/api/soak.c \
	testing/api/suite.c \
	testing/api/threads.c \
	testing/api/transfer.c
if HAVE_MPI
testing_api_suite_SOURCES += testing/api/mpi.c
endif
testing_api_suite_LDADD = $(API_TEST_LIBS) -lm
testing_api_suite_LDFLAGS = -no-install

check_PROGRAMS += testing/api/misuse/misuse
testing_api_misuse_misuse_SOURCES = \
	testing/api/misuse/arguments.c \
	testing/api/misuse/arguments.h \
	testing/api/misuse/calls.def \
	testing/api/misuse/faults.def \
	testing/api/misuse/misuse.c
testing_api_misuse_misuse_LDADD = $(API_TEST_LIBS)
testing_api_misuse_misuse_LDFLAGS = -no-install

check_PROGRAMS += testing/api/endings
testing_api_endings_LDADD = $(API_TEST_LIBS)
testing_api_endings_LDFLAGS = -no-install

check_PROGRAMS += testing/api/leaks
testing_api_leaks_SOURCES = testing/api/leaks.c testing/api/ledger.c testing/api/ledger.h
testing_api_leaks_LDADD = testing/api/libsupport.la testing/libranks.la libarmci_core.la
testing_api_leaks_LDFLAGS = -no-install \
	-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=aligned_alloc,--wrap=free \
	-Wl,--wrap=mmap,--wrap=munmap,--wrap=pthread_create,--wrap=pthread_join,--wrap=pthread_detach \
	-Wl,--wrap=pthread_timedjoin_np

check_PROGRAMS += testing/api/interpose
testing_api_interpose_LDADD = $(API_TEST_LIBS)
testing_api_interpose_LDFLAGS = -no-install

check_PROGRAMS += testing/api/far_path
testing_api_far_path_LDADD = testing/api/libsupport.la testing/libranks.la testing/libmallocs.la \
	libarmci_core.la
testing_api_far_path_LDFLAGS = -no-install $(COUNT_MALLOCS) \
	-Wl,--wrap=pthread_mutex_lock,--wrap=pthread_mutex_trylock

check_PROGRAMS += testing/api/startup
testing_api_startup_LDADD = $(API_TEST_LIBS)
testing_api_startup_LDFLAGS = -no-install

API_TESTS = \
	testing/api/exports.test \
	testing/api/shm.test \
	testing/api/tcp.test \
	testing/api/bad-input.test \
	testing/api/heap.test \
	testing/api/limits.test \
	testing/api/verbs.test
TESTS += $(API_TESTS)
EXTRA_DIST += $(API_TESTS) testing/api/jobs.sh testing/api/quick.test
QUICK_BINARIES += testing/api/suite testing/api/misuse/misuse testing/api/endings testing/api/startup
