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

# on PROVIDER COMMAND...: cxi, efa and opx are imitated, and may have the options of strict.h.
on() {
    local name=$1
    local -x ARMCI_OFI_PROVIDER=${1%%,*}
    if [[ $1 =~ ^(cxi|efa|opx) ]]; then
        local -x TEST_OFI=$1 FI_PROVIDER_PATH=$ofi/.libs SLINGSHOT_VNIS=1
    fi
    "${@:2}"
}

# in_lab COMMAND...: a provider that is imitated uses the lab's network.
in_lab() {
    [[ -z ${TEST_OFI-} ]] || local -x TEST_OFI=$TEST_OFI,eth0
    "$@"
}

# program NAME: one of this folder's.
program() { relay "$name" "$ofi/$1"; }

# api PERCENT LAYOUT [NAME=value...] [-- arguments...]
api() { in_lab suite "$name on $2" "$1" "ofi:$2" "${@:3}"; }

# whole_api PERCENT [arguments...]
whole_api() { api "$1" AABB ARMCI_STATS=1 -- '*' identity.statistics_name_the_path "${@:2}"; }

# Where the server's processor does even RDMA, the routes of an adapter have to be asked for.
costs() {
    local routes=(ARMCI_RDMA_MAX_SHORT_ROWS=16)
    local cases=(costs.operations_cost_what_they_should)
    [[ $name != cxi* ]] || routes=() cases+=(costs.long_accumulates_are_pulled)
    if [[ $name == udp* ]]; then
        skip "$name: costs" 'its transfers are cut at 32 KiB'
    elif have_verbs; then
        in_lab relay "$name" "$run_on" ofi:AABB ARMCI_SERVERS_PER_NODE=1 "${routes[@]}" \
            "$top_builddir/testing/verbs/costs" "${cases[@]}"
    else
        skip "$name: costs" 'built without verbs'
    fi
}

# beside_mpi CASES...: MPI has loaded libfabric first, and sends its own messages through it.
beside_mpi() {
    if [[ $(configured MPI_FLAVOR) == openmpi ]] && ompi_info | grep -q 'mtl: ofi'; then
        in_lab suite "$name beside MPI" 10 ofi:AABB OMPI_MCA_pml=cm OMPI_MCA_mtl=ofi \
            'OMPI_MCA_mtl_ofi_provider_include=tcp;ofi_rxm' -- --mpi "$@"
    else
        skip "$name beside MPI" 'needs an Open MPI that has libfabric'
    fi
}

global_arrays() {
    local ga=$top_builddir/testing/ga
    if [[ -x $ga/arrays ]]; then
        in_lab relay "$name" "$run_on" ofi:AABB ARMCI_STATS=1 "$ga/arrays"
        [[ ! -x $ga/fock ]] || in_lab relay "$name: Fortran" "$run_on" ofi:AABB "$ga/fock"
    else
        skip "$name: Global Arrays" 'configure did not find it'
    fi
}
