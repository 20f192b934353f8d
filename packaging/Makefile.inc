pkgconfigdir = $(libdir)/pkgconfig
pkgconfig_DATA = packaging/$(LIBRARY_NAME).pc

cmakedir = $(libdir)/cmake/Longarm
cmake_DATA = packaging/LongarmConfig.cmake packaging/LongarmConfigVersion.cmake
dist_cmake_DATA = packaging/LongarmGlobalArrays.cmake

EXTRA_DIST += packaging/comex-exports.txt packaging/comex.map
EXTRA_DIST += packaging/exports.txt packaging/libarmci.map

if RENAMED
lib_LTLIBRARIES += lib@TWIN_NAME@.la
check_LTLIBRARIES += libarmci.la
else
lib_LTLIBRARIES += libarmci.la
endif

lib@TWIN_NAME@_la_SOURCES =
lib@TWIN_NAME@_la_LIBADD = libarmci_core.la
lib@TWIN_NAME@_la_LIBTOOLFLAGS =
lib@TWIN_NAME@_la_LDFLAGS = $(libarmci_la_LDFLAGS)
EXTRA_lib@TWIN_NAME@_la_DEPENDENCIES = packaging/libarmci.map

packaging/$(TWIN_NAME).pc: packaging/armci.pc
	$(AM_V_GEN)cp packaging/armci.pc $@
CLEANFILES += packaging/$(TWIN_NAME).pc

# GA's configure and NWChem know only PREFIX/include/armci.h and -LPREFIX/lib -larmci. A renamed
# installation has a prefix of links for them, where nothing else looks.
alias_prefix = $(DESTDIR)$(libdir)/$(LIBRARY_NAME)
alias_library = libarmci.$(LIBRARY_SUFFIX)

install-alias-prefix:
	$(MKDIR_P) "$(alias_prefix)/lib"
	ln -sfn "$(includedir)" "$(alias_prefix)/include"
	ln -sf ../../lib$(LIBRARY_NAME).$(LIBRARY_SUFFIX) "$(alias_prefix)/lib/$(alias_library)"
	test $(LIBRARY_KIND) != SHARED || ln -sf ../../lib$(LIBRARY_NAME).so.1 "$(alias_prefix)/lib"

uninstall-alias-prefix:
	rm -f "$(alias_prefix)/include" "$(alias_prefix)/lib/$(alias_library)" \
	    "$(alias_prefix)/lib/lib$(LIBRARY_NAME).so.1"

.PHONY: install-alias-prefix uninstall-alias-prefix

if RENAMED
install-exec-local: install-alias-prefix
uninstall-hook: uninstall-alias-prefix
endif
