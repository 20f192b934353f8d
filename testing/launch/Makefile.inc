check_PROGRAMS += testing/launch/boot_probe testing/launch/placement
testing_launch_boot_probe_SOURCES = testing/launch/boot_probe.c
testing_launch_boot_probe_LDADD = libarmci_core.la
testing_launch_placement_SOURCES = testing/launch/placement.c
testing_launch_placement_LDADD = testing/libtap.la libarmci_core.la

TESTS += testing/launch/placement testing/launch/boot.test
EXTRA_DIST += testing/launch/boot.test testing/launch/cases.sh \
	testing/launch/open-mpi-5 testing/launch/slurm
