libarmci_core_la_SOURCES += \
	src/base/bell.c \
	src/base/bell.h \
	src/base/clock.c \
	src/base/clock.h \
	src/base/counters.c \
	src/base/counters.h \
	src/base/list.h \
	src/base/log.c \
	src/base/log.h \
	src/base/map.c \
	src/base/map.h \
	src/base/profile.c \
	src/base/profile.h \
	src/base/settings.c \
	src/base/settings.h \
	src/base/settings_spelling.c \
	src/base/settings_table.h \
	src/base/settings_text.c \
	src/base/siphash.c \
	src/base/siphash.h \
	src/base/system.c \
	src/base/system.h \
	src/base/util.h \
	src/base/wait.c \
	src/base/wait.h
