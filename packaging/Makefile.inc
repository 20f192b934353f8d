pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/armci.pc

cmakedir = $(libdir)/cmake/Longarm
cmake_DATA = packaging/LongarmConfig.cmake packaging/LongarmConfigVersion.cmake

EXTRA_DIST += packaging/comex-exports.txt packaging/comex.map
EXTRA_DIST += packaging/exports.txt packaging/libarmci.map
