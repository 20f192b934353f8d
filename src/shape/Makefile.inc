libarmci_core_la_SOURCES += \
	src/shape/dispatch.c \
	src/shape/float_mode.c \
	src/shape/float_mode.h \
	src/shape/kernels.c \
	src/shape/kernels.h \
	src/shape/layout.c \
	src/shape/layout.h \
	src/shape/reduction.c \
	src/shape/reduction.h \
	src/shape/segments.c \
	src/shape/segments.h

if HAVE_AVX2
noinst_LTLIBRARIES += libarmci_avx2.la
libarmci_avx2_la_SOURCES = src/shape/kernels.c
CORE_LIBS += libarmci_avx2.la
libarmci_avx2_la_CFLAGS = $(AM_CFLAGS) $(AVX2_CFLAGS) -DLARM_KERNEL_SET=avx2
endif
