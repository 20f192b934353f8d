# The rig and the contract test. Each transport's own folder has its fixture, and runs them.
check_LTLIBRARIES += testing/net/libcontract.la
testing_net_libcontract_la_SOURCES = \
	testing/net/contract.c \
	testing/net/contract.h \
	testing/net/contract_cases.h \
	testing/net/contract_rdma.c \
	testing/net/fixture.h \
	testing/net/rig.c \
	testing/net/rig.h

# For a fixture in real time.
check_LTLIBRARIES += testing/net/libhost.la
testing_net_libhost_la_SOURCES = testing/net/host.c testing/net/host.h
HOST_FIXTURE_LIBS = testing/net/libhost.la testing/net/libcontract.la testing/libtap.la \
	testing/libmallocs.la libarmci_core.la
HOST_FIXTURE_FLAGS = -no-install $(COUNT_MALLOCS)
