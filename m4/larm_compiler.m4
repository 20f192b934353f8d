dnl The host and the C compiler.

dnl The wire format is little-endian, and the heap's reservation needs a wide address space.
AC_DEFUN([LARM_CHECK_HOST], [
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([Longarm runs on Linux only, not $host_os])])
AC_MSG_CHECKING([for a little-endian 64-bit host])
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if __BYTE_ORDER__ != __ORDER_LITTLE_ENDIAN__ || __SIZEOF_POINTER__ != 8 || __SIZEOF_LONG__ != 8
#error unsupported
#endif
int supported;]])],
    [AC_MSG_RESULT([yes])],
    [AC_MSG_RESULT([no])
     AC_MSG_ERROR([Longarm needs a little-endian 64-bit host, such as x86-64 or aarch64])])
])

dnl LARM_IF_FLAG(FLAG, IF-TAKEN, IF-NOT)
AC_DEFUN([LARM_IF_FLAG], [
AC_MSG_CHECKING([whether $CC takes $1])
larm_saved_CFLAGS=$CFLAGS
CFLAGS="$CFLAGS -Werror $1"
AC_LINK_IFELSE([AC_LANG_SOURCE([[int main(void) { return 0; }]])],
    [larm_taken=yes], [larm_taken=no])
CFLAGS=$larm_saved_CFLAGS
AC_MSG_RESULT([$larm_taken])
AS_IF([test $larm_taken = yes], [$2], [$3])
])

dnl Sets LARM_CFLAGS and SANITIZER_FLAGS, and leaves CFLAGS to the user.
AC_DEFUN([LARM_COMPILER_FLAGS], [
AC_ARG_ENABLE([werror],
    [AS_HELP_STRING([--enable-werror], [treat compiler warnings as errors])])
AC_ARG_ENABLE([sanitizer],
    [AS_HELP_STRING([--enable-sanitizer=address|thread],
                    [build with ASan and UBSan, or with TSan])],
    [], [enable_sanitizer=no])
AC_ARG_ENABLE([assertions],
    [AS_HELP_STRING([--enable-assertions],
                    [check the library's own invariants, which is slower @<:@with a sanitizer@:>@])],
    [], [AS_IF([test "$enable_sanitizer" = no], [enable_assertions=no], [enable_assertions=yes])])
AS_IF([test "$enable_assertions" = no], [larm_assertions=0], [larm_assertions=1])
AC_DEFINE_UNQUOTED([LARM_ASSERTIONS], [$larm_assertions], [1 to check invariants, else 0.])

dnl A fused multiply-add would make an accumulate's result depend on the kernel that ran it.
LARM_CFLAGS="-std=c11 -pthread -ffp-contract=off"
LARM_IF_FLAG([$LARM_CFLAGS], [], [AC_MSG_ERROR([a C11 compiler such as gcc or clang is needed])])
for larm_flag in -fno-semantic-interposition -fno-plt; do
    LARM_IF_FLAG([$larm_flag], [LARM_CFLAGS="$LARM_CFLAGS $larm_flag"])
done
LARM_CFLAGS="$LARM_CFLAGS -Wall -Wextra -Wshadow -Wconversion"
LARM_CFLAGS="$LARM_CFLAGS -Wstrict-prototypes -Wmissing-prototypes"
AS_IF([test "$enable_werror" = yes], [LARM_CFLAGS="$LARM_CFLAGS -Werror"])

AS_CASE([$enable_sanitizer],
    [no], [SANITIZER_FLAGS=],
    [address], [SANITIZER_FLAGS="-fsanitize=address,undefined -fno-sanitize-recover=all"],
    [thread], [SANITIZER_FLAGS="-fsanitize=thread"],
    [AC_MSG_ERROR([--enable-sanitizer takes address or thread, not '$enable_sanitizer'])])
AS_IF([test -n "$SANITIZER_FLAGS"], [
    SANITIZER_FLAGS="$SANITIZER_FLAGS -fno-omit-frame-pointer"
    LARM_IF_FLAG([$SANITIZER_FLAGS], [],
        [AC_MSG_ERROR([$CC cannot link with this sanitizer; install its run-time library])])])
dnl gcc warns that TSan ignores fences. That can only add reports, never hide one.
AS_IF([test $enable_sanitizer = thread],
      [LARM_IF_FLAG([-Wtsan], [LARM_CFLAGS="$LARM_CFLAGS -Wno-tsan"])])

AC_SUBST([LARM_CFLAGS])
AC_SUBST([SANITIZER_FLAGS])
AC_SUBST([SANITIZER], [$enable_sanitizer])
])

AC_DEFUN([LARM_CHECK_AVX2], [
larm_avx2=no
AS_IF([test "$host_cpu" = x86_64], [
    LARM_IF_FLAG([-mavx2], [
        AVX2_CFLAGS=-mavx2
        larm_avx2="yes, where the processor has it"
        AC_DEFINE([HAVE_AVX2], [1], [Define if the kernels are built for AVX2 as well.])])])
dnl A row's loop that happens to straddle a cache line makes a small patch a sixth slower.
LARM_IF_FLAG([-falign-loops=64], [AVX2_CFLAGS="$AVX2_CFLAGS -falign-loops=64"])
AC_SUBST([AVX2_CFLAGS])
AM_CONDITIONAL([HAVE_AVX2], [test "$larm_avx2" != no])
])
