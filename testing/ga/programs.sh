# shellcheck shell=bash
# Runs the Global Arrays programs in a place of run-on's. Source this instead of tap.sh.

# shellcheck source=testing/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../tap.sh"

example=$top_builddir/doc/examples/ga_tasks

if [[ ! -x $top_builddir/testing/ga/arrays ]]; then
    skip 'Global Arrays' 'configure did not find it'
    tap_done
fi

# example_as_tap PLACE PATH REGEX COMMAND...: an example speaks no TAP. It must also have run on this
# library, whose statistics name the path.
example_as_tap() {
    local place=$1 path=$2 output status=0
    output=$("$run_on" "$place" ARMCI_STATS=1 "${@:4}" 2>&1) || status=$?
    if ((status == 77)); then
        echo "$output"
        return 77
    fi
    if ((status != 0)) || [[ ! $output =~ $3 ]] || ! grep -qw "$path" <<<"$output"; then
        note <<<"$output"
        printf 'not '
    fi
    printf '%s\n' "ok 1 - the example gives the right answer over $path" 1..1
}

# run_programs PLACE PATH
run_programs() {
    relay "$1" "$run_on" "$1" ARMCI_STATS=1 "$top_builddir/testing/ga/arrays"
    if [[ -x $top_builddir/testing/ga/fock ]]; then
        relay "$1: Fortran" "$run_on" "$1" "$top_builddir/testing/ga/fock"
    else
        skip "$1: Fortran" 'configure found no Fortran compiler for this MPI'
    fi
    relay "$1" example_as_tap "$1" "$2" '1800 tasks on .*the result is correct' "$example" 2
}
