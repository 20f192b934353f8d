libarmci_core_la_SOURCES += \
	src/report/html.c \
	src/report/json.c \
	src/report/report.c \
	src/report/report.h \
	src/report/summary.c \
	src/report/summary.h \
	src/report/table.c
