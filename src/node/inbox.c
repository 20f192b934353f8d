#include "node/inbox.h"

#include <string.h>

#include "base/sanitizer.h"
#include "shape/kernels.h"

#define SHORT_BODY sizeof(((struct larm_inbox_slot *)NULL)->short_body)

_Static_assert(sizeof(struct larm_inbox_slot) == LARM_CACHE_LINE, "a slot is one cache line");

static uint32_t slots_at(uint64_t position)
{
    return (uint32_t)position;
}

static uint32_t data_at(uint64_t position)
{
    return (uint32_t)(position >> 32);
}

static uint64_t position_of(uint32_t slots, uint32_t data)
{
    return (uint64_t)data << 32 | slots;
}

static uint32_t data_bytes(const struct larm_envelope *envelope)
{
    return envelope->bytes <= SHORT_BODY
               ? 0
               : (uint32_t)larm_round_up(envelope->bytes, LARM_CACHE_LINE);
}

/* A body is never split: one that would pass the end of the ring starts at its beginning. */
static uint64_t advance(uint64_t position, uint32_t bytes)
{
    const uint32_t to_end = LARM_INBOX_DATA_BYTES - data_at(position) % LARM_INBOX_DATA_BYTES;

    return position_of(slots_at(position) + 1,
                       data_at(position) + (bytes > to_end ? to_end : 0) + bytes);
}

/* Signed, since end may be out of date and behind taken; reserving it then fails anyway. */
static bool fits(uint64_t end, uint64_t taken)
{
    return (int32_t)(slots_at(end) - slots_at(taken)) <= (int32_t)LARM_INBOX_SLOTS &&
           (int32_t)(data_at(end) - data_at(taken)) <= (int32_t)LARM_INBOX_DATA_BYTES;
}

/* Acquire, in both tests: the taker must have finished reading what we overwrite. */
static bool has_room(struct larm_inbox *inbox, uint64_t end)
{
    return fits(end, atomic_load(&inbox->taken));
}

/* The same, but it seldom takes a cache line away from the taker. */
static bool has_room_by_hint(struct larm_inbox *inbox, uint64_t end)
{
    uint64_t hint = atomic_load_explicit(&inbox->taken_hint, memory_order_acquire);

    if (LARM_LIKELY(fits(end, hint)))
        return true;
    const uint64_t taken = atomic_load(&inbox->taken);

    atomic_compare_exchange_strong(&inbox->taken_hint, &hint, taken);
    return fits(end, taken);
}

LARM_INLINE bool deliver(struct larm_inbox *inbox, const struct larm_envelope *envelope,
                         const void *body, bool by_hint)
{
    const uint32_t bytes = data_bytes(envelope);
    uint64_t start = atomic_load_explicit(&inbox->reserved, memory_order_relaxed);
    uint64_t end;

    /* Relaxed: this only shares out space. The stamp publishes what is put there. */
    do {
        end = advance(start, bytes);
        if (!(by_hint ? has_room_by_hint(inbox, end) : has_room(inbox, end)))
            return false;
    } while (!atomic_compare_exchange_weak_explicit(&inbox->reserved, &start, end,
                                                    memory_order_relaxed, memory_order_relaxed));

    struct larm_inbox_slot *slot = &inbox->slots[slots_at(start) % LARM_INBOX_SLOTS];

    /* Another thread of ours may have filled these a lap ago. The stamp hands a slot on. */
    larm_lines_take_over(slot, sizeof *slot);
    if (bytes > 0) {
        char *const data = &inbox->data[(data_at(end) - bytes) % LARM_INBOX_DATA_BYTES];

        larm_lines_take_over(data, bytes);
        memcpy(data, body, envelope->bytes);
        larm_lines_hand_on(data, bytes);
    } else if (envelope->bytes > 0) {
        larm_move(slot->short_body, body, envelope->bytes);
    }
    slot->envelope = *envelope;
    slot->data_end = data_at(end);
    /* Release: the taker must see the packet. The fence is for the eventcount. */
    atomic_store_explicit(&slot->stamp, slots_at(end), memory_order_release);
    atomic_thread_fence(memory_order_seq_cst);
    larm_eventcount_signal(&inbox->event);
    return true;
}

bool larm_inbox_deliver(struct larm_inbox *inbox, const struct larm_envelope *envelope,
                        const void *body)
{
    return deliver(inbox, envelope, body, true);
}

bool larm_inbox_forward(struct larm_inbox *inbox, const struct larm_envelope *envelope,
                        const void *body)
{
    return deliver(inbox, envelope, body, false);
}

const void *larm_inbox_body(const struct larm_inbox *inbox, const struct larm_inbox_slot *slot)
{
    const uint32_t bytes = data_bytes(&slot->envelope);

    return bytes == 0 ? slot->short_body
                      : &inbox->data[(slot->data_end - bytes) % LARM_INBOX_DATA_BYTES];
}

bool larm_inbox_pop(struct larm_inbox *inbox, const struct larm_inbox_slot *slot)
{
    const uint32_t slots = atomic_load_explicit(&slot->stamp, memory_order_relaxed);

    /* Sequentially consistent: a sender that waits sees the room, or we see that it waits. */
    atomic_store(&inbox->taken, position_of(slots, slot->data_end));
    larm_eventcount_signal(&inbox->room);
    return atomic_load(&inbox->server_wants_room) &&
           atomic_exchange(&inbox->server_wants_room, false);
}
