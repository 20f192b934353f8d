/* The general paths of atomics, and the wait for a word. */
#include "access/stopwatch.h"
#include "core/abi.h"
#include "sync/word_wait.h"

static size_t width_of(const char *call, int type)
{
    larm_check_range(call, "type", type, LARM_INT32, LARM_INT64);
    return larm_element_size((enum larm_element)type);
}

uint64_t larm_general_update(const char *call, void *remote, int proc,
                             struct larm_word_update change)
{
    larm_check_rank(call, "proc", proc);
    return larm_access_word(&larm_access, call, "remote", proc, remote, change);
}

/* Fills in all but the words and their values. */
static struct larm_word_list begin_list(const struct larm_op_call *given)
{
    const struct larm_call *call = &given->call;

    larm_check_rank(call->name, "proc", call->proc);
    larm_check_range(call->name, "op", given->op, 0, LARM_OP_COUNT - 1);
    return (struct larm_word_list){.op = (enum larm_op)given->op,
                                   .width = width_of(call->name, call->type),
                                   .old = given->old};
}

static void apply_list(const struct larm_call *call, struct larm_argument argument,
                       const struct larm_word_list *list)
{
    struct larm_handle pending =
        call->handle ? larm_load_handle(call->handle) : (struct larm_handle){0};

    larm_access_words(&larm_access, argument, call->proc, list, call->blocking,
                      call->handle ? &pending : NULL);
    if (call->handle)
        larm_store_handle(call->handle, pending);
}

int64_t larm_general_atomic(const struct larm_op_call *call, void *remote, int64_t operand,
                            int64_t expected)
{
    struct larm_word_list list = begin_list(call);

    if (call->call.blocking) {
        const struct larm_word_update change = {list.op, list.width, (uint64_t)operand,
                                                (uint64_t)expected};

        return larm_word_signed(larm_access_word(&larm_access, call->call.name, "remote",
                                                 call->call.proc, remote, change),
                                list.width);
    }
    list.count = 1;
    list.words = &remote;
    /* The low bytes come first on every machine that the library builds for. */
    list.operands = (const char *)&operand;
    list.expected = (const char *)&expected;
    apply_list(&call->call, (struct larm_argument){call->call.name, "remote", SIZE_MAX, remote},
               &list);
    return 0;
}

int larm_core_atomics(const struct larm_op_call *call, void *const *remotes, const void *operands,
                      const void *expected, int count)
{
    const char *name = call->call.name;
    struct larm_word_list list = begin_list(call);

    list.count = larm_check_count(name, "count", count);
    if (list.count == 0)
        return 0;
    larm_check_pointer(name, "remotes", remotes);
    if (list.op != LARM_FETCH)
        larm_check_pointer(name, "operands", operands);
    if (list.op == LARM_COMPARE_SWAP)
        larm_check_pointer(name, "expected", expected);
    list.words = remotes;
    list.operands = operands;
    list.expected = expected;
    apply_list(&call->call, (struct larm_argument){.call = name, .name = "remotes"}, &list);
    return 0;
}

int64_t larm_core_await_word(const char *call, int type, const void *word, int comparison,
                             int64_t value)
{
    const uint64_t start = larm_stopwatch_start();

    larm_check_running(call);

    const size_t width = width_of(call, type);

    larm_check_range(call, "comparison", comparison, 0, LARM_COMPARISON_COUNT - 1);
    larm_access_check_word(&larm_access, call, "word", larm_topology.rank, word, width);
    if (width == sizeof(int32_t))
        larm_check_range(call, "value", value, INT32_MIN, INT32_MAX);

    const int64_t found = larm_word_await(
        &larm_access,
        &(struct larm_condition){word, width, (enum larm_comparison)comparison, value});

    larm_stopwatch_stop(start, LARM_ACTIVITY_RECEIVE, LARM_NO_PEER, 0);
    return found;
}
