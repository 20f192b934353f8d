if HAVE_OFI
check_LTLIBRARIES += testing/ofi/librig.la
testing_ofi_librig_la_SOURCES = testing/ofi/rig.c testing/ofi/rig.h
OFI_TEST_LIBS = testing/ofi/librig.la $(HOST_FIXTURE_LIBS)

# libfabric loads the files whose names end in -fi.so. -rpath makes Libtool build a shared object.
check_LTLIBRARIES += testing/ofi/libstrict-fi.la
testing_ofi_libstrict_fi_la_SOURCES = \
	testing/ofi/strict.h \
	testing/ofi/strict_domain.c \
	testing/ofi/strict_provider.c \
	testing/ofi/strict_traffic.c
testing_ofi_libstrict_fi_la_LDFLAGS = -module -avoid-version -rpath /nowhere
testing_ofi_libstrict_fi_la_LIBADD = $(OFI_LIBS)

check_PROGRAMS += testing/ofi/breaches testing/ofi/contract testing/ofi/transport
testing_ofi_breaches_LDADD = testing/libtap.la libarmci_core.la
testing_ofi_breaches_LDFLAGS = -no-install
testing_ofi_contract_LDADD = $(OFI_TEST_LIBS)
testing_ofi_contract_LDFLAGS = $(HOST_FIXTURE_FLAGS)
testing_ofi_transport_LDADD = $(OFI_TEST_LIBS)
testing_ofi_transport_LDFLAGS = $(HOST_FIXTURE_FLAGS)
endif

TESTS += testing/ofi/faults.test testing/ofi/providers.test
EXTRA_DIST += \
	testing/ofi/faults.test \
	testing/ofi/jobs.sh \
	testing/ofi/matrix \
	testing/ofi/providers.test \
	testing/ofi/sanitized \
	testing/ofi/soft-roce
