# The harness. Every test prints TAP: programs directly, and scripts, named *.test, through tap.sh.

# Seconds that one entry of TESTS may take.
TEST_TIME_LIMIT = 1200

TEST_EXTENSIONS = .test
LOG_DRIVER = env AM_TAP_AWK='$(AWK)' $(SHELL) $(top_srcdir)/build-aux/tap-driver.sh
LOG_COMPILER = timeout -k 10 $(TEST_TIME_LIMIT)
TEST_LOG_DRIVER = $(LOG_DRIVER)
TEST_LOG_COMPILER = $(LOG_COMPILER) bash
AM_TESTS_ENVIRONMENT = top_builddir='$(abs_top_builddir)'; export top_builddir;

# libtap.la needs nothing. libranks.la includes it, and needs libarmci.la or libarmci_core.la.
check_LTLIBRARIES += testing/libtap.la testing/libranks.la
testing_libtap_la_SOURCES = testing/tap.c testing/tap.h
testing_libranks_la_SOURCES = testing/ranks.c testing/ranks.h
testing_libranks_la_LIBADD = testing/libtap.la

check_LTLIBRARIES += testing/libmallocs.la
testing_libmallocs_la_SOURCES = testing/mallocs.c testing/mallocs.h
COUNT_MALLOCS = -Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=free

# The quick tier takes under a minute on two cores, and builds only what it runs. QUICK_BINARIES are
# its programs, and those that its scripts start.
check-quick: all
	$(MAKE) $(AM_MAKEFLAGS) check-TESTS TESTS='$(QUICK_TESTS)' check_PROGRAMS='$(QUICK_BINARIES)' \
	    check_LTLIBRARIES=
.PHONY: check-quick

QUICK_TESTS = testing/api/quick.test testing/api/exports.test testing/circles.test testing/harness.test \
	$(UNIT_TESTS)
QUICK_BINARIES = $(UNIT_TESTS)

TESTS += testing/circles.test testing/harness.test
EXTRA_DIST += testing/circles.test testing/harness.test testing/run-on testing/tap.sh
