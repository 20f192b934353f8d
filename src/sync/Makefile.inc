libarmci_core_la_SOURCES += \
	src/sync/allocation.c \
	src/sync/allocation.h \
	src/sync/census.c \
	src/sync/census.h \
	src/sync/collective.c \
	src/sync/collective.h \
	src/sync/completion_queue.c \
	src/sync/completion_queue.h \
	src/sync/deadlock.c \
	src/sync/deadlock.h \
	src/sync/gather.c \
	src/sync/gather.h \
	src/sync/label.h \
	src/sync/matching.c \
	src/sync/matching.h \
	src/sync/message.c \
	src/sync/message.h \
	src/sync/mutex_set.c \
	src/sync/mutex_set.h \
	src/sync/notification.c \
	src/sync/notification.h \
	src/sync/packet.c \
	src/sync/packet.h \
	src/sync/purpose.c \
	src/sync/purpose.h \
	src/sync/team.c \
	src/sync/team.h
