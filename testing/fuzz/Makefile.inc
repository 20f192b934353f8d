# The targets need Clang whatever CC is, so the script called run builds them.
TESTS += testing/fuzz/fuzz.test
EXTRA_DIST += \
	testing/fuzz/fuzz.h \
	testing/fuzz/fuzz.test \
	testing/fuzz/run \
	testing/fuzz/settings.c \
	testing/fuzz/settings.dict \
	testing/fuzz/tcp_frames.c \
	testing/fuzz/tcp_handshake.c \
	testing/fuzz/wire.c \
	testing/fuzz/wire.dict
