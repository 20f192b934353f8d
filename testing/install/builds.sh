# shellcheck shell=bash
# Building Longarm afresh, for scripts that need a configuration of their own. Source tap.sh first.
# shellcheck disable=SC2154  # set by tap.sh

# build_in DIRECTORY SOURCE [configure options]: configures, and makes the array targets.
build_in() {
    mkdir -p "$1" && { [[ -x $2/configure ]] || autoreconf -fi "$2"; } &&
        env -C "$1" "$2/configure" -q --enable-werror --disable-dependency-tracking "${@:3}" &&
        make -s -C "$1" -j "$(nproc)" "${targets[@]}"
}

# must NAME COMMAND...: a check without which the script cannot go on.
must() {
    local failures=$tap_failures
    check "$@"
    ((tap_failures == failures)) || tap_done
}

# needs PROGRAM... -- REMEDY: fails the script, which was asked for by name, if one is missing.
needs() {
    local program
    for program; do
        [[ $program != -- ]] || return 0
        PATH=$PATH:/usr/sbin:/sbin command -v "$program" >/dev/null ||
            { fail "$program is missing: ${*: -1}"; tap_done; }
    done
}
