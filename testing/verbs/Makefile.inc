TESTS += testing/verbs/model.test
EXTRA_DIST += \
	testing/verbs/device.test \
	testing/verbs/fuzz_handshake.c \
	testing/verbs/handshake.pml \
	testing/verbs/jobs \
	testing/verbs/model.test

if HAVE_VERBS
VERBS_UNIT_TESTS = testing/verbs/addressing testing/verbs/handshake testing/verbs/reach \
	testing/verbs/sizing
check_PROGRAMS += $(VERBS_UNIT_TESTS)
TESTS += $(VERBS_UNIT_TESTS)
testing_verbs_addressing_LDADD = testing/libtap.la libarmci_core.la
testing_verbs_addressing_LDFLAGS = -no-install
testing_verbs_handshake_LDADD = testing/libtap.la libarmci_core.la
testing_verbs_handshake_LDFLAGS = -no-install
testing_verbs_reach_LDADD = testing/libtap.la libarmci_core.la
testing_verbs_reach_LDFLAGS = -no-install
testing_verbs_sizing_LDADD = testing/libtap.la libarmci_core.la
testing_verbs_sizing_LDFLAGS = -no-install

VERBS_STRICT_FILES = \
	testing/verbs/strict.h \
	testing/verbs/strict_device.c \
	testing/verbs/strict_layer.h \
	testing/verbs/strict_memory.c \
	testing/verbs/strict_queues.c \
	testing/verbs/strict_reverse.c

# The strict layer, to be preloaded. -rpath makes Libtool build a shared object.
check_LTLIBRARIES += testing/verbs/strict.la
testing_verbs_strict_la_SOURCES = $(VERBS_STRICT_FILES)
testing_verbs_strict_la_CFLAGS = $(AM_CFLAGS) -fvisibility=default
testing_verbs_strict_la_LDFLAGS = -module -avoid-version -rpath /nowhere
testing_verbs_strict_la_LIBADD = $(VERBS_LIBS) -ldl

check_PROGRAMS += testing/verbs/transport
testing_verbs_transport_SOURCES = $(VERBS_STRICT_FILES) \
	testing/verbs/connections.c \
	testing/verbs/faults.c \
	testing/verbs/resources.c \
	testing/verbs/rig.c \
	testing/verbs/rig.h \
	testing/verbs/traffic.c \
	testing/verbs/transport.c
testing_verbs_transport_LDADD = $(HOST_FIXTURE_LIBS) -ldl
testing_verbs_transport_LDFLAGS = $(HOST_FIXTURE_FLAGS)

check_PROGRAMS += testing/verbs/contract
testing_verbs_contract_SOURCES = $(VERBS_STRICT_FILES) \
	testing/verbs/contract.c \
	testing/verbs/rig.c \
	testing/verbs/rig.h
testing_verbs_contract_LDADD = $(HOST_FIXTURE_LIBS) -ldl
testing_verbs_contract_LDFLAGS = $(HOST_FIXTURE_FLAGS)

check_PROGRAMS += testing/verbs/costs
testing_verbs_costs_LDADD = testing/api/libsupport.la testing/libranks.la libarmci.la $(MPI_LIBS)
testing_verbs_costs_LDFLAGS = -no-install

check_PROGRAMS += testing/verbs/buffers
testing_verbs_buffers_LDADD = $(testing_verbs_costs_LDADD)
testing_verbs_buffers_LDFLAGS = -no-install

check_PROGRAMS += testing/verbs/recovery
testing_verbs_recovery_LDADD = $(testing_verbs_costs_LDADD)
testing_verbs_recovery_LDFLAGS = -no-install

check_PROGRAMS += testing/verbs/lanes
testing_verbs_lanes_LDADD = $(testing_verbs_costs_LDADD)
testing_verbs_lanes_LDFLAGS = -no-install

TESTS += testing/verbs/device.test
endif
