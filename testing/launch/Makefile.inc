check_PROGRAMS += testing/launch/boot_probe testing/launch/placement
testing_launch_boot_probe_SOURCES = testing/launch/boot_probe.c
testing_launch_boot_probe_LDADD = libarmci_core.la
testing_launch_placement_SOURCES = testing/launch/placement.c
testing_launch_placement_LDADD = testing/libtap.la libarmci_core.la

# -rpath has Libtool make a shared object, though it is never installed.
check_LTLIBRARIES += testing/launch/plugin.la
testing_launch_plugin_la_SOURCES = testing/launch/plugin.c testing/launch/plugin.h
testing_launch_plugin_la_LIBADD = libarmci_core.la
testing_launch_plugin_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
check_PROGRAMS += testing/launch/plugin_host
testing_launch_plugin_host_LDADD = testing/libtap.la $(MPI_LIBS)
EXTRA_testing_launch_plugin_host_DEPENDENCIES = testing/launch/plugin.la

if HAVE_MPI_SESSIONS
check_PROGRAMS += testing/launch/session
endif
testing_launch_session_LDADD = testing/libtap.la libarmci.la $(MPI_LIBS)
testing_launch_session_LDFLAGS = -no-install -export-dynamic

TESTS += testing/launch/placement testing/launch/boot.test
EXTRA_DIST += testing/launch/boot.test testing/launch/cases.sh \
	testing/launch/open-mpi-5 testing/launch/slurm
