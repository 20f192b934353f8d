libarmci_core_la_SOURCES += \
	src/net/tcp/address.c \
	src/net/tcp/address.h \
	src/net/tcp/buffers.c \
	src/net/tcp/buffers.h \
	src/net/tcp/descriptors.c \
	src/net/tcp/dial.c \
	src/net/tcp/endpoint.c \
	src/net/tcp/frame.c \
	src/net/tcp/frame.h \
	src/net/tcp/handshake.c \
	src/net/tcp/handshake.h \
	src/net/tcp/link.c \
	src/net/tcp/listen.c \
	src/net/tcp/ops.h \
	src/net/tcp/socket.c \
	src/net/tcp/survey.c \
	src/net/tcp/survey.h \
	src/net/tcp/tcp.h \
	src/net/tcp/watch.c
