dnl What the installed pkg-config and CMake files tell a program that uses the library.

dnl The tests always use libarmci.la. Under another name a twin of it is installed, whose rules
dnl Automake writes in every build, so TWIN_NAME is never armci.
AC_DEFUN([LARM_LIBRARY_NAME], [
AC_ARG_WITH([library-name],
    [AS_HELP_STRING([--with-library-name=NAME],
                    [install libNAME, NAME.pc and include/NAME, apart from any other ARMCI
                     (default: libarmci, armci.pc and include)])],
    [LIBRARY_NAME=$withval], [LIBRARY_NAME=armci])
AS_CASE([$LIBRARY_NAME],
    [yes|no|''|-*|*[[!$as_cr_alnum-]]*],
    [AC_MSG_ERROR([--with-library-name takes letters, digits and hyphens, such as longarm])],
    [armci], [TWIN_NAME=longarm],
    [TWIN_NAME=$LIBRARY_NAME includedir=$includedir/$LIBRARY_NAME])
AM_CONDITIONAL([RENAMED], [test $LIBRARY_NAME != armci])
AC_SUBST([LIBRARY_NAME])
AC_SUBST([TWIN_NAME])
])

AC_DEFUN([LARM_CLIENT_FLAGS], [
dnl armci.h includes mpi.h, whose C++ part would need a library of its own.
AS_CASE([$MPI_FLAVOR],
    [openmpi], [CLIENT_CFLAGS="$MPI_CFLAGS -DOMPI_SKIP_MPICXX"],
    [mpich], [CLIENT_CFLAGS="$MPI_CFLAGS -DMPICH_SKIP_MPICXX"],
    [CLIENT_CFLAGS=$MPI_CFLAGS])

STATIC_LIBS="$PMIX_LIBS $HWLOC_LIBS $VERBS_LIBS -lm -pthread"
CLIENT_LIBS="$MPI_LIBS $SANITIZER_FLAGS"
AS_IF([test "$enable_shared" = yes],
      [LIBRARY_KIND=SHARED LIBRARY_SUFFIX=so],
      [LIBRARY_KIND=STATIC LIBRARY_SUFFIX=a CLIENT_LIBS="$CLIENT_LIBS $STATIC_LIBS"])

dnl A rank on another node seldom inherits LD_LIBRARY_PATH. Distributions forbid an rpath.
AS_IF([test "$prefix" != /usr], [CLIENT_NEEDS_RPATH=yes CLIENT_RPATH='-Wl,-rpath,${libdir}'])

dnl Another ARMCI's archive earlier on a link line would serve every call, and Longarm would be left
dnl out without a word. These are names that ARMCI-MPI and ComEx use among their own objects. Wrapping
dnl them makes such a link fail, and does nothing to any other.
CLIENT_GUARD=-Wl,--wrap=ARMCII_Group_init_from_comm,--wrap=ARMCI_Default_Proc_Group

AC_SUBST([CLIENT_CFLAGS])
AC_SUBST([CLIENT_GUARD])
AC_SUBST([CLIENT_LIBS])
AC_SUBST([CLIENT_NEEDS_RPATH])
AC_SUBST([CLIENT_RPATH])
AC_SUBST([STATIC_LIBS])
AC_SUBST([LIBRARY_KIND])
AC_SUBST([LIBRARY_SUFFIX])
])
