# A library, so that a test can link the program with a faulty ARMCI_Put.
noinst_LTLIBRARIES += src/tools/info/libinfo.la
src_tools_info_libinfo_la_SOURCES = \
	src/tools/info/build.c \
	src/tools/info/check.c \
	src/tools/info/check.h \
	src/tools/info/devices.c \
	src/tools/info/exchange.c \
	src/tools/info/exchange.h \
	src/tools/info/host.h \
	src/tools/info/limits.c \
	src/tools/info/problems.c \
	src/tools/info/problems.h \
	src/tools/info/settings.c \
	src/tools/info/text.c \
	src/tools/info/text.h

bin_PROGRAMS += armci-info
armci_info_SOURCES = src/tools/info/main.c
armci_info_LDADD = src/tools/info/libinfo.la libarmci_core.la
