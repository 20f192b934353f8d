# Each folder has a Makefile.inc that appends to the variables begun here.

ACLOCAL_AMFLAGS = -I m4

# Ours come first: Debian's ARMCI-MPI installs an armci.h too.
AM_CPPFLAGS = -I$(builddir)/include -I$(srcdir)/include -I$(srcdir)/src -I$(srcdir) \
	-I$(srcdir)/armci/native -I$(srcdir)/testing \
	-include $(builddir)/config.h -D_GNU_SOURCE $(MPI_CPPFLAGS) $(DEPENDENCY_CPPFLAGS)
AM_CFLAGS = $(LARM_CFLAGS) $(SANITIZER_FLAGS)
AM_FCFLAGS = $(MPI_FCFLAGS) $(SANITIZER_FLAGS)
# Compile once: the static library is made of the shared one's objects.
AM_LIBTOOLFLAGS = --tag=disable-static

bin_PROGRAMS =
noinst_PROGRAMS =
check_PROGRAMS =
check_LTLIBRARIES =
dist_check_SCRIPTS =
dist_man_MANS =
dist_doc_DATA =
BUILT_SOURCES =
CLEANFILES =
TESTS =
EXTRA_DIST = .ci .clang-format .clang-tidy bootstrap testing/lab

include_HEADERS = include/armci.h include/armcix.h include/message.h include/parmci.h
nodist_include_HEADERS = include/armci_config.h

# All of the library's code. Unit tests and tools link this to reach the larm_ names.
noinst_LTLIBRARIES = libarmci_core.la
libarmci_core_la_SOURCES =
libarmci_core_la_LIBADD = $(CORE_LIBS)
# What its own objects need, which are those of src/.
CORE_LIBS = $(MPI_LIBS) $(PMIX_LIBS) $(HWLOC_LIBS) $(VERBS_LIBS) -lm

# packaging/Makefile.inc says under which name this is installed.
lib_LTLIBRARIES =
libarmci_la_SOURCES =
libarmci_la_LIBADD = libarmci_core.la
libarmci_la_LIBTOOLFLAGS =
# nodelete: PMIx and MPI keep pointers to our functions until the process ends.
libarmci_la_LDFLAGS = -rpath $(libdir) -version-info 2:0:1 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/packaging/libarmci.map
EXTRA_libarmci_la_DEPENDENCIES = packaging/libarmci.map

include packaging/Makefile.inc
include src/base/Makefile.inc
include src/boot/Makefile.inc
include src/shape/Makefile.inc
include src/node/Makefile.inc
include src/net/Makefile.inc
include src/remote/Makefile.inc
include src/access/Makefile.inc
include src/sync/Makefile.inc
include src/report/Makefile.inc
include src/core/Makefile.inc
include armci/Makefile.inc
include fortran/Makefile.inc
include testing/Makefile.inc
include testing/unit/Makefile.inc
include testing/net/Makefile.inc
include testing/sim/Makefile.inc
include testing/tcp/Makefile.inc
include testing/verbs/Makefile.inc
include testing/ofi/Makefile.inc
include testing/launch/Makefile.inc
include tools/info/Makefile.inc
include tools/report/Makefile.inc
include doc/Makefile.inc
include testing/tools/Makefile.inc
include testing/fuzz/Makefile.inc
include tools/bench/Makefile.inc
include testing/bench/Makefile.inc
include testing/ga/Makefile.inc
include testing/comex/Makefile.inc
include testing/faults/Makefile.inc
include testing/install/Makefile.inc
include testing/release-1.0/Makefile.inc
include testing/const/Makefile.inc
include testing/fortran/Makefile.inc
include testing/litmus/Makefile.inc
include testing/api/Makefile.inc
