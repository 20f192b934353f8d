/* gop and reduce, with every scope, type, operator and entry point. */
#include "support/scopes.h"

enum operator_kind { SUM, PRODUCT, MAX, MIN, ABSMAX, ABSMIN, BIT_OR, BIT_AND, OR, AND };

static const struct operation {
    const char *name;
    enum operator_kind kind;
} operations[] = {{"+", SUM},
                  {"*", PRODUCT},
                  {"max", MAX},
                  {"min", MIN},
                  {"absmax", ABSMAX},
                  {"absmin", ABSMIN},
                  {"or", BIT_OR},
                  {"|", BIT_OR},
                  {"bor", BIT_OR},
                  {"&", BIT_AND},
                  {"band", BIT_AND},
                  {"||", OR},
                  {"lor", OR},
                  {"&&", AND},
                  {"land", AND},
                  {"maxabs", ABSMAX},
                  {"minabs", ABSMIN},
                  /* Fortran's strings come with whatever follows them. */
                  {"+   ", SUM},
                  {"absmax  ", ABSMAX},
                  {"maxabs  ", ABSMAX},
                  {"maxabsmax", MAX},
                  {"minabs error", MIN},
                  {"maxlocal", MAX},
                  {"orbitals.F", BIT_OR}};

enum entry { GOP_SCOPE, GOP, CLUS_GOP, GROUP_GOP_SCOPE, GROUP_GOP, REDUCE, REDUCE_SCOPE };

struct call {
    enum entry entry;
    int scope;
    ARMCI_Group *group;
};

/* Exact in every type, and past 32 bits in those that have more. */
static long long contribution(enum operator_kind kind, int type, int proc, int index)
{
    uint64_t state = (uint64_t)proc << 32 | (uint64_t)index;
    const long long small = (long long)random_below(&state, 2001) - 1000;

    if (kind == PRODUCT)
        return (small < 0 ? -1LL : 1LL) * (proc < 8 ? 1 + llabs(small) % 3 : 1);
    if ((kind == OR && index % 2) || (kind == AND && index % 2 && proc % 2 == index / 2 % 2))
        return index % 4 == 1 && proc == 1 ? 6 : 0;
    return value_size(type) == 8 ? small * (1LL << 33) : small;
}

static long long combine(enum operator_kind kind, long long a, long long b)
{
    switch (kind) {
    case SUM:
        return a + b;
    case PRODUCT:
        return a * b;
    case MAX:
    case ABSMAX:
        return a > b ? a : b;
    case MIN:
    case ABSMIN:
        return a < b ? a : b;
    case BIT_OR:
        return a | b;
    case BIT_AND:
        return a & b;
    case OR:
        return a || b;
    default:
        return a && b;
    }
}

static long long expected_result(enum operator_kind kind, int type, const struct scope *scope,
                                 int index)
{
    long long result = 0;

    for (int i = 0; i < scope->size; i++) {
        long long value = contribution(kind, type, scope->members[i], index);

        if (kind == ABSMAX || kind == ABSMIN)
            value = llabs(value);
        else if (kind == OR || kind == AND)
            value = value != 0;
        result = i == 0 ? value : combine(kind, result, value);
    }
    return result;
}

