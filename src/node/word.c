#include "node/word.h"

/* An atomic instruction lets no later load begin, so the cache misses would come one at a time. */
#define WORDS_AHEAD 16

static uint64_t outcome(enum larm_op op, size_t width, uint64_t old, uint64_t operand)
{
    const bool is_less = larm_word_signed(operand, width) < larm_word_signed(old, width);

    switch (op) {
    case LARM_FETCH_MIN:
        return is_less ? operand : old;
    case LARM_FETCH_MAX:
        return is_less ? old : operand;
    case LARM_FETCH_AND:
        return old & operand;
    case LARM_FETCH_OR:
        return old | operand;
    case LARM_FETCH_XOR:
        return old ^ operand;
    default:
        return old;
    }
}

/* What changes nothing only reads, so that the ranks that watch a word can share its cache line. */
uint64_t larm_word_modify_in_loop(void *word, enum larm_op op, size_t width, uint64_t operand)
{
    uint64_t old = larm_word_load(word, width);

    for (bool is_fenced = false;;) {
        const uint64_t wanted = outcome(op, width, old, operand);
        uint64_t found;

        if (wanted != old) {
            found = larm_word_modify(
                word, (struct larm_word_update){LARM_COMPARE_SWAP, width, wanted, old});
        } else if (is_fenced) {
            return old;
        } else {
            /* Every core must see the caller's earlier stores before the load that counts. */
            atomic_thread_fence(memory_order_seq_cst);
            is_fenced = true;
            found = larm_word_load(word, width);
        }
        if (found == old)
            return old;
        old = found;
    }
}

LARM_INLINE void apply_list(struct larm_neighbour *owner, struct larm_word_list list, size_t width)
{
    for (size_t i = 0; i < larm_min(list.count, WORDS_AHEAD); i++)
        __builtin_prefetch(list.words[i], 1);
    for (size_t i = 0; i < list.count; i++) {
        struct larm_word_update update = {list.op, width, 0, 0};

        if (i + WORDS_AHEAD < list.count)
            __builtin_prefetch(list.words[i + WORDS_AHEAD], 1);
        if (list.op != LARM_FETCH)
            memcpy(&update.operand, list.operands + i * width, width);
        if (list.op == LARM_COMPARE_SWAP)
            memcpy(&update.expected, list.expected + i * width, width);

        const uint64_t old = larm_word_apply_and_wake(owner, list.words[i], update);

        if (list.old)
            larm_word_copy_out(list.old + i * width, old, width);
    }
}

void larm_word_apply_list(struct larm_neighbour *owner, const struct larm_word_list *list)
{
    if (list->width == sizeof(uint32_t))
        apply_list(owner, *list, sizeof(uint32_t));
    else
        apply_list(owner, *list, sizeof(uint64_t));
}
