/* Finds the host's ports and judges them by larm_settings. */
#ifndef LARM_NET_VERBS_PORT_SURVEY_H
#define LARM_NET_VERBS_PORT_SURVEY_H

#include "net/verbs/port/address.h"

struct larm_verbs_survey {
    size_t count;
    struct larm_verbs_port *ports; /* in order of device name, then number */
    struct larm_verbs_choice *choices;
};

/* A set of ports has a bit for each of the survey's first so many. */
#define LARM_VERBS_NUMBERED_PORTS 64

/* Leaves no device open. */
struct larm_verbs_survey larm_verbs_survey(uint64_t avoided);
void larm_verbs_survey_free(struct larm_verbs_survey *survey);

/* How many devices have a usable port. If none, why says why. */
int larm_verbs_usable_devices(const struct larm_verbs_survey *survey, char *why, size_t capacity);

/* NULL, with errno, if it cannot. */
struct ibv_context *larm_verbs_open_by_name(const char *name);

#endif
