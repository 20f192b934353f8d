# A library, so that a test can link the program with a faulty ARMCI_Put.
noinst_LTLIBRARIES += tools/info/libinfo.la
tools_info_libinfo_la_SOURCES = \
	tools/info/build.c \
	tools/info/check.c \
	tools/info/check.h \
	tools/info/deep/atomicity.c \
	tools/info/deep/crossover.c \
	tools/info/deep/crossover.h \
	tools/info/deep/deep.c \
	tools/info/deep/deep.h \
	tools/info/deep/link_report.c \
	tools/info/deep/link_report.h \
	tools/info/deep/links.c \
	tools/info/deep/links.h \
	tools/info/deep/order.c \
	tools/info/deep/quantile.h \
	tools/info/deep/schedule.c \
	tools/info/deep/schedule.h \
	tools/info/deep/stage.c \
	tools/info/deep/stage.h \
	tools/info/deep/survey.c \
	tools/info/deep/survey.h \
	tools/info/deep/thresholds.c \
	tools/info/deep/thresholds.h \
	tools/info/deep/trials.h \
	tools/info/deep/tuning.c \
	tools/info/deep/tuning.h \
	tools/info/deep/verdict.c \
	tools/info/deep/verdict.h \
	tools/info/deep/visibility.c \
	tools/info/deep/workspace.c \
	tools/info/deep/workspace.h \
	tools/info/devices.c \
	tools/info/exchange.c \
	tools/info/exchange.h \
	tools/info/host.h \
	tools/info/limits.c \
	tools/info/problems.c \
	tools/info/problems.h \
	tools/info/providers.c \
	tools/info/report.c \
	tools/info/report.h \
	tools/info/settings.c \
	tools/info/text.c \
	tools/info/text.h

bin_PROGRAMS += armci-info
armci_info_SOURCES = tools/info/main.c
armci_info_LDADD = tools/info/libinfo.la libarmci_core.la
