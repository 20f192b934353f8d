libarmci_core_la_SOURCES += \
	src/net/ofi/describe.h \
	src/net/ofi/ops.h \
	src/net/ofi/provider.c \
	src/net/ofi/provider.h

if HAVE_OFI
libarmci_core_la_SOURCES += \
	src/net/ofi/describe.c \
	src/net/ofi/endpoint.c \
	src/net/ofi/library.c \
	src/net/ofi/library.h \
	src/net/ofi/link.c \
	src/net/ofi/link.h \
	src/net/ofi/memory.c \
	src/net/ofi/memory.h \
	src/net/ofi/pool.c \
	src/net/ofi/pool.h \
	src/net/ofi/port.c \
	src/net/ofi/port.h \
	src/net/ofi/progress.c \
	src/net/ofi/progress.h \
	src/net/ofi/receive.c \
	src/net/ofi/receive.h \
	src/net/ofi/send.c \
	src/net/ofi/send.h \
	src/net/ofi/state.h \
	src/net/ofi/survey.c \
	src/net/ofi/survey.h \
	src/net/ofi/trial.c \
	src/net/ofi/trial.h \
	src/net/ofi/watch.c \
	src/net/ofi/watch.h \
	src/net/ofi/wire.h
else
libarmci_core_la_SOURCES += src/net/ofi/absent.c
endif
