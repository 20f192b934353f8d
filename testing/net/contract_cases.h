/* What the files of the contract test share. */
#ifndef TESTING_NET_CONTRACT_CASES_H
#define TESTING_NET_CONTRACT_CASES_H

#include "net/rig.h"

/* Each case starts with these open and linked. The origin's rank is 1. */
extern struct side *server;
extern struct side *origin;
extern struct end *const near;
extern struct end *const far;

void contract_case(const char *name, void (*body)(void));
#define CONTRACT_CASE(body) contract_case(#body, body)

void run_rdma_cases(const struct fixture *subject, const struct larm_net_traits *traits);

#endif
