check_PROGRAMS += testing/tools/settings testing/tools/summary testing/tools/invented_job \
	testing/tools/workload testing/tools/faulty_info testing/tools/manual_lists
TESTS += testing/tools/settings testing/tools/summary $(tools_scripts)
tools_scripts = testing/tools/examples.test testing/tools/info.test testing/tools/manual.test \
	testing/tools/profile.test
EXTRA_DIST += $(tools_scripts) testing/tools/listing.awk testing/tools/output.sh \
	testing/tools/page_probe.html testing/tools/profile_check.py

check_PROGRAMS += testing/tools/findings testing/tools/stall testing/tools/troubled
TESTS += testing/tools/findings testing/tools/stall
tools_scripts += testing/tools/slow.test testing/tools/partial.test
invented_sources = testing/tools/invented.c testing/tools/invented.h
testing_tools_findings_SOURCES = testing/tools/findings.c $(invented_sources)
testing_tools_findings_LDADD = testing/libtap.la libarmci_core.la
testing_tools_invented_job_SOURCES = testing/tools/invented_job.c $(invented_sources)
testing_tools_summary_SOURCES = testing/tools/summary.c $(invented_sources)
testing_tools_stall_LDADD = testing/libtap.la libarmci_core.la
testing_tools_troubled_LDADD = testing/libtap.la libarmci.la
testing_tools_troubled_LDFLAGS = -no-install

testing_tools_settings_LDADD = testing/libtap.la libarmci_core.la
testing_tools_summary_LDADD = testing/libtap.la libarmci_core.la
testing_tools_invented_job_LDADD = libarmci_core.la
testing_tools_manual_lists_LDADD = libarmci_core.la
testing_tools_workload_LDADD = libarmci.la
testing_tools_workload_LDFLAGS = -no-install
testing_tools_faulty_info_SOURCES = tools/info/main.c testing/tools/faulty_put.c
testing_tools_faulty_info_LDADD = $(armci_info_LDADD)

check_PROGRAMS += testing/tools/crossover testing/tools/faulty_updates testing/tools/survey
TESTS += testing/tools/crossover testing/tools/survey
tools_scripts += testing/tools/deep.test
testing_tools_faulty_updates_SOURCES = tools/info/main.c testing/tools/faulty_updates.c
testing_tools_faulty_updates_LDADD = $(armci_info_LDADD)
testing_tools_crossover_LDADD = testing/libtap.la $(armci_info_LDADD)
testing_tools_survey_LDADD = testing/libtap.la $(armci_info_LDADD)
if HAVE_OFI
# To be preloaded. -rpath makes Libtool build a shared object.
check_LTLIBRARIES += testing/tools/boastful.la
testing_tools_boastful_la_LDFLAGS = -module -avoid-version -rpath /nowhere
testing_tools_boastful_la_LIBADD = $(OFI_LIBS) -ldl
endif

# The programs in the README and the manual, numbered as they appear there.
check_PROGRAMS += testing/tools/readme_1 testing/tools/tutorial_1 testing/tools/tutorial_2 \
	testing/tools/tutorial_3 testing/tools/tutorial_4 testing/tools/atomics_1
nodist_testing_tools_readme_1_SOURCES = testing/tools/readme_1.c
testing_tools_readme_1_LDADD = libarmci.la
nodist_testing_tools_tutorial_1_SOURCES = testing/tools/tutorial_1.c
testing_tools_tutorial_1_LDADD = libarmci.la
nodist_testing_tools_tutorial_2_SOURCES = testing/tools/tutorial_2.c
testing_tools_tutorial_2_LDADD = libarmci.la
nodist_testing_tools_tutorial_3_SOURCES = testing/tools/tutorial_3.c
testing_tools_tutorial_3_LDADD = libarmci.la
nodist_testing_tools_tutorial_4_SOURCES = testing/tools/tutorial_4.c
testing_tools_tutorial_4_LDADD = libarmci.la
nodist_testing_tools_atomics_1_SOURCES = testing/tools/atomics_1.c
testing_tools_atomics_1_LDADD = libarmci.la

listings = testing/tools/readme_1.c testing/tools/tutorial_1.c testing/tools/tutorial_2.c \
	testing/tools/tutorial_3.c testing/tools/tutorial_4.c testing/tools/atomics_1.c
CLEANFILES += $(listings)

$(listings): README.md doc/tutorial.md doc/atomics.md testing/tools/listing.awk
	$(AM_V_GEN)$(MKDIR_P) testing/tools && \
	case $@ in *readme*) page=README.md ;; *) page=doc/`basename $@ | sed 's/_.*//'`.md ;; esac && \
	$(AWK) -v n=`echo $@ | tr -cd 0-9` -f $(srcdir)/testing/tools/listing.awk $(srcdir)/$$page >$@
