# shellcheck shell=bash disable=SC2154
# Runs jobs of the program called victim, under a launcher that does nothing, and judges their end.
# Source it after tap.sh. The jobs mostly sleep, so several run at once.

export TEST_JOB_LIMIT=120
faults=$top_srcdir/testing/faults
queued=()
loss_settings=() # NAME=value, for the ranks

# queue_loss PLACE SCENE RANK REGEX: every other rank must fail, and each error must match.
queue_loss() {
    local records=$scratch/$1-$2-$3
    mkdir "$records"
    TEST_RECORDS=$records "$run_on" "$1" "${loss_settings[@]}" bash "$faults/conceal" \
        "$top_builddir/testing/faults/victim" "$2" "$3" >"$records/launcher" 2>&1 &
    queued+=("$! $*")
    ((${#queued[@]} < 8)) || judge_losses
}

# Prints what was wrong, if anything.
find_fault() {
    local records=$1 status=$2 scene=$3 victim=$4 regex=$5 record ended
    ((status != 124 && status != 137)) || echo 'the job hung'
    [[ -e $records/$victim ]] || echo "rank $victim did not end"
    for record in "$records"/[0-9]; do
        read -r ended _ <"$record"
        if [[ $record != */$victim || $scene == *cut ]]; then
            ((ended > 0 && ended < 128)) || echo "rank ${record##*/} ended with status $ended"
        fi
    done
    grep -q '^longarm: error' "$records"/*.log || echo 'there was no message'
    [[ $scene != cold-* && $scene != exchange* ]] || grep -q "lost rank $victim on " "$records"/*.log ||
        echo "no message names rank $victim"
    ! grep -h '^longarm: error' "$records"/*.log | grep -Evq -- "$regex" ||
        echo "a message does not match /$regex/"
}

judge_losses() {
    local entry job place scene victim regex records status name
    for entry in "${queued[@]}"; do
        read -r job place scene victim regex <<<"$entry"
        records=$scratch/$place-$scene-$victim name="$place: rank $victim is lost: $scene" status=0
        wait "$job" || status=$?
        if ((status == 77)); then
            skip "$name" "$(tail -n 1 "$records/launcher")"
        elif find_fault "$records" "$status" "$scene" "$victim" "$regex" 2>&1 | note | grep .; then
            { head -n 5 "$records/launcher"; cd "$records" && grep -H . [0-9] ./*.log; } | note
            fail "$name"
        else
            pass "$name"
        fi
    done
    queued=()
}
