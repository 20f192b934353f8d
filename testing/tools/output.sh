# shellcheck shell=bash
# For scripts that have sourced tap.sh.

# prints COUNT|some REGEX: that many lines of the last check's output match.
prints() {
    local found
    # shellcheck disable=SC2154  # tap.sh sets scratch
    found=$(grep -aEc -- "$2" "$scratch/output")
    if [[ $found == "$1" || ($1 == some && $found != 0) ]]; then
        pass "... has $1 of /$2/"
    else
        note <"$scratch/output"
        fail "... has $1 of /$2/, not $found"
    fi
}

# json_holds FILE NAME EXPRESSION: a Python expression holds for j, the file's JSON.
json_holds() {
    command -v python3 >/dev/null || { skip "$2" 'python3 is missing'; return; }
    check "$2" python3 -c "import json; j = json.load(open('$1', 'rb')); assert $3, j"
}