static void call_typed(const struct call *call, void *x, int n, const char *op, int type)
{
#define CALL_FOR(letter)                                                                           \
    (call->entry == GOP        ? armci_msg_##letter##gop(x, n, op)                                 \
     : call->entry == CLUS_GOP ? armci_msg_clus_##letter##gop(x, n, op)                            \
                               : armci_msg_group_##letter##gop(x, n, op, call->group))
    if (type == ARMCI_INT)
        CALL_FOR(i);
    else if (type == ARMCI_LONG)
        CALL_FOR(l);
    else if (type == ARMCI_LONG_LONG)
        CALL_FOR(ll);
    else if (type == ARMCI_FLOAT)
        CALL_FOR(f);
    else
        CALL_FOR(d);
#undef CALL_FOR
}

static void make_call(const struct call *call, void *x, int n, const char *op, int type)
{
    if (call->entry == GOP_SCOPE)
        armci_msg_gop_scope(call->scope, x, n, op, type);
    else if (call->entry == GROUP_GOP_SCOPE)
        armci_msg_group_gop_scope(call->scope, x, n, op, type, call->group);
    else if (call->entry == REDUCE)
        armci_msg_reduce(x, n, op, type);
    else if (call->entry == REDUCE_SCOPE)
        armci_msg_reduce_scope(call->scope, x, n, op, type);
    else
        call_typed(call, x, n, op, type);
}

static void check_reduction(const struct call *call, const struct operation *op, int type, int n)
{
    const struct scope scope = scope_of(call->scope, call->group);
    const size_t size = value_size(type);

    if (scope.rank < 0)
        return;

    void *x = zeroed((size_t)n + 1, size);
    void *expected = zeroed((size_t)n + 1, size);

    for (int i = 0; i < n; i++) {
        store_value(type, at(x, (size_t)i * size), contribution(op->kind, type, me, i));
        store_value(type, at(expected, (size_t)i * size),
                    expected_result(op->kind, type, &scope, i));
    }
    make_call(call, x, n, op->name, type);
    if (call->entry < REDUCE || scope.rank == 0)
        CHECK_THAT(memcmp(x, expected, ((size_t)n + 1) * size) == 0,
                   "\"%s\" on %d of type %d in scope %d is wrong (entry point %d)", op->name, n,
                   type, call->scope, call->entry);
    free(expected);
    free(x);
}

/* Scaling down keeps every operator and every type, but not every pair of them. */
static void check_every_operator(struct call call)
{
    const int types_each = (int)smaller((size_t)scaled(MESSAGE_TYPES), MESSAGE_TYPES);

    for (size_t i = 0; i < COUNT_OF(operations); i++) {
        const int types = operations[i].kind >= BIT_OR ? ARMCI_LONG_LONG + 1 : MESSAGE_TYPES;

        for (int j = 0; j < types && j < types_each; j++)
            check_reduction(&call, &operations[i], ((int)i + j) % types, 9);
    }
}

static void gop_in_every_scope(void)
{
    ARMCI_Group world = world_group();

    for (int scope = 0; scope < SCOPES; scope++)
        check_every_operator((struct call){GOP_SCOPE, scope, &world});
}

static void reduce_in_every_scope(void)
{
    ARMCI_Group world = world_group();

    check_every_operator((struct call){REDUCE, SCOPE_ALL, &world});
    for (int scope = 0; scope < SCOPES; scope++)
        check_every_operator((struct call){REDUCE_SCOPE, scope, &world});
}

static void typed_entry_points(void)
{
    ARMCI_Group world = world_group();

    check_every_operator((struct call){GOP, SCOPE_ALL, &world});
    check_every_operator((struct call){CLUS_GOP, SCOPE_NODE, &world});
}

static void on_a_permuted_group(void)
{
    ARMCI_Group group = ring_group(-2, -1, nproc > 2 ? nproc - 1 : nproc);

    if (rank_in(&group) >= 0) {
        check_every_operator((struct call){GROUP_GOP, SCOPE_ALL, &group});
        for (int scope = 0; scope < SCOPES; scope++)
            check_every_operator((struct call){GROUP_GOP_SCOPE, scope, &group});
    }
    ARMCI_Group_free(&group);
}

static void of_every_length(void)
{
    ARMCI_Group world = world_group();
    uint64_t state = tap_seed();

    check_reduction(&(struct call){GOP, SCOPE_ALL, &world}, &operations[SUM], ARMCI_INT, 0);
    check_reduction(&(struct call){GOP, SCOPE_ALL, &world}, &operations[SUM], ARMCI_DOUBLE,
                    20011 + scaled(150000));
    for (int i = 0; i < 2 + scaled(30); i++) {
        const struct call call = {i % 3 ? GOP_SCOPE : REDUCE_SCOPE, i % 4 % SCOPES, &world};

        check_reduction(&call, &operations[i % (ABSMIN + 1)], i % MESSAGE_TYPES,
                        (int)random_size(&state, 20000));
    }
}

/* Programs branch on such sums, so ranks that round differently would part ways. */
static void rounded_sums_are_the_same_on_every_rank(void)
{
    enum { LONGEST = 5000 };
    double *sums = zeroed(LONGEST, sizeof *sums);
    double *of_rank_0 = zeroed(LONGEST, sizeof *sums);
    uint64_t state = tap_seed() + (uint64_t)me;

    for (int n = 5; n <= LONGEST; n *= 10) {
        for (int i = 0; i < n; i++)
            sums[i] = 1 / (double)(1 + random_size(&state, 1000000));
        armci_msg_dgop(sums, n, "+");
        memcpy(of_rank_0, sums, LONGEST * sizeof *sums);
        armci_msg_bcast(of_rank_0, n * (int)sizeof *sums, 0);
        CHECK_BYTES(sums, of_rank_0, (size_t)n * sizeof *sums);
    }
    free(of_rank_0);
    free(sums);
}

FAMILY(reductions, CASE(gop_in_every_scope, ANY_JOB), CASE(reduce_in_every_scope, ANY_JOB),
       CASE(typed_entry_points, ANY_JOB), CASE(on_a_permuted_group, ANY_JOB),
       CASE(of_every_length, ANY_JOB), CASE(rounded_sums_are_the_same_on_every_rank, TWO_RANKS));
