libarmci_core_la_SOURCES += \
	armci/report.h \
	armci/report.c \
	armci/report_html.c \
	armci/report_json.c \
	armci/report_summary.c \
	armci/report_summary.h \
	armci/report_table.c \
	src/base/json.c \
	src/base/json.h \
	src/base/utf8.h
