libarmci_core_la_SOURCES += \
	src/core/abi.c \
	src/core/abi.h \
	src/core/atomic.c \
	src/core/check.h \
	src/core/collective.c \
	src/core/completion.c \
	src/core/core.h \
	src/core/group.c \
	src/core/inquiry.c \
	src/core/lifecycle.c \
	src/core/memory.c \
	src/core/message.c \
	src/core/mutex.c \
	src/core/reduction.c \
	src/core/runtime.c \
	src/core/runtime.h \
	src/core/shortcut.h \
	src/core/signal.c \
	src/core/state.h \
	src/core/transfer.c
