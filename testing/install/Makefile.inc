EXTRA_DIST += testing/install/CMakeLists.txt testing/install/builds.sh \
	testing/install/cross-aarch64 testing/install/installed testing/install/variants

installcheck-local:
	CC='$(CC)' MPIEXEC='$(MPIEXEC)' $(srcdir)/testing/install/installed '$(prefix)'
