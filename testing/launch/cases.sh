# shellcheck shell=bash
# What must hold under every launcher. Source tap.sh first, and set the array launcher to a command
# that takes -n N and a program.
# shellcheck disable=SC2154  # set by tap.sh and by the caller

probe=$top_builddir/testing/launch/boot_probe
session=$top_builddir/testing/launch/session
export OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 OMPI_MCA_mpi_yield_when_idle=1

have_sessions() { grep -q 'define LARM_MPI_SESSIONS 1' "$top_builddir/config.h"; }

# launch RANKS COMMAND...
launch() { timeout -k 10 120 "${launcher[@]}" -n "$@"; }

# succeeds_with REGEX COMMAND...: the command succeeds, and a line of its output matches.
succeeds_with() {
    local output status=0
    output=$("${@:2}" 2>&1) || status=$?
    echo "$output"
    ((status == 0)) && grep -Eq -- "$1" <<<"$output"
}

# joins WAY RANKS STEP...: the probe takes the steps, and each rank reports that way of joining.
joins() {
    local output rank
    output=$(launch "$2" "$probe" "${@:3}") || return
    echo "$output"
    for ((rank = 0; rank < $2; rank++)); do
        grep -qx "$1 $rank/$2" <<<"$output" || return
    done
}

# hosts_plugin SCENE: on two nodes, so that the plug-in starts a thread.
hosts_plugin() {
    launch 2 env ARMCI_RANKS_PER_NODE=1 ARMCI_TRANSPORT=tcp "$top_builddir/testing/launch/plugin_host" \
        "$1" "$top_builddir/testing/launch/.libs/plugin.so" 2
}

# waiting_cases LABEL STEP...: the steps make the probe ready to start.
waiting_cases() {
    local label=$1
    shift
    check "$label: ranks sleep while they wait, report a stall, and go on waiting" \
        release_after 'warning: rank 1 .* still waiting' \
        launch 3 env ARMCI_STALL_TIME=500ms ARMCI_TIMEOUT=100ms "$probe" "$@" start late stop stop-mpi
    check_fails "$label: one rank's failure ends the job" 'error: rank 2 .* on purpose' \
        launch 3 "$probe" "$@" start exchange fail
}

# pmix_cases LABEL: for a launcher that serves PMIx.
pmix_cases() {
    check "$1: joins through PMIx, again and again, and survives a fork" \
        joins PMIx 4 report start exchange fork exchange stop cycle
    # Every job exchanges, as ARMCI_Init does: once a rank has left, Open MPI 4 may never answer
    # another's PMIx_Init.
    check "$1: no socket of PMIx's survives exec" joins PMIx 2 start-sockets report exchange stop
    check "$1: a plug-in is loaded twice, without MPI" hosts_plugin pmix
    waiting_cases "$1, PMIx"
    check_fails "$1: a failure in the background thread ends the job" 'rank 1 .* on purpose' \
        launch 2 "$probe" start exchange fail-in-thread
}

# session_cases LABEL: for an MPI that has sessions.
session_cases() {
    local path
    for path in shm tcp; do
        local job=(launch 4 env "TEST_PATH=$path")
        [[ $path == shm ]] || job+=(ARMCI_RANKS_PER_NODE=2 ARMCI_TRANSPORT=tcp)
        check "$1, $path: groups, parts of the job and Finalize work" "${job[@]}" "$session" works
        check "$1, $path: waits let MPI advance" "${job[@]}" "$session" progress
        check_fails "$1, $path: a mistake is reported" 'error: rank 3 .* ARMCI_Fence: proc is 4' \
            "${job[@]}" "$session" fails
    done
    rm -f "$scratch/aborted"
    launch 2 env "TEST_ABORTED=$scratch/aborted" "$session" fails &>/dev/null </dev/null
    check "$1: after a mistake MPI is asked to end the job" test -e "$scratch/aborted"
    check "$1: each process may be a job of its own" launch 2 "$session" alone
}

# mpi_cases LABEL: for a launcher that suits the build's MPI.
mpi_cases() {
    check "$1: joins through MPI, again and again, and hands out communicators" \
        joins MPI 4 start-mpi start report exchange communicators progress late stop cycle \
        start-halves exchange communicators stop use-mpi start stop-with-mpi stop-mpi
    check "$1: a plug-in is unloaded before MPI ends" hosts_plugin mpi
    check "$1: the program's own callback of MPI_Finalize may stop the library" hosts_plugin callback
    if have_sessions; then
        check "$1: a session's communicator will do for a plug-in" hosts_plugin session
        session_cases "$1, a session"
    fi
    waiting_cases "$1, MPI" start-mpi
}

# mixed_cases LABEL: for a launcher that does both.
mixed_cases() {
    if ldd "$probe" | grep -q 'libopen-pal\.so\.80'; then
        skip "$1: MPI starts after PMIx" "Open MPI 5.0's MPI_Init fails once anyone has started PMIx"
        return
    fi
    check "$1: MPI starts and ends while PMIx is in use" \
        joins PMIx 3 start exchange start-mpi use-mpi progress exchange stop-mpi exchange report stop
    check "$1: MPI starts after a first use through PMIx" \
        joins MPI 3 start exchange stop start-mpi start report exchange stop use-mpi stop-mpi
}

# no_pmix_cases LABEL: for a launcher without PMIx.
no_pmix_cases() {
    check_fails "$1: a program without MPI is told what to do" \
        'error: rank . .* without PMIx.*MPI_Init.*srun --mpi=pmix' launch 2 "$probe" start
    check "$1: a job of one needs no PMIx" joins none 1 start report exchange stop
}

# suite_case LABEL [--mpi]: the whole library, not only its start.
suite_case() {
    relay "$1" launch 4 env TEST_SCALE=10 "$top_builddir/testing/api/suite" "${@:2}" \
        model groups collectives lifecycle
}
