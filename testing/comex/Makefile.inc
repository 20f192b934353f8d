# The library with ComEx's ABI, tried through declarations of our own.

if HAVE_COMEX_ABI
check_PROGRAMS += testing/comex/client testing/comex/loader
check_LTLIBRARIES += testing/comex/other_comex.la testing/comex/other_native.la
endif

testing_comex_client_SOURCES = \
	testing/comex/client.c \
	testing/comex/client.h \
	testing/comex/declarations.h \
	testing/comex/groups.c \
	testing/comex/handles.c \
	testing/comex/transfers.c
testing_comex_client_LDADD = testing/libtap.la armci/comex/libarmci.la $(MPI_LIBS)
testing_comex_client_LDFLAGS = -no-install

testing_comex_loader_LDADD = testing/libtap.la -ldl

testing_comex_other_comex_la_SOURCES = testing/comex/stranger.c
testing_comex_other_comex_la_LDFLAGS = -module -avoid-version -rpath $(libdir)
testing_comex_other_native_la_SOURCES = testing/comex/stranger.c
testing_comex_other_native_la_CPPFLAGS = -DTELLTALE=ARMCIX_Group_split
testing_comex_other_native_la_LDFLAGS = -module -avoid-version -rpath $(libdir)

TESTS += testing/comex/comex.test
EXTRA_DIST += testing/comex/comex.test
