libarmci_core_la_SOURCES += \
	src/access/access.c \
	src/access/access.h \
	src/access/stopwatch.c \
	src/access/stopwatch.h
