EXTRA_DIST += README.md
dist_doc_DATA += ChangeLog doc/architecture.md doc/compatibility.md doc/contributing.md \
	doc/atomics.md doc/existing-programs.md doc/libfabric.md \
	doc/fortran.md doc/global-arrays.md doc/install.md doc/launching.md doc/memory-model.md \
	doc/performance.md doc/profile.png doc/profiling.md doc/protocol.md doc/qualification.md \
	doc/race-one-node-leads.svg doc/race-two-nodes-leads.svg \
	doc/scaling.md doc/security.md doc/settings.md doc/simulation.md doc/tcp.md \
	doc/troubleshooting.md doc/tutorial.md doc/verbs.md

examplesdir = $(docdir)/examples
dist_examples_DATA = doc/examples/ga_tasks.c doc/examples/ga_transpose.F90 doc/examples/halo.c \
	doc/examples/power_method.f90 doc/examples/ring.c doc/examples/task_counter.c \
	doc/examples/hash_table.c doc/examples/transpose.c

check_PROGRAMS += doc/examples/halo doc/examples/ring doc/examples/task_counter \
	doc/examples/hash_table doc/examples/transpose
doc_examples_halo_LDADD = libarmci.la
doc_examples_hash_table_LDADD = libarmci.la
doc_examples_ring_LDADD = libarmci.la
doc_examples_task_counter_LDADD = libarmci.la
doc_examples_transpose_LDADD = libarmci.la

manual_pages = \
	doc/man/ARMCIX_AccOp.3 \
	doc/man/ARMCIX_Allgather.3 \
	doc/man/ARMCIX_Atomic.3 \
	doc/man/ARMCIX_Put_completion.3 \
	doc/man/ARMCIX_Put_signal.3 \
	doc/man/ARMCIX_Version.3 \
	doc/man/ARMCI_Fence.3 \
	doc/man/ARMCI_Group_create.3 \
	doc/man/ARMCI_Init.3 \
	doc/man/ARMCI_Lock.3 \
	doc/man/ARMCI_Malloc.3 \
	doc/man/ARMCI_Memget.3 \
	doc/man/ARMCI_Put.3 \
	doc/man/ARMCI_PutS.3 \
	doc/man/ARMCI_PutV.3 \
	doc/man/ARMCI_PutValueInt.3 \
	doc/man/ARMCI_Rmw.3 \
	doc/man/ARMCI_Wait.3 \
	doc/man/armci-bench.1 \
	doc/man/armci-info.1 \
	doc/man/armci-report.1 \
	doc/man/armci-settings.7 \
	doc/man/armci.7 \
	doc/man/armci_domain_count.3 \
	doc/man/armci_msg_bcast.3 \
	doc/man/armci_msg_gop_scope.3 \
	doc/man/armci_msg_init.3 \
	doc/man/armci_msg_snd.3 \
	doc/man/armci_notify.3 \
	doc/man/armci_write_strided.3 \
	doc/man/parmci.3
dist_man_MANS += $(manual_pages)
EXTRA_DIST += doc/man/aliases.awk

# A page covers a family of functions, and a link leads to it from each of their names.
each_alias = (cd $(srcdir) && $(AWK) -f doc/man/aliases.awk $(manual_pages)) | while read page alias

install-man-aliases: install-man
	$(AM_V_at)$(each_alias); do ln -sf $$page "$(DESTDIR)$(mandir)/$$alias" || exit; done

uninstall-man-aliases:
	$(AM_V_at)$(each_alias); do rm -f "$(DESTDIR)$(mandir)/$$alias" || exit; done

install-data-local: install-man-aliases
uninstall-local: uninstall-man-aliases

# Run this after a change to the table of settings or of counters.
manual-lists: testing/tools/manual_lists$(EXEEXT)
	for page in doc/profiling.md doc/settings.md doc/man/armci-settings.7; do \
	    testing/tools/manual_lists <$(srcdir)/$$page >page.new && \
	    mv page.new $(srcdir)/$$page || exit; \
	done

.PHONY: install-man-aliases uninstall-man-aliases manual-lists
