# shellcheck shell=bash disable=SC2154
# Lets TAP programs that mostly sleep run at the same time. Source it after tap.sh.

overlapped=()

# overlap LABEL COMMAND...: as relay, but starts the command and returns.
overlap() {
    "${@:2}" >"$scratch/overlapped${#overlapped[@]}" 2>&1 </dev/null &
    overlapped+=("$! $1")
}

# Waits for those commands, and reports their results.
relay_overlapped() {
    local i status
    for i in "${!overlapped[@]}"; do
        status=0
        wait "${overlapped[i]%% *}" || status=$?
        relay "${overlapped[i]#* }" replay "$scratch/overlapped$i" "$status"
    done
    overlapped=()
}

replay() {
    cat "$1"
    return "$2"
}
