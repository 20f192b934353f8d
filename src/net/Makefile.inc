libarmci_core_la_SOURCES += \
	src/net/common/bytes.h \
	src/net/net.h \
	src/net/registry.c \
	src/net/registry.h

include src/net/tcp/Makefile.inc
include src/net/verbs/Makefile.inc
