libarmci_core_la_SOURCES += src/net/verbs/describe.h src/net/verbs/ops.h

if HAVE_VERBS
libarmci_core_la_SOURCES += \
	src/net/verbs/address.c \
	src/net/verbs/address.h \
	src/net/verbs/compat.c \
	src/net/verbs/compat.h \
	src/net/verbs/connection.c \
	src/net/verbs/connection.h \
	src/net/verbs/datagram.c \
	src/net/verbs/datagram.h \
	src/net/verbs/describe.c \
	src/net/verbs/device.c \
	src/net/verbs/device.h \
	src/net/verbs/dump.c \
	src/net/verbs/dump.h \
	src/net/verbs/endpoint.c \
	src/net/verbs/handshake.c \
	src/net/verbs/handshake.h \
	src/net/verbs/link.c \
	src/net/verbs/link.h \
	src/net/verbs/mailbox.c \
	src/net/verbs/mailbox.h \
	src/net/verbs/memory.c \
	src/net/verbs/memory.h \
	src/net/verbs/plan.c \
	src/net/verbs/plan.h \
	src/net/verbs/pool.c \
	src/net/verbs/pool.h \
	src/net/verbs/progress.c \
	src/net/verbs/progress.h \
	src/net/verbs/receive.c \
	src/net/verbs/receive.h \
	src/net/verbs/rings.c \
	src/net/verbs/rings.h \
	src/net/verbs/send.c \
	src/net/verbs/send.h \
	src/net/verbs/survey.c \
	src/net/verbs/survey.h \
	src/net/verbs/table.c \
	src/net/verbs/table.h \
	src/net/verbs/wire.h \
	src/net/verbs/work.c \
	src/net/verbs/work.h
else
libarmci_core_la_SOURCES += src/net/verbs/absent.c
endif
