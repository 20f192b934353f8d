dnl The libraries found through pkg-config. Each check leaves a line for the summary in larm_NAME.

dnl LARM_MISSING(WHAT, DEBIAN-PACKAGE, RPM-PACKAGE, [OTHER-REMEDY])
AC_DEFUN([LARM_MISSING], [
AC_MSG_ERROR([$1 was not found.
Install $2 (Debian, Ubuntu) or $3 (Fedora, RHEL)m4_ifval([$4], [,
or $4]).])
])

dnl LARM_MODULE_VERSION(MODULE): for use inside a shell string.
AC_DEFUN([LARM_MODULE_VERSION],
    [`$PKG_CONFIG --modversion $1 2>/dev/null || echo 'as given'`])

dnl LARM_SYSTEM_HEADERS(FLAGS, OUTPUT): turns -I into -isystem, so that our warnings spare other
dnl people's headers and our own armci.h comes first. Naming /usr/include would break include_next.
AC_DEFUN([LARM_SYSTEM_HEADERS], [
for larm_flag in $$1; do
    AS_CASE([$larm_flag],
        [-I/usr/include], [],
        [-I*], [$2="$$2 -isystem ${larm_flag@%:@-I}"],
        [$2="$$2 $larm_flag"])
done
])

dnl A process can hold only one PMIx and one hwloc, so those installed with the MPI are preferred.
AC_DEFUN([LARM_PREFER_MPI_MODULES], [
for larm_flag in $MPI_LIBS; do
    AS_CASE([$larm_flag], [-L*],
        [PKG_CONFIG_PATH=${PKG_CONFIG_PATH:+$PKG_CONFIG_PATH:}${larm_flag@%:@-L}/pkgconfig])
done
export PKG_CONFIG_PATH
])

AC_DEFUN([LARM_CHECK_PMIX], [
PKG_CHECK_MODULES([PMIX], [pmix >= 3.2], [],
    [LARM_MISSING([PMIx 3.2 or later], [libpmix-dev], [pmix-devel],
                  [add the directory of pmix.pc to PKG_CONFIG_PATH])])
larm_pmix="LARM_MODULE_VERSION([pmix])"
dnl For src/boot/pmix_connection.c. It is in the C library since glibc 2.34.
AC_CHECK_FUNC([dladdr], [], [PMIX_LIBS="$PMIX_LIBS -ldl"])
LARM_SYSTEM_HEADERS([PMIX_CFLAGS], [DEPENDENCY_CPPFLAGS])
AC_SUBST([DEPENDENCY_CPPFLAGS])
])

AC_DEFUN([LARM_CHECK_HWLOC], [
PKG_CHECK_MODULES([HWLOC], [hwloc >= 2.1], [],
    [LARM_MISSING([hwloc 2.1 or later], [libhwloc-dev], [hwloc-devel],
                  [add the directory of hwloc.pc to PKG_CONFIG_PATH])])
larm_hwloc="LARM_MODULE_VERSION([hwloc])"
LARM_SYSTEM_HEADERS([HWLOC_CFLAGS], [DEPENDENCY_CPPFLAGS])
])

AC_DEFUN([LARM_CHECK_VERBS], [
AC_ARG_WITH([verbs],
    [AS_HELP_STRING([--without-verbs], [leave out InfiniBand and RoCE (default: use if found)])],
    [], [with_verbs=auto])
AS_CASE([$with_verbs], [yes|no|auto], [],
    [AC_MSG_ERROR([--with-verbs takes no path; add that of libibverbs.pc to PKG_CONFIG_PATH])])

larm_have_verbs=no
larm_verbs="no: nodes will talk over TCP"
AS_IF([test $with_verbs != no], [
    PKG_CHECK_MODULES([VERBS], [libibverbs], [larm_have_verbs=yes], [
        AS_IF([test $with_verbs = yes],
              [LARM_MISSING([libibverbs], [libibverbs-dev], [rdma-core-devel],
                            [configure --without-verbs])])
        larm_verbs="$larm_verbs (install libibverbs-dev or rdma-core-devel)"])])

AS_IF([test $larm_have_verbs = yes], [
    larm_verbs="libibverbs LARM_MODULE_VERSION([libibverbs])"
    AC_DEFINE([HAVE_VERBS], [1], [Define if the verbs transport is built.])
    LARM_SYSTEM_HEADERS([VERBS_CFLAGS], [DEPENDENCY_CPPFLAGS])
    LARM_CHECK_VERBS_CALL([ibv_is_fork_initialized], [])
    LARM_CHECK_VERBS_CALL([ibv_qp_to_qp_ex], [0])
    LARM_CHECK_VERBS_CALL([ibv_reg_mr_iova2], [0, 0, 0, 0, 0])
    LARM_CHECK_VERBS_CALL([ibv_query_gid_ex], [0, 1, 0, 0, 0])])
AM_CONDITIONAL([HAVE_VERBS], [test $larm_have_verbs = yes])
])

