# Run by testing/install/cross-aarch64.
check_PROGRAMS += testing/litmus/steps
testing_litmus_steps_LDADD = libarmci_core.la
EXTRA_DIST += testing/litmus/check-order testing/litmus/tracing.py
