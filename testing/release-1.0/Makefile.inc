# What programs and job scripts made for release 1.0.0 rely on.

check_PROGRAMS += testing/release-1.0/interface
testing_release_1_0_interface_SOURCES = \
	testing/release-1.0/functions.def \
	testing/release-1.0/interface.c
testing_release_1_0_interface_LDADD = testing/libtap.la libarmci.la -ldl
testing_release_1_0_interface_LDFLAGS = -no-install

TESTS += testing/release-1.0/unchanged.test
QUICK_TESTS += testing/release-1.0/unchanged.test
QUICK_BINARIES += testing/release-1.0/interface
EXTRA_DIST += testing/release-1.0/unchanged.test

# What 1.0.0 stored for testing/tools/workload on three nodes of two ranks.
EXTRA_DIST += testing/release-1.0/profile.json
