EXTRA_DIST += testing/install/CMakeLists.txt testing/install/builds.sh testing/install/client.sh \
	testing/install/cross-aarch64 testing/install/ga-client testing/install/ga-cmake \
	testing/install/installed testing/install/mock-ga testing/install/recipes \
	testing/install/fortran testing/install/variants

installcheck-local:
	CC='$(CC)' FC='$(FC)' MPICC='$(MPICC)' MPIEXEC='$(MPIEXEC)' \
	    $(srcdir)/testing/install/installed '$(prefix)' $(LIBRARY_NAME)
