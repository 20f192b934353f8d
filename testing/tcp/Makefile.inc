check_LTLIBRARIES += testing/tcp/librig.la
testing_tcp_librig_la_SOURCES = testing/tcp/rig.c testing/tcp/rig.h
TCP_TEST_LIBS = testing/tcp/librig.la testing/libtap.la libarmci_core.la

check_PROGRAMS += testing/tcp/addresses testing/tcp/links testing/tcp/outages testing/tcp/strangers
testing_tcp_addresses_LDADD = $(TCP_TEST_LIBS)
testing_tcp_links_LDADD = $(TCP_TEST_LIBS)
testing_tcp_outages_LDADD = $(TCP_TEST_LIBS)
testing_tcp_strangers_LDADD = $(TCP_TEST_LIBS)

TESTS += testing/tcp/addresses testing/tcp/links testing/tcp/strangers testing/tcp/outages.test
EXTRA_DIST += testing/tcp/outages.test
