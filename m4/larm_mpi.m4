dnl MPI, and what the tests take from beside it: a launcher, Fortran and Global Arrays.

dnl LARM_WRAPPER_FLAGS(WRAPPER, COMPILE-VARIABLE, LINK-VARIABLE)
dnl Borrowing a wrapper's flags leaves the choice of compiler to CC. Its own optimisation and
dnl hardening flags are dropped. A wrapper that will not tell, such as Cray's, must itself be CC.
AC_DEFUN([LARM_WRAPPER_FLAGS], [
for larm_flag in `$1 -show 2>/dev/null | tr -d '"'`; do
    AS_CASE([$larm_flag],
        [-I*|-D*], [$2="$$2 $larm_flag"],
        [-L*|-l*|-Wl,*], [$3="$$3 $larm_flag"])
done
])

dnl LARM_MPI_SIBLING(NAME): /opt/mpi/bin/mpicc.mpich has the sibling /opt/mpi/bin/NAME.mpich.
AC_DEFUN([LARM_MPI_SIBLING], [`echo "$MPICC" | sed -n 's,mpicc\(@<:@^/@:>@*\)$,$1\1,p'`])

AC_DEFUN([LARM_CHECK_MPI], [
AC_ARG_VAR([MPICC], [the C compiler wrapper of the MPI to use])
AC_ARG_WITH([mpi],
    [AS_HELP_STRING([--with-mpi@<:@=PREFIX|WRAPPER@:>@],
                    [the MPI that programs use (default: that of MPICC, else mpicc, if found)])],
    [], [AS_IF([test -n "$MPICC"], [with_mpi=yes], [with_mpi=auto])])
AS_CASE([$with_mpi],
    [no], [MPICC=],
    [yes|auto], [: "${MPICC:=mpicc}"],
    [AS_IF([test -d "$with_mpi"], [MPICC=$with_mpi/bin/mpicc], [MPICC=$with_mpi])])

MPI_FLAVOR=none
larm_mpi=no
AS_IF([test "$with_mpi" != no], [
    AC_MSG_CHECKING([for MPI through $MPICC])
    LARM_WRAPPER_FLAGS([$MPICC], [MPI_CFLAGS], [MPI_LIBS])
    LARM_IF_LINKS([$MPI_CFLAGS], [$MPI_LIBS], [#include <mpi.h>],
        [return MPI_Comm_create_group(MPI_COMM_WORLD, MPI_GROUP_EMPTY, 0, 0);],
        [LARM_MPI_FLAVOR])
    AC_MSG_RESULT([$MPI_FLAVOR])
    AS_IF([test $MPI_FLAVOR != none], [larm_mpi="$MPI_FLAVOR, from $MPICC"],
          [test "$with_mpi" = auto],
          [larm_mpi="no: Global Arrays needs it (install libopenmpi-dev or openmpi-devel)"],
          [LARM_MISSING([A working MPI-3 behind $MPICC], [libopenmpi-dev], [openmpi-devel],
                        [name another with --with-mpi, or configure --without-mpi])])])

AS_IF([test $MPI_FLAVOR = none],
      [LONGARM_HAVE_MPI=0 MPICC= MPI_CFLAGS= MPI_LIBS=],
      [LONGARM_HAVE_MPI=1
       AC_DEFINE([HAVE_MPI], [1], [Define if the library is built with MPI.])
       AC_DEFINE_UNQUOTED([LARM_MPI_ORIGIN], ["$larm_mpi"], [Which MPI that is, for messages.])])
dnl Open MPI 5 has sessions, though its MPI_VERSION is 3.
larm_sessions=0
AS_IF([test $MPI_FLAVOR != none], [LARM_IF_LINKS([$MPI_CFLAGS], [$MPI_LIBS], [#include <mpi.h>],
    [MPI_Session session; return MPI_Session_finalize(&session);], [larm_sessions=1])])
AC_DEFINE_UNQUOTED([LARM_MPI_SESSIONS], [$larm_sessions], [1 if the MPI has sessions, else 0.])
AM_CONDITIONAL([HAVE_MPI_SESSIONS], [test $larm_sessions = 1])
LARM_SYSTEM_HEADERS([MPI_CFLAGS], [MPI_CPPFLAGS])
AM_CONDITIONAL([HAVE_MPI], [test $MPI_FLAVOR != none])
AM_CONDITIONAL([HAVE_COMEX_ABI], [test $MPI_FLAVOR != none && test "$enable_shared" = yes])
AC_SUBST([LONGARM_HAVE_MPI])
AC_SUBST([MPI_FLAVOR])
AC_SUBST([MPI_CFLAGS])
AC_SUBST([MPI_CPPFLAGS])
AC_SUBST([MPI_LIBS])
])

AC_DEFUN([LARM_MPI_FLAVOR], [
LARM_IF_LINKS([$MPI_CFLAGS], [$MPI_LIBS], [#include <mpi.h>], [return OPEN_MPI;],
    [MPI_FLAVOR=openmpi],
    [LARM_IF_LINKS([$MPI_CFLAGS], [$MPI_LIBS], [#include <mpi.h>], [return *MPICH_VERSION;],
        [MPI_FLAVOR=mpich], [MPI_FLAVOR=other])])
])

AC_DEFUN([LARM_CHECK_LAUNCHER], [
AC_ARG_VAR([MPIEXEC], [the launcher for tests (default: the mpiexec beside MPICC)])
AC_MSG_CHECKING([for a launcher])
for larm_program in LARM_MPI_SIBLING([mpiexec]) prterun mpiexec.openmpi mpiexec; do
    test -n "$MPIEXEC" || MPIEXEC=`command -v "$larm_program"`
done
AC_MSG_RESULT([${MPIEXEC:-none}])
])

AC_DEFUN([LARM_CHECK_FORTRAN], [
AC_ARG_VAR([MPIFC], [the MPI's Fortran wrapper, for tests (default: the mpifort beside MPICC)])
: "${MPIFC:=LARM_MPI_SIBLING([mpifort])}"
larm_fortran=no
AS_IF([test -n "$FC" && test -n "$MPIFC" && test $MPI_FLAVOR != none], [
    AC_MSG_CHECKING([for MPI in Fortran through $MPIFC])
    LARM_WRAPPER_FLAGS([$MPIFC], [MPI_FCFLAGS], [MPI_FCLIBS])
    AC_LANG_PUSH([Fortran])
    larm_saved_FCFLAGS=$FCFLAGS larm_saved_LIBS=$LIBS
    FCFLAGS="$FCFLAGS $MPI_FCFLAGS" LIBS="$MPI_FCLIBS $LIBS"
    AC_LINK_IFELSE([AC_LANG_PROGRAM([], [[      include 'mpif.h'
      call MPI_Init(i)]])], [larm_fortran=$FC])
    FCFLAGS=$larm_saved_FCFLAGS LIBS=$larm_saved_LIBS
    AC_LANG_POP([Fortran])
    AC_MSG_RESULT([$larm_fortran])])
AM_CONDITIONAL([HAVE_FORTRAN], [test "$larm_fortran" != no])
AC_SUBST([MPI_FCFLAGS])
AC_SUBST([MPI_FCLIBS])
])

dnl GA's archive lacks the ARMCI that we are about to build, so undefined names are let pass.
AC_DEFUN([LARM_CHECK_GA], [
AC_ARG_VAR([GA_CPPFLAGS], [preprocessor flags for Global Arrays, for tests])
AC_ARG_VAR([GA_LIBS], [libraries of a Global Arrays without ARMCI (default: Debian's)])
larm_ga="no: it needs MPI"
larm_have_ga=no
AS_IF([test $MPI_FLAVOR != none], [
    : "${GA_LIBS:=-lga-$MPI_FLAVOR -lscalapack-$MPI_FLAVOR -llapack -lblas -lgfortran -lm}"
    AC_MSG_CHECKING([for Global Arrays])
    LARM_IF_LINKS([$GA_CPPFLAGS $MPI_CFLAGS],
        [$GA_LIBS $MPI_LIBS -Wl,--unresolved-symbols=ignore-all],
        [#include <ga.h>], [GA_Initialize();],
        [larm_have_ga=yes larm_ga=$GA_LIBS],
        [larm_ga="no (install libglobalarrays-dev and libscalapack-$MPI_FLAVOR-dev, or set GA_LIBS)"
         GA_LIBS=])
    AC_MSG_RESULT([$larm_have_ga])])
AM_CONDITIONAL([HAVE_GA], [test $larm_have_ga = yes])
])
