/*
 * Round 0 publishes the ports. Round 1 tries those that are preferred, and later rounds try all.
 * Nothing answers a datagram: its receiver reports it. Patience is counted in rounds, of which each
 * waits for every node, so one that is slow or stopped is not taken for unreachable.
 */
#include "net/verbs/trial/trial.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/system.h"
#include "net/verbs/handshake/ud.h"
#include "net/verbs/trial/reach.h"
#include "node/topology.h"

#define FIRST_WAIT (50 * LARM_MILLISECOND)
#define LONGEST_WAIT (400 * LARM_MILLISECOND)
#define PAUSE (200 * LARM_MICROSECOND)
#define FEWEST_ROUNDS 5
/* Ports are given up after this fraction of ARMCI_TIMEOUT, if the job can do without them. */
#define TRIALS_PER_TIMEOUT 8
#define TEXT_BYTES 384

#define REMEDY "check its cable, its address and the switches' VLAN and MTU"

struct open_port {
    struct larm_verbs_device *device;
    struct ibv_cq *completions;
    struct larm_verbs_ud ud;
    size_t index;                  /* in the survey */
    larm_verbs_port_set *heard_of; /* in our report */
};

/* Begins a datagram, which is as long as both ports allow, to try the switches' MTU too. */
struct greeting {
    uint8_t side; /* of the sender, as the receiver sees it */
    uint8_t port;
};

struct larm_net_trial {
    const struct larm_topology *topology;
    bool is_last_resort;
    int round;
    uint64_t wait;   /* of this round */
    uint64_t waited; /* the sum of those so far, whether or not we needed them */
    struct larm_verbs_survey survey;
    struct open_port ports[LARM_VERBS_TRIED_PORTS];
    struct larm_verbs_report own;
    struct larm_verbs_report beside[LARM_VERBS_SIDES];
    char problem[TEXT_BYTES]; /* why the last port that could not be opened could not */
};

/* ---- Ports ---- */

static void close_port(struct open_port *port)
{
    larm_verbs_ud_close(&port->ud);
    if (port->completions)
        larm_verbs_check(port->device, "ibv_destroy_cq", ibv_destroy_cq(port->completions));
    larm_verbs_close_device((struct larm_net_device *)port->device);
    *port = (struct open_port){0};
}

static bool equip(struct open_port *port, char *why, size_t capacity)
{
    struct larm_verbs_device *const device = port->device;
    /* Room for two rounds from neighbours that have the most ports. */
    const uint32_t depth = (uint32_t)larm_min((uint64_t)LARM_VERBS_TRIED_PORTS * 4,
                                              (uint64_t)device->share.limits.max_qp_wr);
    const struct larm_verbs_plan plan = {.datagram_sends = 4,
                                         .datagram_receives = depth,
                                         .max_routes =
                                             LARM_VERBS_SIDES * LARM_VERBS_TRIED_PORTS + 1};

    port->completions =
        ibv_create_cq(device->context, (int)(plan.datagram_sends + depth), NULL, NULL, 0);
    if (!port->completions)
        return larm_verbs_explain(device, "ibv_create_cq", errno, why, capacity);
    /* A missing route is a finding here. */
    port->ud.has_warned = true;
    return larm_verbs_ud_open(&port->ud, device, device->domains[LARM_NET_ORIGIN],
                              port->completions, &plan, why, capacity);
}

static void add_port(struct larm_net_trial *trial, const struct larm_net_job *job, size_t index)
{
    struct open_port *const port = &trial->ports[trial->own.count];
    struct larm_verbs_tried_port *const entry = &trial->own.ports[trial->own.count];
    struct larm_net_address address;

    port->device = larm_verbs_open_port(job, &trial->survey, index, trial->problem, TEXT_BYTES);
    if (!port->device || !equip(port, trial->problem, TEXT_BYTES)) {
        larm_log(LARM_LOG_INFO, "verbs leaves out a port: %s", trial->problem);
        if (port->device)
            close_port(port);
        return;
    }

    const struct larm_verbs_contact contact = larm_verbs_ud_contact(&port->ud);

    larm_verbs_encode_address(&contact, 0, &address);
    address.contact.max_datagram = larm_verbs_ud_max_data(&port->ud);
    entry->contact = address.contact;
    entry->tier = port->device->choice.tier;
    port->index = index;
    port->heard_of = entry->heard;
    trial->own.count++;
}

