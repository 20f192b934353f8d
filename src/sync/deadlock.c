/*
 * Circles of waits are found by Chang and Roberts' election, run against the direction of waiting:
 * each waiter sends a probe to those that wait for it, and passes on the probes of ranks with a
 * higher priority. Priorities are hashes, so a chain of n ranks carries about log n probes a link.
 */
#include "sync/deadlock.h"

#include <stdlib.h>

#include "base/log.h"
#include "base/system.h"

/* From now on the wait is probed, in rounds that grow with it. */
#define FIRST_ROUND LARM_SECOND
#define ROUND_DIVISOR 4

struct waiter {
    struct larm_envelope envelope; /* of its WAITING */
    uint32_t number;
    uint32_t size;
    uint32_t cleared_for;
    bool knows_we_leave;
};

void larm_detector_init(struct larm_detector *detector, struct larm_packet_port *port,
                        int64_t (*count_in_flight)(const struct larm_detector *detector))
{
    *detector = (struct larm_detector){
        .port = port, .count_in_flight = count_in_flight, .census.port = port};
    larm_list_init(&detector->suspects);
}

/* Goes through the waiters, from *index = 0. NULL after the last. */
static struct waiter *next_waiter(const struct larm_detector *detector, size_t *index)
{
    while (*index < detector->waiters.capacity) {
        const struct larm_map_entry *entry = &detector->waiters.entries[(*index)++];

        if (entry->key != 0)
            return entry->pointer;
    }
    return NULL;
}

void larm_detector_destroy(struct larm_detector *detector)
{
    struct waiter *waiter;

    for (size_t i = 0; (waiter = next_waiter(detector, &i));)
        free(waiter);
    larm_map_clear(&detector->waiters);
}

static const struct larm_topology *topology_of(const struct larm_detector *detector)
{
    return detector->port->access->node->topology;
}

/* Names a wait throughout the job. Never 0. */
static uint64_t wait_id(int rank, uint32_t number)
{
    return ((uint64_t)rank + 1) << 32 | number;
}

static uint64_t own_id(const struct larm_detector *detector, const struct larm_suspect *suspect)
{
    return wait_id(topology_of(detector)->rank, suspect->number);
}

static uint64_t priority_of(uint64_t id)
{
    return larm_mix(0, id >> 32);
}

static uint32_t fold(size_t bytes)
{
    return (uint32_t)(bytes ^ (uint64_t)bytes >> 32);
}

static bool is_finalize(uint16_t purpose)
{
    return larm_purpose_kind(purpose) == LARM_FOR_FINALIZE;
}

/* ---- Packets that come ---- */

static void add_waiter(struct larm_detector *detector, const struct larm_envelope *envelope,
                       uint64_t word)
{
    struct larm_map_entry *entry =
        larm_map_insert(&detector->waiters, wait_id(envelope->source, (uint32_t)word));

    if (!entry->pointer)
        entry->pointer = larm_malloc(sizeof(struct waiter));
    *(struct waiter *)entry->pointer = (struct waiter){
        .envelope = *envelope, .number = (uint32_t)word, .size = (uint32_t)(word >> 32)};
}

static void remove_waiter(struct larm_detector *detector, int rank, uint32_t number)
{
    struct larm_map_entry *entry = larm_map_find(&detector->waiters, wait_id(rank, number));

    if (entry) {
        free(entry->pointer);
        larm_map_remove(&detector->waiters, entry);
    }
}

static void note_probe(const struct larm_detector *detector, struct larm_suspect *suspect,
                       uint64_t probe)
{
    const uint64_t own = own_id(detector, suspect);

    if (probe == own)
        suspect->is_in_circle = true;
    else if (priority_of(probe) > priority_of(suspect->probe ? suspect->probe : own))
        suspect->probe = probe;
}

/* An answer is about the wait whose number is in its tag, which may have ended since. */
static void note_answer(const struct larm_detector *detector, struct larm_suspect *suspect,
                        const struct larm_envelope *envelope, uint64_t word)
{
    if (suspect->number != (uint32_t)envelope->tag || suspect->peer != envelope->source)
        return;
    suspect->peer_purpose = envelope->purpose;
    suspect->peer_context = envelope->context;
    if (envelope->kind == LARM_PACKET_LEAVING)
        suspect->peer_is_leaving = true;
    else if (envelope->kind == LARM_PACKET_CLEARED)
        suspect->cleared_for = (uint32_t)word;
    else
        note_probe(detector, suspect, word);
}

bool larm_detector_open(struct larm_detector *detector, const struct larm_envelope *envelope,
                        uint64_t word)
{
    const bool is_answer = envelope->kind == LARM_PACKET_LEAVING ||
                           envelope->kind == LARM_PACKET_PROBE ||
                           envelope->kind == LARM_PACKET_CLEARED;

    LARM_LIST_FOREACH(item, &detector->suspects) {
        struct larm_suspect *suspect = LARM_CONTAINER_OF(item, struct larm_suspect, entry);

        suspect->has_news = true;
        if (is_answer)
            note_answer(detector, suspect, envelope, word);
    }
    if (envelope->kind == LARM_PACKET_WAITING)
        add_waiter(detector, envelope, word);
    else if (envelope->kind == LARM_PACKET_WAIT_ENDED)
        remove_waiter(detector, envelope->source, (uint32_t)word);
    else if (!is_answer)
        return larm_census_open(&detector->census, envelope, word);
    return true;
}

