libarmci_core_la_SOURCES += \
	armci/atomic.c \
	armci/collective.c \
	armci/completion.c \
	armci/contiguous.c \
	armci/domain.c \
	armci/group.c \
	armci/lifecycle.c \
	armci/memory.c \
	armci/message.c \
	armci/mutex.c \
	armci/native/api.h \
	armci/native/inquiry.c \
	armci/patch.c \
	armci/reduction.c \
	armci/signal.c \
	armci/strided.c \
	armci/vector.c

if HAVE_MPI
libarmci_core_la_SOURCES += armci/with_mpi.c
endif
