if HAVE_OFI
check_LTLIBRARIES += testing/ofi/librig.la
testing_ofi_librig_la_SOURCES = testing/ofi/rig.c testing/ofi/rig.h
OFI_TEST_LIBS = testing/ofi/librig.la $(HOST_FIXTURE_LIBS)

check_PROGRAMS += testing/ofi/contract
testing_ofi_contract_LDADD = $(OFI_TEST_LIBS)
testing_ofi_contract_LDFLAGS = $(HOST_FIXTURE_FLAGS)
endif

TESTS += testing/ofi/providers.test
EXTRA_DIST += testing/ofi/jobs.sh testing/ofi/providers.test
