#include "sim/handover.h"

#include "sync/word_wait.h"

#define MOST_STEPS 10
/* More than an inbox holds. */
#define FLOOD (LARM_INBOX_SLOTS + 40)

struct meeting {
    struct handover *handover;
    const struct means *means;
    struct sim_rank *target;
    size_t identifiers;
    /* Outside the library, as with MPI. Sequentially consistent, and so it orders all before. */
    _Atomic uint32_t is_fenced;
};

struct means {
    const char *name;
    void (*tell)(struct meeting *meeting);
    void (*hear)(struct meeting *meeting);
    bool follows_gets;
};

static const struct larm_access *origin_access(const struct meeting *meeting)
{
    return &meeting->handover->range->origin->access;
}

static void await_outside(_Atomic uint32_t *word, uint32_t value)
{
    sim_await_word((const void *)word, value);
    SIM_CHECK(atomic_load(word) == value, "a flag goes back");
}

static void tell_by_flag(struct meeting *meeting)
{
    const struct handover *h = meeting->handover;

    larm_access_flag(origin_access(meeting), h->range->target, h->flag,
                     (struct larm_word_update){LARM_SWAP, sizeof *h->flag, h->round, 0},
                     sim_one_in(2));
}

static void tell_by_atomic(struct meeting *meeting)
{
    const struct handover *h = meeting->handover;

    larm_access_word(origin_access(meeting), "a swap", "flag", h->range->target, h->flag,
                     (struct larm_word_update){LARM_SWAP, sizeof *h->flag, h->round, 0});
}

static void tell_by_signal(struct meeting *meeting)
{
    const struct handover *h = meeting->handover;

    larm_access_flag(origin_access(meeting), h->range->target, h->signal,
                     (struct larm_word_update){LARM_FETCH_ADD, sizeof *h->signal, 1, 0},
                     sim_one_in(2));
}

/* Two words, and an answer, so that it does not pass for a short write. */
static void tell_by_atomics(struct meeting *meeting)
{
    struct handover *h = meeting->handover;
    const struct larm_word_list list = {.op = LARM_FETCH_ADD,
                                        .width = sizeof *h->signal,
                                        .count = 2,
                                        .words = (void *[]){h->signal, h->signal},
                                        .operands = (const char *)(int64_t[]){1, 0},
                                        .old = (char *)h->unread};

    larm_access_words(origin_access(meeting),
                      (struct larm_argument){.call = "atomics", .name = "words"}, h->range->target,
                      &list, false, NULL);
}

static void hear_signal(struct meeting *meeting)
{
    struct handover *h = meeting->handover;
    const struct larm_condition condition = {h->signal, sizeof *h->signal, LARM_GREATER,
                                             h->signals};

    SIM_CHECK(larm_word_await(&meeting->target->access, &condition) == ++h->signals,
              "a wait for a word ends with the wrong value");
}

static void hear_flag(struct meeting *meeting)
{
    await_outside((_Atomic uint32_t *)meeting->handover->flag, meeting->handover->round);
}

static void tell_by_put(struct meeting *meeting)
{
    const struct handover *h = meeting->handover;
    uint32_t value = h->round;

    sim_order_send(meeting);
    sim_move(h->range->origin, sim_transfer(LARM_PUT, h->range->target, sim_one_in(2), NULL),
             &value, h->flag, sizeof value);
}

/* A put is no atomic store, so the private copy has to change hands by other means. */
static void hear_put(struct meeting *meeting)
{
    sim_await_word(meeting->handover->flag, meeting->handover->round);
    sim_order_receive(meeting);
}

static void tell_by_notification(struct meeting *meeting)
{
    larm_notification_send(meeting->handover->range->origin->notifier, meeting->target->rank);
}

static void hear_notification(struct meeting *meeting)
{
    uint32_t number;

    larm_notification_await(meeting->target->notifier, meeting->handover->range->origin->rank,
                            &number);
}

static void tell_by_identifiers(struct meeting *meeting)
{
    for (size_t i = 0; i < meeting->identifiers; i++)
        larm_completion_send(meeting->handover->range->origin->completions, "an identifier",
                             (struct larm_completion){i, meeting->target->rank});
}

static void hear_identifier(struct meeting *meeting)
{
    larm_completion_await(meeting->target->completions, "a wait", LARM_TARGET_QUEUE);
}

