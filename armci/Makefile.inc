# The entry points that are compiled once for each ABI.
common_front_end = \
	armci/atomic.c \
	armci/collective.c \
	armci/common.h \
	armci/completion.c \
	armci/contiguous.c \
	armci/domain.c \
	armci/group.c \
	armci/lifecycle.c \
	armci/memory.c \
	armci/message.c \
	armci/mutex.c \
	armci/patch.c \
	armci/reduction.c \
	armci/signal.c \
	armci/strided.c \
	armci/vector.c

noinst_LTLIBRARIES += armci/libnative.la
libarmci_core_la_LIBADD += armci/libnative.la
armci_libnative_la_SOURCES = \
	$(common_front_end) \
	armci/native/api.h \
	armci/native/completion.c \
	armci/native/gather.c \
	armci/native/group.c \
	armci/native/inquiry.c \
	armci/native/lifecycle.c \
	armci/native/mutex.c \
	armci/native/operation.c \
	armci/native/transfer.c
if HAVE_MPI
armci_libnative_la_SOURCES += armci/native/with_mpi.c armci/with_mpi.c
endif

# A library with ComEx's ABI and soname, where no linker looks unless it is told to.
comexdir = $(libdir)/longarm/comex
if HAVE_COMEX_ABI
comex_LTLIBRARIES = armci/comex/libarmci.la
endif
armci_comex_libarmci_la_SOURCES = \
	$(common_front_end) \
	armci/comex/api.h \
	armci/comex/completion.c \
	armci/comex/group.c \
	armci/comex/lifecycle.c \
	armci/with_mpi.c
armci_comex_libarmci_la_CPPFLAGS = -I$(srcdir)/armci/comex $(AM_CPPFLAGS)
armci_comex_libarmci_la_LIBADD = $(libarmci_core_la_OBJECTS) $(CORE_LIBS)
armci_comex_libarmci_la_LDFLAGS = -shared -version-info 0:0:0 -Wl,-z,nodelete \
	-Wl,--version-script=$(srcdir)/packaging/comex.map
EXTRA_armci_comex_libarmci_la_DEPENDENCIES = $(libarmci_core_la_OBJECTS) packaging/comex.map
