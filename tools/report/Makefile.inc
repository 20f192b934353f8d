if HAVE_JANSSON
bin_PROGRAMS += armci-report
endif
armci_report_SOURCES = tools/report/main.c tools/report/stored.c tools/report/stored.h
armci_report_LDADD = libarmci_core.la $(JANSSON_LIBS)
