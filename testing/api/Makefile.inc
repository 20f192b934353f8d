check_PROGRAMS += testing/api/suite
testing_api_suite_SOURCES = \
	testing/api/atomic.c \
	testing/api/collectives.c \
	testing/api/completion.c \
	testing/api/flags.c \
	testing/api/groups.c \
	testing/api/handles.c \
	testing/api/identity.c \
	testing/api/memory.c \
	testing/api/messages.c \
	testing/api/model.c \
	testing/api/mutexes.c \
	testing/api/order.c \
	testing/api/reductions.c \
	testing/api/suite.c \
	testing/api/transfer.c \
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
	testing/api/support/shapes.h
testing_api_suite_LDADD = testing/libranks.la libarmci.la $(MPI_LIBS)
testing_api_suite_LDFLAGS = -no-install
