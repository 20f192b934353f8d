check_PROGRAMS += testing/launch/boot_probe testing/launch/placement
testing_launch_boot_probe_SOURCES = testing/launch/boot_probe.c
testing_launch_boot_probe_LDADD = libarmci_core.la
testing_launch_placement_SOURCES = testing/launch/placement.c
testing_launch_placement_LDADD = testing/libtap.la libarmci_core.la

check_PROGRAMS += testing/launch/servers testing/launch/large_job testing/launch/start_up
testing_launch_servers_LDADD = testing/libtap.la libarmci_core.la
testing_launch_large_job_SOURCES = testing/launch/large_job.c testing/api/support/process.c \
	testing/launch/mirror_launcher.c testing/launch/mirror_launcher.h
testing_launch_large_job_LDADD = testing/libtap.la libarmci_core.la
testing_launch_large_job_LDFLAGS = -Wl,--wrap=larm_barrier
testing_launch_start_up_LDADD = testing/libranks.la libarmci.la $(MPI_LIBS)
testing_launch_start_up_LDFLAGS = -no-install -export-dynamic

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

TESTS += testing/launch/placement testing/launch/servers testing/launch/large_job \
	testing/launch/boot.test testing/launch/start-up.test
EXTRA_DIST += testing/launch/boot.test testing/launch/start-up.test testing/launch/cases.sh \
	testing/launch/open-mpi-5 testing/launch/slurm
