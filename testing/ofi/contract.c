/* The contract test on the provider that ARMCI_OFI_PROVIDER names. */
#include "net/contract.h"

#include "ofi/rig.h"

int main(void)
{
    contract_run(&ofi_fixture, "contract");
    return tap_done();
}
