# shellcheck shell=bash
# For scripts that take PREFIX [NAME] and use the Longarm installed there. Source tap.sh first.
# Enters the scratch directory.
# shellcheck disable=SC2034,SC2154  # for the scripts that source this; set by tap.sh

(($# == 1 || $# == 2)) || { echo "usage: ${0##*/} PREFIX [NAME]" >&2; exit 2; }
prefix=$(cd "$1" && pwd) || exit 2
library_name=${2:-armci}
library=$prefix/lib/lib$library_name.so
examples=$top_srcdir/doc/examples
read -ra cc <<<"${CC:-cc}"
read -ra cxx <<<"${CXX:-c++}"
export PKG_CONFIG_PATH=$prefix/lib/pkgconfig LC_ALL=C OMPI_MCA_rmaps_base_oversubscribe=1
headers=$(pkg-config --variable=includedir "$library_name")
cd "$scratch" || exit

case $(nm -D "$library") in
    *armci_built_with_open_mpi*) flavor=openmpi other_mpicc=mpicc.mpich ;;
    *armci_built_with_mpich*) flavor=mpich other_mpicc=mpicc.openmpi ;;
    *) flavor=other other_mpicc=mpicc.openmpi ;;
esac

built_with_mpi() { grep -q 'LONGARM_HAVE_MPI 1' "$headers/armci_config.h"; }

# uses_installation PROGRAM: it finds this library with no help from the environment.
uses_installation() {
    local found
    found=$(env -u LD_LIBRARY_PATH ldd "$1" | awk -v name="${library##*/}.1" '$1 == name { print $3 }')
    echo "$1 loads ${found:-no such library}"
    [[ $found -ef $library ]]
}

# with_mpi PLACE [NAME=value...] PROGRAM [arguments]: runs a program that starts MPI.
with_mpi() { TEST_LAUNCHER=${MPIEXEC:-mpiexec.$flavor} "$run_on" "$@"; }

# printed PAGE HEADING [NUMBER]: the first, or that, listing under a heading of the manual. It is
# changed only as the manual says to for this installation's name and MPI.
printed() {
    awk -v heading="$2" -v wanted="${3:-1}" '
        /^```/ { inside = !inside; listings += inside; next }
        !inside && /^#/ { sub(/^#+ /, ""); here = $0 == heading; listings = 0 }
        inside && here && listings == wanted' "$top_srcdir/doc/$1" |
        sed -E "s/(--libs |-l|-l:lib)armci\b/\1$library_name/g; s/openmpi/$flavor/g" | grep .
}

# follow PAGE HEADING [NUMBER]: runs that listing, and then the commands in $afterwards. The user's
# home is the scratch directory, and $HOME/longarm is $installation, by default the prefix.
follow() {
    local listing
    listing=$(printed "$@") || { echo "doc/$1 has no such listing under '$2'"; return 1; }
    ln -sfn "${installation:-$prefix}" "$scratch/longarm"
    HOME=$scratch bash -exc "$listing"$'\n'"${afterwards-}"
}
