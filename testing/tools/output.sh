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
