check_LTLIBRARIES += testing/tcp/librig.la
testing_tcp_librig_la_SOURCES = testing/tcp/rig.c testing/tcp/rig.h
TCP_TEST_LIBS = testing/tcp/librig.la testing/libtap.la libarmci_core.la

check_PROGRAMS += testing/tcp/links
TESTS += testing/tcp/links
testing_tcp_links_LDADD = $(TCP_TEST_LIBS)
testing_tcp_links_LDFLAGS = -no-install
