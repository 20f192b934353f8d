dnl The Fortran module. Its source is always made and installed, and is compiled if FC can.

dnl LARM_HANDLE_BITS(TYPE, VARIABLE): the width of one of MPI's handles.
AC_DEFUN([LARM_HANDLE_BITS], [
LARM_IF_LINKS([$MPI_CFLAGS], [], [#include <mpi.h>], [_Static_assert(sizeof($1) == 8, "");],
    [$2=64], [$2=32])
AC_SUBST([$2])
])

AC_DEFUN([LARM_CHECK_FORTRAN_MODULE], [
AS_IF([test $MPI_FLAVOR = none], [MPI_COMM_BITS=32 MPI_FINT_BITS=32],
      [LARM_HANDLE_BITS([MPI_Comm], [MPI_COMM_BITS])
       LARM_HANDLE_BITS([MPI_Fint], [MPI_FINT_BITS])])
AM_CONDITIONAL([COMM_IS_POINTER], [test $MPI_COMM_BITS = 64])
dnl As in armci.h.
AS_CASE([$MPI_FLAVOR],
    [none], [ABI_GUARD=armci_built_without_mpi],
    [openmpi], [ABI_GUARD=armci_built_with_open_mpi],
    [mpich], [ABI_GUARD=armci_built_with_mpich],
    [ABI_GUARD=armci_built_with_other_mpi])

larm_module="its source only: there is no Fortran 2008 compiler"
larm_have_module=no
AS_IF([test -n "$FC" && test "$FC" != no], [
    AC_LANG_PUSH([Fortran])
    AC_MSG_CHECKING([whether $FC has enough of Fortran 2008])
    AC_COMPILE_IFELSE([[
      module larm_probe
      use, intrinsic :: iso_c_binding
      contains
      subroutine point(a)
      real, pointer, intent(in) :: a(:, :)
      end subroutine
      subroutine remap(flat)
      real, pointer, contiguous :: flat(:)
      real, pointer :: a(:, :)
      a(0:1, 0:1) => flat
      call point(a(:, ::2))
      end subroutine
      end module]], [AS_IF([test -f larm_probe.mod], [larm_have_module=yes larm_module=$FC])])
    rm -f larm_probe.mod LARM_PROBE.mod
    AC_MSG_RESULT([$larm_have_module])
    AS_IF([test $larm_have_module = yes], [LARM_CHECK_FORTRAN_I8])
    AC_LANG_POP([Fortran])])
AM_CONDITIONAL([HAVE_MODULE], [test $larm_have_module = yes])
AM_CONDITIONAL([HAVE_MODULE_I8], [test -n "$FORTRAN_I8"])
dnl With Autoconf's default of -g -O2 the module's many small procedures take twice as long to build.
AS_IF([test -z "$ac_env_FCFLAGS_set"], [MODULE_FCFLAGS=-O1], [MODULE_FCFLAGS='$(FCFLAGS)'])
AC_SUBST([MODULE_FCFLAGS])
AC_SUBST([ABI_GUARD])
AC_SUBST([FORTRAN_I8])
AC_SUBST([FORTRAN_PIC], [$lt_prog_compiler_pic_FC])
])

AC_DEFUN([LARM_CHECK_FORTRAN_I8], [
AC_MSG_CHECKING([for the option of $FC for 8-byte integers])
larm_saved_FCFLAGS=$FCFLAGS
for larm_flag in -fdefault-integer-8 -i8 -sinteger64 -qintsize=8; do
    FCFLAGS="$larm_saved_FCFLAGS $larm_flag"
    AC_COMPILE_IFELSE([[
      integer(merge(kind(0), -1, bit_size(0) == 64)) :: i
      end]], [FORTRAN_I8=$larm_flag larm_module="$FC, and for $larm_flag"; break])
done
FCFLAGS=$larm_saved_FCFLAGS
AC_MSG_RESULT([${FORTRAN_I8:-none}])
])
