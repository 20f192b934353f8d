libarmci_core_la_SOURCES += \
	src/sync/allocation.c \
	src/sync/allocation.h \
	src/sync/collective.c \
	src/sync/collective.h \
	src/sync/completion_queue.c \
	src/sync/completion_queue.h \
	src/sync/mailbox.c \
	src/sync/mailbox.h \
	src/sync/message.c \
	src/sync/message.h \
	src/sync/mutex_set.c \
	src/sync/mutex_set.h \
	src/sync/notice.c \
	src/sync/notice.h \
	src/sync/post.c \
	src/sync/post.h \
	src/sync/purpose.c \
	src/sync/purpose.h \
	src/sync/runtime.c \
	src/sync/runtime.h \
	src/sync/team.c \
	src/sync/team.h
