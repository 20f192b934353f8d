libarmci_core_la_SOURCES += \
	src/boot/await.c src/boot/await.h \
	src/boot/boot.c src/boot/boot.h \
	src/boot/environment.c src/boot/environment.h \
	src/boot/launcher.h \
	src/boot/mpi_bridge.h \
	src/boot/placement.c src/boot/placement.h \
	src/boot/pmix_calls.h src/boot/pmix_connection.c src/boot/pmix_launcher.c

if HAVE_MPI
libarmci_core_la_SOURCES += src/boot/mpi_await.c src/boot/mpi_calls.h src/boot/mpi_launcher.c \
	src/boot/mpi_leaders.c src/boot/mpi_progress.c src/boot/mpi_state.c
else
libarmci_core_la_SOURCES += src/boot/mpi_absent.c
endif
