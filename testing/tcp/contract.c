/* The contract test on TCP, over loopback. */
#include "net/contract.h"

#include "tcp/rig.h"

int main(void)
{
    contract_run(&tcp_fixture, "tcp");
    return tap_done();
}