static void tell_by_fence(struct meeting *meeting)
{
    larm_access_fence(origin_access(meeting), meeting->target->rank);
    atomic_store(&meeting->is_fenced, 1);
}

static void hear_of_fence(struct meeting *meeting)
{
    await_outside(&meeting->is_fenced, 1);
}

static void tell_by_fenced_identifiers(struct meeting *meeting)
{
    /* A neighbour would wait for room, which only the target's calls make. */
    if (!larm_is_near(&meeting->target->topology, meeting->handover->range->origin->rank) &&
        sim_one_in(4))
        meeting->identifiers = FLOOD;
    tell_by_identifiers(meeting);
    tell_by_fence(meeting);
}

static void probe_for_identifiers(struct meeting *meeting)
{
    struct larm_completion found;

    hear_of_fence(meeting);
    for (size_t i = 0; i < meeting->identifiers; i++)
        SIM_CHECK(larm_completion_probe(meeting->target->completions, "a probe", LARM_TARGET_QUEUE,
                                        &found) &&
                      found.id == i,
                  "a completion identifier is missing after a fence");
}

static void tell_by_unlock(struct meeting *meeting)
{
    const struct handover *h = meeting->handover;

    larm_access_unlock(origin_access(meeting), h->mutex_owner, h->mutex);
}

static void hear_by_lock(struct meeting *meeting)
{
    const struct handover *h = meeting->handover;

    larm_access_lock(&meeting->target->access, h->mutex_owner, h->mutex, true, NULL);
}

enum {
    FLAG,
    ATOMIC,
    SIGNAL,
    ATOMICS,
    PUT,
    FENCE,
    MUTEX,
    NOTIFICATION,
    IDENTIFIER,
    FENCED_IDENTIFIERS,
    MEANS
};

static const struct means all_means[MEANS] = {
    [FLAG] = {"a flag", tell_by_flag, hear_flag, true},
    [ATOMIC] = {"an atomic", tell_by_atomic, hear_flag, false},
    [SIGNAL] = {"a signal", tell_by_signal, hear_signal, true},
    [ATOMICS] = {"a vector of atomics", tell_by_atomics, hear_signal, false},
    [PUT] = {"a put of one word", tell_by_put, hear_put, false},
    [FENCE] = {"a fence", tell_by_fence, hear_of_fence, true},
    [MUTEX] = {"an unlock", tell_by_unlock, hear_by_lock, true},
    [NOTIFICATION] = {"a notification", tell_by_notification, hear_notification, true},
    [IDENTIFIER] = {"a completion identifier", tell_by_identifiers, hear_identifier, true},
    [FENCED_IDENTIFIERS] = {"fenced identifiers", tell_by_fenced_identifiers, probe_for_identifiers,
                            true}};

static void observe(void *argument)
{
    struct meeting *meeting = argument;
    const struct handover *h = meeting->handover;
    struct range *range = h->range;

    meeting->means->hear(meeting);
    range_check_target(range, meeting->means->name);
    if (meeting->means->follows_gets) {
        random_bytes(range->remote, range->bytes);
        memcpy(range->copy, range->remote, range->bytes);
    }
    if (meeting->means == &all_means[MUTEX])
        larm_access_unlock(&meeting->target->access, h->mutex_owner, h->mutex);
}

static const struct means *draw_means(const struct handover *h)
{
    for (;;) {
        const uint64_t drawn = sim_below(MEANS);

        if (drawn < NOTIFICATION || (drawn == NOTIFICATION ? h->may_notify : h->may_identify))
            return &all_means[drawn];
    }
}

void handover_run(struct handover *handover)
{
    struct range *range = handover->range;
    struct meeting meeting = {handover, draw_means(handover), sim_cluster_rank(range->target), 1,
                              0};

    handover->round++;
    if (meeting.means == &all_means[MUTEX])
        larm_access_lock(origin_access(&meeting), handover->mutex_owner, handover->mutex, true,
                         NULL);

    struct sim_thread *observer = sim_spawn(&meeting.target->process, observe, &meeting);

    for (uint64_t steps = 1 + sim_below(MOST_STEPS); steps > 0; steps--)
        range_step(range);
    meeting.means->tell(&meeting);
    /* It makes no call meanwhile, so all that is still to be done must happen by itself. */
    sim_join(observer);
    if (sim_one_in(2))
        range_finish(range);
}
