# The headers with LONGARM_CONST and without.

check_PROGRAMS += testing/const/calls
testing_const_calls_LDADD = libarmci.la
testing_const_calls_LDFLAGS = -no-install

TESTS += testing/const/const.test
EXTRA_DIST += testing/const/classic.c testing/const/const.test
