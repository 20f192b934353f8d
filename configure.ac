AC_PREREQ([2.69])
AC_INIT([Longarm], [1.1.0], [], [longarm])
AC_CONFIG_SRCDIR([include/armci.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AC_CONFIG_HEADERS([config.h])
AC_REQUIRE_AUX_FILE([tap-driver.sh])
AC_CANONICAL_HOST

AM_INIT_AUTOMAKE([1.14 foreign no-define subdir-objects nostdinc tar-ustar -Wall -Werror])
AM_SILENT_RULES([yes])

AC_PROG_CC
AC_PROG_FC
AC_PROG_AWK
AM_PROG_AR
LT_INIT

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg.m4 is missing: install pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
      [LARM_MISSING([pkg-config], [pkg-config], [pkgconf-pkg-config])])

LARM_CHECK_HOST
LARM_COMPILER_FLAGS
LARM_CHECK_AVX2
LARM_CHECK_MPI
LARM_PREFER_MPI_MODULES
LARM_CHECK_PMIX
LARM_CHECK_HWLOC
LARM_CHECK_VERBS
LARM_CHECK_OFI
LARM_CHECK_JANSSON
LARM_CHECK_LAUNCHER
LARM_CHECK_FORTRAN
LARM_CHECK_FORTRAN_MODULE
LARM_CHECK_GA
LARM_KEEP_LINKER_FLAGS
LARM_LIBRARY_NAME
LARM_CLIENT_FLAGS

AC_CONFIG_FILES([
    Makefile
    fortran/build.f90
    include/armci_config.h
    packaging/armci.pc
    packaging/LongarmConfig.cmake
    packaging/LongarmConfigVersion.cmake
])
AC_OUTPUT

cat <<END

$PACKAGE_STRING will be built like this:

  prefix      $prefix
  compiler    $CC $CFLAGS
  libraries   lib$LIBRARY_NAME, shared: $enable_shared, static: $enable_static
  PMIx        $larm_pmix
  hwloc       $larm_hwloc
  verbs       $larm_verbs
  libfabric   $larm_ofi
  MPI         $larm_mpi
  use armci   $larm_module
  Jansson     $larm_jansson
  AVX2        $larm_avx2
  sanitizer   $enable_sanitizer
  assertions  $enable_assertions

For tests and examples only:

  launcher    ${MPIEXEC:-none found}
  GA          $larm_ga
  Fortran     $larm_fortran

END
