libarmci_core_la_SOURCES += \
	armci/api.h \
	armci/atomic.c \
	armci/collective.c \
	armci/completion.c \
	armci/contiguous.c \
	armci/domain.c \
	armci/group.c \
	armci/inquiry.c \
	armci/lifecycle.c \
	armci/memory.c \
	armci/message.c \
	armci/mutex.c \
	armci/patch.c \
	armci/reduction.c \
	armci/signal.c \
	armci/strided.c \
	armci/vector.c

if HAVE_MPI
libarmci_core_la_SOURCES += armci/with_mpi.c
endif
