libarmci_core_la_SOURCES += \
	src/core/runtime.c \
	src/core/runtime.h
