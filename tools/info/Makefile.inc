# A library, so that a test can link the program with a faulty ARMCI_Put.
noinst_LTLIBRARIES += tools/info/libinfo.la
tools_info_libinfo_la_SOURCES = \
	tools/info/build.c \
	tools/info/check.c \
	tools/info/check.h \
	tools/info/devices.c \
	tools/info/exchange.c \
	tools/info/exchange.h \
	tools/info/host.h \
	tools/info/limits.c \
	tools/info/problems.c \
	tools/info/problems.h \
	tools/info/providers.c \
	tools/info/settings.c \
	tools/info/text.c \
	tools/info/text.h

bin_PROGRAMS += armci-info
armci_info_SOURCES = tools/info/main.c
armci_info_LDADD = tools/info/libinfo.la libarmci_core.la
