libarmci_core_la_SOURCES += src/net/net.h