/* ---- Telling the peer ---- */

static void tell_peer(struct larm_detector *detector, const struct larm_suspect *suspect,
                      enum larm_packet_kind kind)
{
    const struct larm_label *label = suspect->label;

    if (suspect->peer >= 0 && suspect->peer != topology_of(detector)->rank)
        larm_packet_send_control(
            detector->port, suspect->peer,
            (struct larm_envelope){.context = label->context,
                                   .tag = label->tag,
                                   .kind = (uint8_t)kind,
                                   .message_class = (uint8_t)label->message_class,
                                   .purpose = label->purpose},
            (uint64_t)fold(label->whole_bytes) << 32 | suspect->number);
}

void larm_detector_add(struct larm_detector *detector, struct larm_suspect *suspect,
                       const struct larm_label *label)
{
    *suspect = (struct larm_suspect){.label = label,
                                     .number = ++detector->last_number,
                                     .peer = LARM_UNKNOWN_PEER,
                                     .next_round = FIRST_ROUND};
    larm_list_append(&detector->suspects, &suspect->entry);
}

void larm_detector_remove(struct larm_detector *detector, struct larm_suspect *suspect)
{
    /* After Finalize's waits the links close. */
    if (!is_finalize(suspect->label->purpose))
        tell_peer(detector, suspect, LARM_PACKET_WAIT_ENDED);
    larm_list_remove(&suspect->entry);
}

/* It counts as another wait, of which nothing is known yet. */
static void change_peer(struct larm_detector *detector, struct larm_suspect *suspect, int peer)
{
    larm_detector_remove(detector, suspect);
    larm_detector_add(detector, suspect, suspect->label);
    suspect->peer = peer;
    tell_peer(detector, suspect, LARM_PACKET_WAITING);
}

/* ---- Answering the waiters ---- */

/* Two ranks at the same point of a group's sequence must be in the same call. */
static void compare_calls(const struct larm_detector *detector, const struct larm_label *label)
{
    const struct waiter *waiter;

    for (size_t i = 0; (waiter = next_waiter(detector, &i));) {
        const struct larm_envelope *theirs = &waiter->envelope;

        if (theirs->message_class != LARM_CLASS_COLLECTIVE || theirs->context != label->context ||
            theirs->tag != label->tag)
            continue;
        if (larm_purpose_of_call(theirs->purpose) != larm_purpose_of_call(label->purpose))
            larm_report_mismatch(topology_of(detector), label->call, label->purpose, theirs->source,
                                 theirs->purpose);
        if (waiter->size != fold(label->whole_bytes))
            larm_report_other_size(topology_of(detector), label->call, label->purpose,
                                   theirs->source);
    }
}

/* A mutex that we have released may still be on its way to the waiter, by another path. */
static bool depends_on_us(const struct larm_detector *detector, const struct waiter *waiter)
{
    return waiter->envelope.purpose != LARM_FOR_LOCK ||
           (detector->witness &&
            detector->witness->holds_mutex(waiter->envelope.tag, waiter->envelope.context));
}

static void answer(struct larm_detector *detector, const struct larm_label *label,
                   const struct waiter *waiter, enum larm_packet_kind kind, uint64_t word)
{
    larm_packet_send_control(detector->port, waiter->envelope.source,
                             (struct larm_envelope){.context = label->context,
                                                    .tag = (int32_t)waiter->number,
                                                    .kind = (uint8_t)kind,
                                                    .purpose = label->purpose},
                             word);
}

static void announce_leaving(struct larm_detector *detector, const struct larm_label *label)
{
    struct waiter *waiter;

    for (size_t i = 0; (waiter = next_waiter(detector, &i));) {
        if (!waiter->knows_we_leave && !is_finalize(waiter->envelope.purpose) &&
            depends_on_us(detector, waiter))
            answer(detector, label, waiter, LARM_PACKET_LEAVING, 0);
        waiter->knows_we_leave = true;
    }
}

static void send_probe(struct larm_detector *detector, const struct larm_label *label,
                       uint64_t probe)
{
    const struct waiter *waiter;

    for (size_t i = 0; (waiter = next_waiter(detector, &i));)
        if (!is_finalize(waiter->envelope.purpose) && depends_on_us(detector, waiter))
            answer(detector, label, waiter, LARM_PACKET_PROBE, probe);
}