static struct larm_net_trial *begin(const struct larm_net_job *job, const struct larm_topology *t,
                                    bool is_last_resort)
{
    struct larm_net_trial *const trial = larm_calloc(1, sizeof *trial);
    struct larm_net_job apart = *job;

    /* A late greeting must mean nothing to an endpoint that has got the same queue pair's number.
     */
    apart.key.words[0] ^= 1;
    trial->topology = t;
    trial->is_last_resort = is_last_resort;
    trial->own.timeout = larm_settings.timeout;
    trial->own.relaxes_writes = larm_settings.verbs_relaxed_ordering == LARM_RELAX_ALL;
    trial->survey = larm_verbs_survey(0);
    larm_verbs_usable_devices(&trial->survey, trial->problem, TEXT_BYTES);
    for (uint8_t tier = 0; tier < LARM_VERBS_TRIED_PORTS; tier++)
        for (size_t i = 0; i < trial->survey.count; i++)
            if (trial->survey.choices[i].tier == tier && trial->own.count < LARM_VERBS_TRIED_PORTS)
                add_port(trial, &apart, i);
    return trial;
}

static void end(struct larm_net_trial *trial)
{
    for (uint32_t i = 0; i < trial->own.count; i++)
        close_port(&trial->ports[i]);
    larm_verbs_survey_free(&trial->survey);
    free(trial);
}

/* ---- Datagrams ---- */

static void take_greeting(void *owner, const void *datagram, size_t bytes)
{
    const struct open_port *const port = owner;
    const struct greeting *const greeting = datagram;

    if (bytes >= sizeof *greeting && greeting->side < LARM_VERBS_SIDES &&
        greeting->port < LARM_VERBS_TRIED_PORTS)
        port->heard_of[greeting->side] |= (larm_verbs_port_set)(1U << greeting->port);
}

/* Takes what has completed, or else pauses. */
static void listen_once(struct larm_net_trial *trial)
{
    static const struct larm_net_events events = {.datagram = take_greeting};
    bool has_worked = false;

    for (uint32_t i = 0; i < trial->own.count; i++) {
        struct open_port *const port = &trial->ports[i];
        struct larm_verbs_datagram unused;
        struct ibv_wc completion;
        const int count = ibv_poll_cq(port->completions, 1, &completion);

        if (count < 0)
            larm_verbs_check(port->device, "ibv_poll_cq", EIO);
        if (count > 0)
            larm_verbs_ud_complete(&port->ud, &completion, &events, port, &unused);
        has_worked |= count > 0;
    }
    if (!has_worked)
        larm_sleep(PAUSE);
}

static void greet(struct larm_net_trial *trial, uint32_t own, enum larm_verbs_side side,
                  const struct larm_net_contact *to)
{
    static const char filling[LARM_VERBS_DATAGRAM_SLOT];
    struct open_port *const port = &trial->ports[own];
    const struct larm_verbs_contact contact = larm_verbs_decode_contact(to);
    struct greeting greeting = {side == LARM_VERBS_NEXT ? LARM_VERBS_PREVIOUS : LARM_VERBS_NEXT,
                                (uint8_t)own};
    const size_t bytes = larm_min(to->max_datagram, larm_verbs_ud_max_data(&port->ud));
    const struct iovec pieces[] = {{&greeting, sizeof greeting},
                                   {(void *)filling, bytes - sizeof greeting}};
    const uint64_t deadline = larm_now() + FIRST_WAIT;
    char unused[TEXT_BYTES];

    if (!larm_verbs_can_reach(&port->device->choice.location, &contact.location, unused,
                              sizeof unused))
        return;
    while (!larm_verbs_ud_send_data(&port->ud, &contact, pieces, LARM_COUNT_OF(pieces)) &&
           larm_now() < deadline)
        listen_once(trial);
}

