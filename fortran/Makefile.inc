# The Fortran module: one generated source file, compiled once for each size of default integer.
# Nothing of it goes into libarmci.

fortran_headers = $(srcdir)/include/armci.h $(srcdir)/include/armcix.h $(srcdir)/include/message.h
# A declaration must follow those that it uses.
fortran_parts = fortran/build.f90 fortran/constants.f90 $(srcdir)/fortran/types.f90 \
	fortran/functions.f90 $(srcdir)/fortran/conversions.f90 $(srcdir)/fortran/patches.f90 \
	$(srcdir)/fortran/arrays.f90 $(srcdir)/fortran/collectives.f90 fortran/generics.f90
if COMM_IS_POINTER
fortran_parts += $(srcdir)/fortran/comm_pointer.f90
else
if HAVE_MPI
fortran_parts += $(srcdir)/fortran/comm_integer.f90
endif
endif

EXTRA_DIST += fortran/armci-fortran.pc.in fortran/arrays.f90 fortran/assemble.awk fortran/bind.awk \
	fortran/collectives.f90 fortran/comm_integer.f90 fortran/comm_pointer.f90 \
	fortran/conversions.f90 fortran/generics.tpl fortran/instantiate.awk fortran/patches.f90 \
	fortran/types.f90
CLEANFILES += fortran/armci.f90 fortran/constants.f90 fortran/functions.f90 fortran/generics.f90 \
	fortran/*.pc fortran/default/* fortran/i8/*

fortran/constants.f90 fortran/functions.f90: fortran/bind.awk $(fortran_headers) include/armci_config.h
	$(AM_V_GEN)$(AWK) -v part=`basename $@ .f90` -v have_mpi=$(LONGARM_HAVE_MPI) \
	    -f $(srcdir)/fortran/bind.awk $(fortran_headers) >$@.new && mv $@.new $@

fortran/generics.f90: fortran/instantiate.awk fortran/generics.tpl
	$(AM_V_GEN)$(AWK) -f $(srcdir)/fortran/instantiate.awk $(srcdir)/fortran/generics.tpl \
	    >$@.new && mv $@.new $@

fortran/armci.f90: fortran/assemble.awk $(fortran_parts)
	$(AM_V_GEN)$(AWK) -f $(srcdir)/fortran/assemble.awk $(fortran_parts) >$@.new && mv $@.new $@

fortrandir = $(libdir)/$(LIBRARY_NAME)-fortran
fortran_DATA = fortran/armci.f90

# Compilers differ in how to be told where a .mod file goes, but all use the current directory.
compile_module = $(MKDIR_P) $(@D) && cd $(@D) && $(FC) $(FORTRAN_PIC) $(SANITIZER_FLAGS) $(MODULE_FCFLAGS)
archive_module = rm -f $(@F) && $(AR) cr $(@F) armci.o && $(RANLIB) $(@F)
describe_module = sed -e 's|%NAME%|$(LIBRARY_NAME)|; s|%VERSION%|$(PACKAGE_VERSION)|' \
	-e "s|%COMPILER%|`$(FC) --version | sed -n '/./{p;q;}'`|" $(srcdir)/fortran/armci-fortran.pc.in

# A module and its library share a directory, so that neither is taken for the other size's.
if HAVE_MODULE
fortran_defaultdir = $(fortrandir)/default
fortran_default_DATA = fortran/default/armci.mod fortran/default/libarmci_fortran.a
pkgconfig_DATA += fortran/$(LIBRARY_NAME)-fortran.pc
endif

fortran/default/libarmci_fortran.a: fortran/armci.f90
	$(AM_V_FC)$(compile_module) -c ../armci.f90 && $(archive_module)
fortran/default/armci.mod: fortran/default/libarmci_fortran.a
	@test -f $@
fortran/$(LIBRARY_NAME)-fortran.pc: fortran/armci-fortran.pc.in Makefile
	$(AM_V_GEN)$(describe_module) | sed 's|%DIRECTORY%|$(fortrandir)/default|; s| %OPTION%||' >$@

if HAVE_MODULE_I8
fortran_i8dir = $(fortrandir)/i8
fortran_i8_DATA = fortran/i8/armci.mod fortran/i8/libarmci_fortran.a
pkgconfig_DATA += fortran/$(LIBRARY_NAME)-fortran-i8.pc
endif

fortran/i8/libarmci_fortran.a: fortran/armci.f90
	$(AM_V_FC)$(compile_module) $(FORTRAN_I8) -c ../armci.f90 && $(archive_module)
fortran/i8/armci.mod: fortran/i8/libarmci_fortran.a
	@test -f $@
fortran/$(LIBRARY_NAME)-fortran-i8.pc: fortran/armci-fortran.pc.in Makefile
	$(AM_V_GEN)$(describe_module) | sed 's|%DIRECTORY%|$(fortrandir)/i8|; s|%OPTION%|$(FORTRAN_I8)|' >$@
