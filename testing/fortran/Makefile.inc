# The script compiles its programs, once for each size of integer.

TESTS += testing/fortran/module.test
EXTRA_DIST += testing/fortran/module.test testing/fortran/arrays.f90 testing/fortran/calls.f90 \
	testing/fortran/checks.f90 testing/fortran/every_type.inc testing/fortran/misuse.f90 \
	testing/fortran/mpi.f90