static larm_verbs_port_set in_play(const struct larm_net_trial *trial,
                                   const struct larm_verbs_report *report)
{
    return trial->round == 1 ? larm_verbs_preferred(report) : UINT16_MAX;
}

static void greet_side(struct larm_net_trial *trial, enum larm_verbs_side side)
{
    const struct larm_verbs_report *const other = &trial->beside[side];

    for (uint32_t own = 0; own < trial->own.count; own++)
        for (uint32_t port = 0; port < other->count; port++)
            if (in_play(trial, &trial->own) >> own & in_play(trial, other) >> port & 1)
                greet(trial, own, side, &other->ports[port].contact);
}

static bool has_heard_preferred(const struct larm_net_trial *trial)
{
    for (uint32_t own = 0; own < trial->own.count; own++)
        for (size_t side = 0; side < LARM_VERBS_SIDES; side++)
            if ((larm_verbs_preferred(&trial->own) >> own & 1) &&
                (larm_verbs_preferred(&trial->beside[side]) & ~trial->own.ports[own].heard[side]))
                return false;
    return true;
}

static void report(struct larm_net_trial *trial, void *result)
{
    greet_side(trial, LARM_VERBS_NEXT);
    greet_side(trial, LARM_VERBS_PREVIOUS);
    /* A node that is content may have to change its ports for another's sake. */
    for (const uint64_t deadline = larm_now() + trial->wait;
         larm_now() < deadline && (trial->round > 1 || !has_heard_preferred(trial));)
        listen_once(trial);
    memcpy(result, &trial->own, sizeof trial->own);
}

/* ---- Findings ---- */

/* As ARMCI_VERBS_DEVICE takes them. */
static void name_ports(const struct larm_net_trial *trial, unsigned ports, char text[TEXT_BYTES])
{
    size_t length = 0;

    for (uint32_t i = 0; i < trial->own.count && length < TEXT_BYTES; i++) {
        const struct larm_verbs_port *const port = &trial->survey.ports[trial->ports[i].index];

        if (ports >> i & 1)
            length += (size_t)snprintf(text + length, TEXT_BYTES - length, "%s%s:%d",
                                       length ? "," : "", port->device, port->number);
    }
}

static const char *host_beside(const struct larm_net_trial *trial, enum larm_verbs_side side)
{
    const struct larm_topology *const t = trial->topology;

    return t->node_entries[larm_verbs_beside(t->node, t->nodes, side)].host;
}

static void explain_failure(const struct larm_net_trial *trial, char *why, size_t capacity)
{
    const struct larm_verbs_location next =
        larm_verbs_decode_contact(&trial->beside[LARM_VERBS_NEXT].ports[0].contact).location;
    char remedy[TEXT_BYTES] = REMEDY ", or set ARMCI_TRANSPORT=tcp";
    char tried[TEXT_BYTES];

    larm_verbs_can_reach(&trial->ports[0].device->choice.location, &next, remedy, sizeof remedy);
    name_ports(trial, UINT16_MAX, tried);
    snprintf(why, capacity, "no port reaches all nodes (tried %s against %s); %s", tried,
             host_beside(trial, LARM_VERBS_NEXT), remedy);
}

static void explain_choice(const struct larm_net_trial *trial, larm_verbs_port_set chosen,
                           char *why, size_t capacity)
{
    char left_out[TEXT_BYTES];
    char taken[TEXT_BYTES];

    name_ports(trial, larm_verbs_preferred(&trial->own) & ~(unsigned)chosen, left_out);
    name_ports(trial, chosen, taken);
    snprintf(why, capacity,
             "verbs leaves out %s, which does not reach all ports of the other nodes; " REMEDY
             ", or set ARMCI_VERBS_DEVICE=%s to start sooner",
             left_out, taken);
}

