libarmci_core_la_SOURCES += \
	src/boot/boot.h \
	src/boot/mpi_bridge.h \
	src/boot/placement.h
