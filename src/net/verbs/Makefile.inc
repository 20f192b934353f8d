libarmci_core_la_SOURCES += src/net/verbs/describe.h src/net/verbs/ops.h

if HAVE_VERBS
libarmci_core_la_SOURCES += \
	src/net/verbs/device/device.c \
	src/net/verbs/device/device.h \
	src/net/verbs/device/memlock.c \
	src/net/verbs/device/memory.c \
	src/net/verbs/device/memory.h \
	src/net/verbs/device/plan.c \
	src/net/verbs/device/plan.h \
	src/net/verbs/device/pool.c \
	src/net/verbs/device/pool.h \
	src/net/verbs/endpoint/dump.c \
	src/net/verbs/endpoint/dump.h \
	src/net/verbs/endpoint/endpoint.c \
	src/net/verbs/endpoint/progress.c \
	src/net/verbs/endpoint/progress.h \
	src/net/verbs/handshake/datagram.c \
	src/net/verbs/handshake/datagram.h \
	src/net/verbs/handshake/handshake.c \
	src/net/verbs/handshake/handshake.h \
	src/net/verbs/handshake/routes.c \
	src/net/verbs/handshake/routes.h \
	src/net/verbs/handshake/ud.c \
	src/net/verbs/handshake/ud.h \
	src/net/verbs/link/link.c \
	src/net/verbs/link/link.h \
	src/net/verbs/link/manager.c \
	src/net/verbs/link/manager.h \
	src/net/verbs/link/post.c \
	src/net/verbs/link/post.h \
	src/net/verbs/link/receive.c \
	src/net/verbs/link/receive.h \
	src/net/verbs/link/rings.c \
	src/net/verbs/link/rings.h \
	src/net/verbs/link/send.c \
	src/net/verbs/link/send.h \
	src/net/verbs/link/work.c \
	src/net/verbs/link/work.h \
	src/net/verbs/port/address.c \
	src/net/verbs/port/address.h \
	src/net/verbs/port/compat.c \
	src/net/verbs/port/compat.h \
	src/net/verbs/port/describe.c \
	src/net/verbs/port/survey.c \
	src/net/verbs/port/survey.h \
	src/net/verbs/trial/reach.c \
	src/net/verbs/trial/reach.h \
	src/net/verbs/trial/trial.c \
	src/net/verbs/trial/trial.h \
	src/net/verbs/wire.h
else
libarmci_core_la_SOURCES += src/net/verbs/absent.c
endif
