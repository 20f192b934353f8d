UNIT_TESTS = testing/unit/base testing/unit/kernels testing/unit/node testing/unit/origin testing/unit/wire
UNIT_TESTS += testing/unit/arena testing/unit/budget testing/unit/capacity testing/unit/pages
UNIT_TESTS += testing/unit/credit testing/unit/lanes testing/unit/view
check_PROGRAMS += $(UNIT_TESTS)
TESTS += $(UNIT_TESTS)

testing_unit_arena_LDADD = testing/libtap.la libarmci_core.la
testing_unit_base_LDADD = testing/libtap.la libarmci_core.la
testing_unit_budget_LDADD = testing/libtap.la libarmci_core.la
testing_unit_capacity_LDADD = testing/libtap.la libarmci_core.la
testing_unit_credit_LDADD = testing/libtap.la libarmci_core.la
testing_unit_kernels_LDADD = testing/libtap.la libarmci_core.la
testing_unit_lanes_LDADD = testing/libtap.la libarmci_core.la
testing_unit_node_LDADD = testing/libtap.la libarmci_core.la
testing_unit_origin_LDADD = testing/libtap.la libarmci_core.la
testing_unit_pages_LDADD = testing/libtap.la libarmci_core.la
testing_unit_view_LDADD = testing/libtap.la libarmci_core.la
testing_unit_wire_LDADD = testing/libtap.la libarmci_core.la
