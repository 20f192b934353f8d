libarmci_core_la_SOURCES += \
	src/net/common/backoff.h \
	src/net/common/bytes.h \
	src/net/common/proof.h \
	src/net/common/texts.h \
	src/net/lane/lane.c \
	src/net/lane/lane.h \
	src/net/lane/receive.c \
	src/net/lane/send.c \
	src/net/lane/silence.c \
	src/net/lane/state.h \
	src/net/lane/timer.c \
	src/net/net.h \
	src/net/registry.c \
	src/net/registry.h

include src/net/ofi/Makefile.inc
include src/net/tcp/Makefile.inc
include src/net/verbs/Makefile.inc
