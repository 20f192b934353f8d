/* Transports that the simulated fabric can pretend to be. */
#ifndef TESTING_SIM_DECLARATIONS_H
#define TESTING_SIM_DECLARATIONS_H

#include "sim/fabric.h"

enum sim_declaration {
    SIM_ALL_ORDERED,
    SIM_IN_ORDER_RC,
    SIM_ADAPTIVE_ROUTING,
    SIM_SENT_ONLY,
    SIM_ORDERED_MESSAGES_ALONE,
    SIM_UNORDERED_MESSAGES_ALONE,
    SIM_NOTHING_ORDERED_DELIVERED,
    SIM_NOTHING_ORDERED_RECEIVED,
    SIM_NOTHING_ORDERED_SENT,
    SIM_ANY_TRAITS, /* each drawn at random */
    SIM_DATAGRAMS,
    SIM_DECLARATIONS
};

const char *sim_declaration_name(enum sim_declaration declaration);

/* Those traits, with the cost model of doc/simulation.md, on a fabric that takes no liberties. */
struct sim_fabric sim_steady_fabric(enum sim_declaration declaration);
extern const struct sim_thread_costs sim_steady_threads;

/* The same traits with random costs and liberties, and thresholds that short transfers reach. */
struct sim_fabric sim_wayward_fabric(enum sim_declaration declaration);

#endif
