libarmci_core_la_SOURCES +=
