# The simulated cluster, and what runs on it.

# The kernel and the hardware, which ThreadSanitizer does not watch in a real job either.
check_LTLIBRARIES += testing/sim/libmachine.la
testing_sim_libmachine_la_SOURCES = \
	testing/sim/background.c \
	testing/sim/background.h \
	testing/sim/datagram.c \
	testing/sim/fabric.c \
	testing/sim/fabric.h \
	testing/sim/fabric_state.h \
	testing/sim/fiber.c \
	testing/sim/fiber.h \
	testing/sim/scheduler.c \
	testing/sim/scheduler.h \
	testing/sim/transit.c
testing_sim_libmachine_la_CFLAGS = $(AM_CFLAGS) -fno-sanitize=thread

check_LTLIBRARIES += testing/sim/libcluster.la
testing_sim_libcluster_la_SOURCES = \
	testing/sim/child.c \
	testing/sim/child.h \
	testing/sim/cluster.c \
	testing/sim/cluster.h \
	testing/sim/declarations.c \
	testing/sim/declarations.h

SIM_LIBS = testing/sim/libcluster.la testing/sim/libmachine.la testing/libtap.la libarmci_core.la
SIM_FLAGS = -no-install -Wl,--wrap=larm_eventcount_wake

SIM_TESTS = testing/sim/barrier testing/sim/bulk testing/sim/contract testing/sim/costs \
	testing/sim/counter testing/sim/fairness testing/sim/lanes testing/sim/model testing/sim/scale \
	testing/sim/waking
check_PROGRAMS += $(SIM_TESTS)
TESTS += $(SIM_TESTS)
QUICK_TESTS += $(SIM_TESTS)
QUICK_BINARIES += $(SIM_TESTS)

testing_sim_barrier_LDADD = $(SIM_LIBS)
testing_sim_barrier_LDFLAGS = $(SIM_FLAGS)

testing_sim_bulk_LDADD = $(SIM_LIBS)
testing_sim_bulk_LDFLAGS = $(SIM_FLAGS)

testing_sim_contract_LDADD = testing/net/libcontract.la $(SIM_LIBS)
testing_sim_contract_LDFLAGS = $(SIM_FLAGS)

testing_sim_model_SOURCES = \
	testing/sim/handover.c \
	testing/sim/handover.h \
	testing/sim/model.c \
	testing/sim/program.c \
	testing/sim/program.h \
	testing/sim/range.c \
	testing/sim/range.h
testing_sim_model_LDADD = $(SIM_LIBS)
testing_sim_model_LDFLAGS = $(SIM_FLAGS)

testing_sim_costs_LDADD = $(SIM_LIBS)
testing_sim_costs_LDFLAGS = $(SIM_FLAGS)

testing_sim_counter_LDADD = $(SIM_LIBS)
testing_sim_counter_LDFLAGS = $(SIM_FLAGS)

testing_sim_fairness_LDADD = $(SIM_LIBS)
testing_sim_fairness_LDFLAGS = $(SIM_FLAGS)

testing_sim_lanes_LDADD = $(SIM_LIBS)
testing_sim_lanes_LDFLAGS = $(SIM_FLAGS)

testing_sim_waking_LDADD = $(SIM_LIBS)
testing_sim_waking_LDFLAGS = $(SIM_FLAGS)

testing_sim_scale_LDADD = testing/libmallocs.la $(SIM_LIBS)
testing_sim_scale_LDFLAGS = $(SIM_FLAGS) $(COUNT_MALLOCS)

check_PROGRAMS += testing/sim/deadlock
TESTS += testing/sim/deadlock
testing_sim_deadlock_LDADD = $(SIM_LIBS)
testing_sim_deadlock_LDFLAGS = $(SIM_FLAGS)

TESTS += testing/sim/guards.test
EXTRA_DIST += testing/sim/baseline.csv testing/sim/guards.test
# Links the model test again, with one object that takes the place of the library's own.
SIM_RELINK = $(CC) $(AM_CFLAGS) $(LDFLAGS) -Wl,--wrap=larm_eventcount_wake MUTANT \
	$(testing_sim_model_OBJECTS) testing/sim/.libs/libcluster.a testing/sim/.libs/libmachine.a \
	testing/.libs/libtap.a .libs/libarmci_core.a $(MPI_LIBS) $(PMIX_LIBS) $(HWLOC_LIBS) \
	$(VERBS_LIBS) -lm $(LIBS)
