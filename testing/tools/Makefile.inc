check_PROGRAMS += testing/tools/settings testing/tools/summary testing/tools/invented_job
TESTS += testing/tools/settings testing/tools/summary

testing_tools_settings_LDADD = testing/libtap.la libarmci_core.la
testing_tools_summary_LDADD = testing/libtap.la libarmci_core.la
testing_tools_invented_job_LDADD = libarmci_core.la
