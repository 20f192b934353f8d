libarmci_core_la_SOURCES += \
	src/report/charts.c \
	src/report/charts.h \
	src/report/findings.c \
	src/report/findings.h \
	src/report/html.c \
	src/report/json.c \
	src/report/json.h \
	src/report/labels.c \
	src/report/labels.h \
	src/report/output.c \
	src/report/output.h \
	src/report/partial.c \
	src/report/partial.h \
	src/report/report.c \
	src/report/report.h \
	src/report/summary.c \
	src/report/summary.h \
	src/report/table.c
