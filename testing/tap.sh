# shellcheck shell=bash
# TAP output for test scripts. Source this, report results, and end with tap_done.
#
# Sets top_srcdir, top_builddir (the current directory unless given), run_on (the runner's path)
# and scratch (an empty directory that goes when the script ends).

top_srcdir=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
top_builddir=$(cd "${top_builddir:-.}" && pwd)
# shellcheck disable=SC2034  # for the scripts that source this
run_on=$top_srcdir/testing/run-on
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 143' TERM
trap 'exit 130' INT
tap_results=0 tap_failures=0

pass() { echo "ok $((++tap_results)) - $1"; }
fail() { echo "not ok $((++tap_results)) - $1"; ((++tap_failures)); }
# skip NAME REASON
skip() { pass "$1 # SKIP $2"; }
# Copies standard input as comments.
note() { sed 's/^/# /'; }

# check NAME COMMAND...: passes if the command succeeds, and repeats the skips and the named cases
# that it reports. Its output stays in $scratch/output.
check() {
    local name=$1 result
    shift
    if "$@" >"$scratch/output" 2>&1 </dev/null; then
        pass "$name"
        while IFS= read -r result; do
            pass "$name: ${result#* - }"
        done < <(grep -aE '^ok [0-9]+ - (.* # SKIP .*|\w+\.\w+)$' "$scratch/output")
    else
        echo "status $? from: $*" | cat - "$scratch/output" | note
        fail "$name"
    fi
}

# check_fails NAME REGEX COMMAND...: passes if the command fails, in time, and prints a match.
check_fails() {
    local name=$1 regex=$2 status=0
    shift 2
    "$@" >"$scratch/output" 2>&1 </dev/null || status=$?
    if ((status != 0 && status != 124)) && grep -Eq -- "$regex" "$scratch/output"; then
        pass "$name"
    else
        echo "wanted failure and /$regex/, got status $status from: $*" |
            cat - "$scratch/output" | note
        fail "$name"
    fi
}

# relay LABEL COMMAND...: reports a TAP program's results as our own. A crash or a wrong plan is
# one more failure. Status 77 is a skip, for the reason on the last line.
relay() {
    local label=${1:+$1: } line last='' planned=none status=''
    local results=$tap_results failures=$tap_failures
    shift
    while IFS= read -r line; do
        case $line in
            'ok '*) pass "$label${line#* - }" ;;
            'not ok '*) fail "$label${line#* - }" ;;
            1..*) planned=${line#1..} ;;
            'relay status '*) status=${line##* } ;;
            '') ;;
            *) last=$line; echo "# ${line#\# }" ;;
        esac
    done < <(set +e; "$@" 2>&1 </dev/null; printf '\nrelay status %d\n' $?)
    results=$((tap_results - results)) failures=$((tap_failures - failures))
    if [[ $status == 77 ]] && ((results == 0)); then
        skip "${label}all cases" "$last"
    elif [[ $planned != "$results" || ($status != 0 && $failures == 0) ]]; then
        fail "${label}runs to its end (status $status, $results results, $planned planned)"
    fi
}

# release_after REGEXES COMMAND...: runs a job in which a rank waits for the file $TEST_RELEASE,
# and makes that file once the output has a match for each line of REGEXES.
release_after() {
    local job regex status=0
    local -x TEST_RELEASE=$scratch/release
    rm -f "$TEST_RELEASE" && : >"$scratch/held"
    "${@:2}" >>"$scratch/held" 2>&1 &
    job=$!
    while IFS= read -r regex; do
        until grep -Eq -- "$regex" "$scratch/held"; do
            kill -0 "$job" 2>/dev/null || { echo "no line matches /$regex/"; status=1; break; }
            sleep 0.05
        done
    done <<<"$1"
    touch "$TEST_RELEASE"
    wait "$job" || status=$?
    cat "$scratch/held"
    return "$status"
}

# What the library was built with.
have_mpi() { grep -q 'LONGARM_HAVE_MPI 1' "$top_builddir/include/armci_config.h"; }
have_verbs() { grep -q 'define HAVE_VERBS 1' "$top_builddir/config.h"; }
# configured NAME: prints a variable of the Makefile.
configured() { sed -n "s/^$1 = *//p" "$top_builddir/Makefile"; }

tap_done() {
    ((tap_results > 0)) || fail 'some case ran'
    echo "1..$tap_results"
    exit $((tap_failures > 0))
}
