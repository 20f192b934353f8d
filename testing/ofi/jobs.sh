# shellcheck shell=bash
# What the libfabric transport's scripts share. Each job runs in net-lab, and each program that
# has no launcher stays on loopback.
# shellcheck source=testing/api/jobs.sh
. "$(dirname "${BASH_SOURCE[0]}")/../api/jobs.sh"

ofi=$top_builddir/testing/ofi

if [[ ! -x $ofi/contract ]]; then
    skip libfabric 'built without its headers'
    tap_done
fi

# on PROVIDER COMMAND...
on() { ARMCI_OFI_PROVIDER=$1 "${@:2}"; }

contract() { relay "$ARMCI_OFI_PROVIDER" "$ofi/contract"; }

# api PERCENT LAYOUT [NAME=value...] [-- arguments...]
api() { suite "$ARMCI_OFI_PROVIDER on $2" "$1" "ofi:$2" "${@:3}"; }
