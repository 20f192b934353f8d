/* The contract test: what net.h promises of every transport, and what this one's traits add. */
#ifndef TESTING_NET_CONTRACT_H
#define TESTING_NET_CONTRACT_H

#include "net/fixture.h"

/* Runs the cases that the traits call for, with label before each name. */
void contract_run(const struct fixture *chosen, const char *label);

#endif
