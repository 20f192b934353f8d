check_LTLIBRARIES += testing/tcp/librig.la
testing_tcp_librig_la_SOURCES = testing/tcp/rig.c testing/tcp/rig.h
TCP_TEST_LIBS = testing/tcp/librig.la $(HOST_FIXTURE_LIBS)

TCP_TESTS = testing/tcp/addresses testing/tcp/contract testing/tcp/links testing/tcp/strangers
check_PROGRAMS += $(TCP_TESTS) testing/tcp/outages
testing_tcp_addresses_LDADD = testing/libtap.la libarmci_core.la
testing_tcp_contract_LDADD = $(TCP_TEST_LIBS)
testing_tcp_contract_LDFLAGS = $(HOST_FIXTURE_FLAGS)
testing_tcp_links_LDADD = $(TCP_TEST_LIBS)
testing_tcp_links_LDFLAGS = $(HOST_FIXTURE_FLAGS)
testing_tcp_outages_LDADD = $(TCP_TEST_LIBS)
testing_tcp_outages_LDFLAGS = $(HOST_FIXTURE_FLAGS)
testing_tcp_strangers_LDADD = $(TCP_TEST_LIBS)
testing_tcp_strangers_LDFLAGS = $(HOST_FIXTURE_FLAGS)

TESTS += $(TCP_TESTS) testing/tcp/interfaces.test testing/tcp/outages.test
EXTRA_DIST += testing/tcp/clutter testing/tcp/interfaces.test testing/tcp/outages.test
