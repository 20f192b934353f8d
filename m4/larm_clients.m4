dnl What the installed pkg-config and CMake files tell a program that uses the library.

AC_DEFUN([LARM_CLIENT_FLAGS], [
dnl armci.h includes mpi.h, whose C++ part would need a library of its own.
AS_CASE([$MPI_FLAVOR],
    [openmpi], [CLIENT_CFLAGS="$MPI_CFLAGS -DOMPI_SKIP_MPICXX"],
    [mpich], [CLIENT_CFLAGS="$MPI_CFLAGS -DMPICH_SKIP_MPICXX"],
    [CLIENT_CFLAGS=$MPI_CFLAGS])

STATIC_LIBS="$PMIX_LIBS $HWLOC_LIBS $VERBS_LIBS -lm -pthread"
CLIENT_LIBS="$MPI_LIBS $SANITIZER_FLAGS"
AS_IF([test "$enable_shared" = yes],
      [LIBRARY_KIND=SHARED LIBRARY_FILE=libarmci.so],
      [LIBRARY_KIND=STATIC LIBRARY_FILE=libarmci.a CLIENT_LIBS="$CLIENT_LIBS $STATIC_LIBS"])

dnl A rank on another node seldom inherits LD_LIBRARY_PATH. Distributions forbid an rpath.
AS_IF([test "$prefix" != /usr], [CLIENT_RPATH='-Wl,-rpath,${libdir}'])

AC_SUBST([CLIENT_CFLAGS])
AC_SUBST([CLIENT_LIBS])
AC_SUBST([CLIENT_RPATH])
AC_SUBST([STATIC_LIBS])
AC_SUBST([LIBRARY_KIND])
AC_SUBST([LIBRARY_FILE])
])