static void clear_waiters(struct larm_detector *detector, const struct larm_label *label)
{
    const uint32_t census = detector->census.number;
    struct waiter *waiter;

    for (size_t i = 0; census != 0 && (waiter = next_waiter(detector, &i));) {
        if (waiter->cleared_for != census && !is_finalize(waiter->envelope.purpose) &&
            depends_on_us(detector, waiter)) {
            answer(detector, label, waiter, LARM_PACKET_CLEARED, census);
            waiter->cleared_for = census;
        }
    }
}

/* ---- Verdicts ---- */

static _Noreturn void report_leaver(const struct larm_detector *detector,
                                    const struct larm_suspect *suspect)
{
    const struct larm_label *label = suspect->label;

    if (label->message_class == LARM_CLASS_COLLECTIVE)
        larm_report_mismatch(topology_of(detector), label->call, label->purpose, suspect->peer,
                             LARM_FOR_FINALIZE);
    larm_fatal(label->call,
               "mismatched calls: this rank waits for %s on rank %d on %s, which is in "
               "ARMCI_Finalize; a rank must first do all that the others wait for",
               larm_purpose_name(label->purpose), suspect->peer,
               larm_host_of(topology_of(detector), suspect->peer));
}

static _Noreturn void report_circle(const struct larm_detector *detector,
                                    const struct larm_suspect *suspect)
{
    const struct larm_label *label = suspect->label;
    const bool groups_differ = label->message_class == LARM_CLASS_COLLECTIVE &&
                               larm_purpose_is_collective(suspect->peer_purpose) &&
                               suspect->peer_context != label->context;

    larm_fatal(label->call,
               "mismatched calls: this rank waits for %s on rank %d on %s, which waits for %s%s, "
               "and these waits form a circle; ranks must make calls that involve each other in "
               "the same order, and on the same groups",
               larm_purpose_name(label->purpose), suspect->peer,
               larm_host_of(topology_of(detector), suspect->peer),
               larm_purpose_name(suspect->peer_purpose), groups_differ ? " in another group" : "");
}

static void judge(const struct larm_detector *detector, const struct larm_suspect *suspect)
{
    const struct larm_label *label = suspect->label;

    if (suspect->peer_is_leaving)
        report_leaver(detector, suspect);
    if (suspect->is_in_circle)
        report_circle(detector, suspect);
    if (suspect->is_alone && suspect->peer == topology_of(detector)->rank)
        larm_fatal(label->call,
                   "mismatched calls: this rank waits for %s that only it could give, and has no "
                   "other thread; make the call that gives it first",
                   larm_purpose_name(label->purpose));
    if (detector->census.is_hopeless)
        larm_fatal(label->call,
                   "mismatched calls: this rank waits for %s from any rank, but none is on its "
                   "way, and every other rank is in ARMCI_Finalize or waits too; receive no more "
                   "than is sent",
                   larm_purpose_name(label->purpose));
}

/* ---- Looking ---- */

static void begin_round(struct larm_detector *detector, struct larm_suspect *suspect,
                        uint64_t waited)
{
    const bool was_alone = suspect->is_alone;

    suspect->next_round = waited + waited / ROUND_DIVISOR;
    /* Once alone, the thread stays so for as long as it waits. */
    suspect->is_alone = was_alone || (detector->witness && detector->witness->is_only_thread());
    if (!suspect->is_alone)
        return;
    if (suspect->peer >= 0)
        send_probe(detector, suspect->label, own_id(detector, suspect));
    else if (suspect->peer == LARM_ANY_SOURCE && !was_alone)
        detector->census.is_wanted = true;
}

static void take_part_in_census(struct larm_detector *detector, const struct larm_suspect *suspect)
{
    const bool is_listener = suspect->peer == LARM_ANY_SOURCE;
    const struct larm_census_entry entry = {suspect->number, is_listener, suspect->cleared_for,
                                            !is_listener && !is_finalize(suspect->label->purpose)};

    if (larm_census_advance(&detector->census, entry,
                            detector->port->access->node->waiting->clock->now()))
        larm_census_answer(&detector->census, entry, detector->count_in_flight(detector));
}

bool larm_detector_look(struct larm_detector *detector, struct larm_suspect *suspect, int peer,
                        uint64_t waited)
{
    const struct larm_label *label = suspect->label;

    if (peer != suspect->peer)
        change_peer(detector, suspect, peer);
    if (label->message_class == LARM_CLASS_COLLECTIVE)
        compare_calls(detector, label);
    /* What came before the news may have ended the wait. */
    if (suspect->has_news) {
        suspect->has_news = false;
        return true;
    }
    judge(detector, suspect);
    /* An answer must not overtake a CTS or a credit that has yet to find room. */
    if (!larm_list_empty(&detector->port->unsent))
        return false;
    if (is_finalize(label->purpose)) {
        announce_leaving(detector, label);
        take_part_in_census(detector, suspect);
        return false;
    }
    if (waited >= suspect->next_round)
        begin_round(detector, suspect, waited);
    if (suspect->is_alone) {
        if (suspect->probe != 0)
            send_probe(detector, label, suspect->probe);
        suspect->probe = 0;
        take_part_in_census(detector, suspect);
        clear_waiters(detector, label);
    }
    return false;
}