static struct larm_net_finding pass(const struct larm_net_trial *trial,
                                    const struct larm_verbs_report *reports,
                                    const larm_verbs_port_set *chosen, char *why, size_t capacity)
{
    const struct larm_topology *const t = trial->topology;
    struct larm_net_finding finding = {
        .state = LARM_NET_PASSED, .complainant = -1, .terms.relaxes_writes = true};

    for (size_t i = 0; i < larm_min(trial->survey.count, LARM_VERBS_NUMBERED_PORTS); i++)
        if (trial->survey.choices[i].tier != LARM_VERBS_NO_TIER)
            finding.terms.avoided_ports |= UINT64_C(1) << i;
    for (uint32_t i = 0; i < trial->own.count; i++)
        if (chosen[t->node] >> i & 1 && trial->ports[i].index < LARM_VERBS_NUMBERED_PORTS)
            finding.terms.avoided_ports &= ~(UINT64_C(1) << trial->ports[i].index);
    for (int node = t->nodes - 1; node >= 0; node--) {
        finding.terms.relaxes_writes &= reports[node].relaxes_writes;
        if (chosen[node] != larm_verbs_preferred(&reports[node]))
            finding.complainant = node;
    }
    if (finding.complainant == t->node)
        explain_choice(trial, chosen[t->node], why, capacity);
    return finding;
}

static struct larm_net_finding decide(const struct larm_net_trial *trial,
                                      const struct larm_verbs_report *reports,
                                      larm_verbs_port_set *chosen, char *why, size_t capacity)
{
    const struct larm_topology *const t = trial->topology;
    const struct larm_net_finding undecided = {.state = LARM_NET_UNDECIDED};
    uint64_t timeout = 0;

    for (int node = 0; node < t->nodes; node++) {
        if (reports[node].count == 0) {
            snprintf(why, capacity, "%s", trial->problem);
            return (struct larm_net_finding){.state = LARM_NET_FAILED, .complainant = node};
        }
        chosen[node] = larm_verbs_preferred(&reports[node]);
        timeout = larm_max(timeout, reports[node].timeout);
    }
    if (larm_verbs_is_proved(reports, t->nodes, chosen))
        return pass(trial, reports, chosen, why, capacity);
    if (trial->round < FEWEST_ROUNDS || trial->waited < timeout / TRIALS_PER_TIMEOUT)
        return undecided;
    if (larm_verbs_choose_proved(reports, t->nodes, chosen))
        return pass(trial, reports, chosen, why, capacity);
    if (trial->is_last_resort && trial->waited < timeout)
        return undecided;
    explain_failure(trial, why, capacity);
    return (struct larm_net_finding){.state = LARM_NET_FAILED,
                                     .complainant = larm_verbs_blame(reports, t->nodes)};
}

static struct larm_net_finding judge(struct larm_net_trial *trial, const void *all, char *why,
                                     size_t capacity)
{
    const struct larm_topology *const t = trial->topology;
    const struct larm_verbs_report *const reports = all;
    larm_verbs_port_set *const chosen = larm_calloc((size_t)t->nodes, sizeof *chosen);

    for (enum larm_verbs_side side = 0; side < LARM_VERBS_SIDES; side++)
        trial->beside[side] = reports[larm_verbs_beside(t->node, t->nodes, side)];
    trial->waited += trial->wait;

    const struct larm_net_finding finding = decide(trial, reports, chosen, why, capacity);

    trial->round++;
    trial->wait = larm_min(larm_max(2 * trial->wait, FIRST_WAIT), LONGEST_WAIT);
    free(chosen);
    return finding;
}

const struct larm_net_trial_ops larm_verbs_trial_ops = {sizeof(struct larm_verbs_report), begin,
                                                        report, judge, end};
