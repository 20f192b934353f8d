# Programs on a prebuilt Global Arrays, with this library in place of the ARMCI it was built on.

# Debian's Global Arrays has 8-byte Fortran integers.
GA_FCFLAGS = -fdefault-integer-8
ga_libraries = $(GA_LIBS) libarmci.la $(MPI_LIBS)

if HAVE_GA
check_PROGRAMS += doc/examples/ga_tasks testing/ga/arrays
if HAVE_FORTRAN
check_PROGRAMS += doc/examples/ga_transpose testing/ga/fock
endif
endif

doc_examples_ga_tasks_SOURCES = doc/examples/ga_tasks.c
doc_examples_ga_tasks_CPPFLAGS = $(AM_CPPFLAGS) $(GA_CPPFLAGS)
doc_examples_ga_tasks_LDADD = $(ga_libraries)
doc_examples_ga_tasks_LDFLAGS = -no-install

doc_examples_ga_transpose_SOURCES = doc/examples/ga_transpose.F90
doc_examples_ga_transpose_CPPFLAGS = $(GA_CPPFLAGS)
doc_examples_ga_transpose_FCFLAGS = $(AM_FCFLAGS) $(GA_FCFLAGS)
doc_examples_ga_transpose_LDADD = $(ga_libraries) $(MPI_FCLIBS)
doc_examples_ga_transpose_LDFLAGS = -no-install

testing_ga_arrays_SOURCES = testing/ga/arrays.c
testing_ga_arrays_CPPFLAGS = $(AM_CPPFLAGS) $(GA_CPPFLAGS)
testing_ga_arrays_LDADD = testing/libranks.la $(ga_libraries)
testing_ga_arrays_LDFLAGS = -no-install

testing_ga_fock_SOURCES = testing/ga/fock.F90
testing_ga_fock_CPPFLAGS = $(GA_CPPFLAGS)
testing_ga_fock_FCFLAGS = $(AM_FCFLAGS) $(GA_FCFLAGS)
testing_ga_fock_LDADD = $(ga_libraries) $(MPI_FCLIBS)
testing_ga_fock_LDFLAGS = -no-install

TESTS += testing/ga/host.test testing/ga/labs.test
EXTRA_DIST += testing/ga/host.test testing/ga/labs.test testing/ga/programs.sh
