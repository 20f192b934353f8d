/* The verbs transport in the common rig, on this host's device and under the strict layer. */
#ifndef TESTING_VERBS_RIG_H
#define TESTING_VERBS_RIG_H

#include "base/counters.h"
#include "net/rig.h"
#include "net/verbs/link/link.h"
#include "strict.h"

#define COUNTER(name) larm_counter_value(LARM_COUNTER_##name)

/* Starts a case, with default settings and the given TEST_VERBS. Servers answer every message. */
void rig_start(const char *profile);
void rig_set_profile(const char *profile);

struct larm_verbs_endpoint *rig_inside(const struct side *side);
/* rig_connect, and waits until the server's end can send too. */
struct end *rig_establish(struct side *origin, const struct side *server);

/* Runs body in a child with standard error captured. Returns its exit status, or -1. */
int rig_run_apart(void (*body)(void), char *errors, size_t capacity);

/* rig_end checks that a case under it has left nothing behind. */
extern const struct fixture verbs_fixture;

void run_traffic_cases(void);
void run_connection_cases(void);
void run_fault_cases(void);
void run_resource_cases(void);

#endif
