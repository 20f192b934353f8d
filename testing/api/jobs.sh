# shellcheck shell=bash
# What the API's scripts share. Sets api, the directory of the test programs.
# shellcheck source=testing/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

api=$top_builddir/testing/api

# suite LABEL PERCENT PLACE [NAME=value...] [-- arguments...]: runs at that share of TEST_SCALE.
suite() {
    local label=$1 scale=$((${TEST_SCALE:-100} * $2 / 100)) place=$3 settings=()
    shift 3
    while [[ ${1-} == *=* ]]; do
        settings+=("$1")
        shift
    done
    relay "$label" "$run_on" "$place" "TEST_SCALE=$scale" "${settings[@]}" "$api/${suite_program:-suite}" \
        "${@:2}"
}

# leaks LABEL PLACE [NAME=value...] [-- arguments...]
# glibc counts the freed blocks in a thread's cache as in use, so there is to be no such cache.
leaks() { suite_program=leaks suite "$1" 100 "$2" GLIBC_TUNABLES=glibc.malloc.tcache_count=0 "${@:3}"; }

# under_mpi FUNCTION NAME ARGUMENTS...: calls it with the launcher of the MPI that we were built on.
under_mpi() {
    case $(configured MPI_FLAVOR) in
        none) skip "$2" 'built without MPI' ;;
        openmpi) "$@" ;;
        *) TEST_LAUNCHER=${TEST_LAUNCHER:-$(configured MPIEXEC)} "$@" ;;
    esac
}

# starts NAME PLACE: one of startup.c's ways to start and end.
starts() { check "$2: startup.$1" "$run_on" "$2" "$api/startup" "$1"; }

# warns NAME REGEX COMMAND...: the TAP program passes, having printed one matching warning.
warns() {
    relay "$1" "${@:3}" >"$scratch/relayed"
    cat "$scratch/relayed"
    grep -q '# SKIP' "$scratch/relayed" ||
        check "$1: one warning names need and limit" \
            test "$(grep -Ec "longarm: warning: .*$2" "$scratch/relayed")" = 1
}

# Succeeds if the build has a sanitizer, and so needs terabytes of address space and more memory.
sanitized() { [[ $(configured SANITIZER) != no ]]; }
