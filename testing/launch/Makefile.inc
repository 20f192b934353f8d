check_PROGRAMS += testing/launch/boot_probe
testing_launch_boot_probe_SOURCES = testing/launch/boot_probe.c
testing_launch_boot_probe_LDADD = libarmci_core.la