dnl Only the headers are needed: the library is loaded at run time, by a job that wants it.
AC_DEFUN([LARM_CHECK_OFI], [
AC_ARG_WITH([libfabric],
    [AS_HELP_STRING([--without-libfabric],
                    [leave out Slingshot, EFA and Omni-Path (default: use if found)])],
    [], [with_libfabric=auto])
AS_CASE([$with_libfabric], [yes|no|auto], [],
    [AC_MSG_ERROR([--with-libfabric takes no path; add that of libfabric.pc to PKG_CONFIG_PATH])])

larm_have_ofi=no
larm_ofi="no"
AS_IF([test $with_libfabric != no], [
    PKG_CHECK_EXISTS([libfabric >= 1.12], [larm_have_ofi=yes], [
        AS_IF([test $with_libfabric = yes],
              [LARM_MISSING([libfabric 1.12 or later], [libfabric-dev], [libfabric-devel],
                            [configure --without-libfabric])])
        larm_ofi="no (for Slingshot, EFA or Omni-Path, install libfabric-dev or libfabric-devel)"])])

AS_IF([test $larm_have_ofi = yes], [
    larm_ofi="headers of LARM_MODULE_VERSION([libfabric])"
    larm_ofi_flags=`$PKG_CONFIG --cflags libfabric`
    AC_DEFINE([HAVE_OFI], [1], [Define if the libfabric transport is built.])
    LARM_SYSTEM_HEADERS([larm_ofi_flags], [DEPENDENCY_CPPFLAGS])
    dnl For the tests' own provider.
    AC_SUBST([OFI_LIBS], [`$PKG_CONFIG --libs libfabric`])])
AM_CONDITIONAL([HAVE_OFI], [test $larm_have_ofi = yes])
])

dnl Only armci-report links it.
AC_DEFUN([LARM_CHECK_JANSSON], [
AC_ARG_WITH([jansson],
    [AS_HELP_STRING([--without-jansson], [leave out armci-report (default: build it if found)])],
    [], [with_jansson=auto])
AS_CASE([$with_jansson], [yes|no|auto], [],
    [AC_MSG_ERROR([--with-jansson takes no path; add that of jansson.pc to PKG_CONFIG_PATH])])

larm_have_jansson=no
larm_jansson="no: armci-report is left out"
AS_IF([test $with_jansson != no], [
    PKG_CHECK_MODULES([JANSSON], [jansson >= 2.11], [larm_have_jansson=yes], [
        AS_IF([test $with_jansson = yes],
              [LARM_MISSING([Jansson 2.11 or later], [libjansson-dev], [jansson-devel],
                            [configure --without-jansson])])
        larm_jansson="$larm_jansson (install libjansson-dev or jansson-devel)"])])

AS_IF([test $larm_have_jansson = yes], [
    larm_jansson="LARM_MODULE_VERSION([jansson]), for armci-report"
    LARM_SYSTEM_HEADERS([JANSSON_CFLAGS], [DEPENDENCY_CPPFLAGS])])
AM_CONDITIONAL([HAVE_JANSSON], [test $larm_have_jansson = yes])
])

dnl Libtool passes on a convenience library's -L and -l flags but not its -Wl ones. Without their
dnl rpaths, a private MPI or PMIx would silently give way to the system's at run time.
AC_DEFUN([LARM_KEEP_LINKER_FLAGS], [
for larm_flag in $MPI_LIBS $PMIX_LIBS $HWLOC_LIBS $VERBS_LIBS; do
    AS_CASE([$larm_flag], [-Wl,*], [LIBS="$LIBS $larm_flag"])
done
])

dnl LARM_CHECK_VERBS_CALL(NAME, ARGUMENTS): through the header, since some calls are inline.
AC_DEFUN([LARM_CHECK_VERBS_CALL], [
AC_MSG_CHECKING([for $1])
LARM_IF_LINKS([$VERBS_CFLAGS], [$VERBS_LIBS], [#include <infiniband/verbs.h>],
    [return $1($2) != 0;],
    [AC_DEFINE(AS_TR_CPP([HAVE_$1]), [1], [Define if libibverbs has $1.])])
AC_MSG_RESULT([$larm_links])
])

dnl LARM_IF_LINKS(CPPFLAGS, LIBS, PROLOGUE, BODY, IF-SO, IF-NOT): also sets larm_links.
AC_DEFUN([LARM_IF_LINKS], [
larm_saved_CPPFLAGS=$CPPFLAGS larm_saved_LIBS=$LIBS
CPPFLAGS="$CPPFLAGS $1" LIBS="$2 $LIBS"
AC_LINK_IFELSE([AC_LANG_PROGRAM([[$3]], [[$4]])], [larm_links=yes], [larm_links=no])
CPPFLAGS=$larm_saved_CPPFLAGS LIBS=$larm_saved_LIBS
AS_IF([test $larm_links = yes], [$5], [$6])
])
