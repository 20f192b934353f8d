/* Owner, neighbours and far ranks update the same words at once, and the totals are exact. */
#include <signal.h>
#include <sys/mman.h>

#include "support/shapes.h"

enum { ROWS = 16, ROW_BYTES = 1040, BYTES = ROWS * ROW_BYTES };

static void accumulate_together(int type, void *remote, int owner, int rounds)
{
    static struct shape shapes[SHAPE_FORMS];
    void *source = zeroed(BYTES, 1);
    struct transfer transfer = {ACC,   type, make_element(type, 2, 0), source, remote, owner, true,
                                false, NULL};

    for (int form = 0; form < SHAPE_FORMS; form++)
        dense_shape(&shapes[form], (enum shape_form)form, ROWS, ROW_BYTES);
    fill_elements(type, source, BYTES, make_element(type, me + 1, -1));
    ARMCI_Barrier();
    for (int round = 0; round < rounds; round++) {
        transfer.blocking = round % 2;
        issue(&transfer, &shapes[(round + me) % SHAPE_FORMS]);
    }
    ARMCI_Barrier();
    free(source);
}

static void accumulates_of_every_shape_add_up(void)
{
    const int rounds = 2 + scaled(300);
    void *expected = zeroed(BYTES, 1);

    for (int type = 0; type < ACC_TYPES; type++) {
        /* Off a 16-byte boundary, so that complex elements straddle whatever a lock covers. */
        const size_t skew = part_size(type);
        const long real = (long)rounds * nproc * (nproc + 1);
        const int owner = type % nproc;
        void **blocks = allocate(skew + BYTES);

        accumulate_together(type, at(blocks[owner], skew), owner, rounds);
        fill_elements(type, expected, BYTES, make_element(type, real, -2L * rounds * nproc));
        if (me == owner)
            CHECK_BYTES(at(blocks[me], skew), expected, BYTES);
        release(blocks);
    }
    free(expected);
}

/* Ranks on the owner's node are far quicker, so they go on until all the others have finished. */
static void short_and_long_accumulates_add_up(void)
{
    enum { WORDS = 24 * KIB };
    const int owner = nproc - 1;
    void **blocks = allocate(WORDS * sizeof(long));
    void **finished = allocate(sizeof(int64_t));
    long *ones = zeroed(WORDS, sizeof *ones);
    long *added = zeroed(WORDS, sizeof *added);
    uint64_t state = tap_seed() + (uint64_t)me;

    fill_elements(ARMCI_ACC_LNG, ones, WORDS * sizeof(long), make_element(ARMCI_ACC_LNG, 1, 0));
    ARMCI_Barrier();
    for (int left = scaled(1500);
         left > 0 || (is_near(owner) && ARMCIX_Fetch_add64(finished[owner], 0, owner) < nproc);
         left--) {
        const size_t count = random_size(&state, WORDS);
        const size_t first = random_size(&state, WORDS - count);

        ARMCIX_Acc(ARMCI_ACC_LNG, ones, ones, (long *)blocks[owner] + first, count * sizeof(long),
                   owner);
        added[first]++;
        if (first + count < WORDS)
            added[first + count]--;
        if (left == 1)
            ARMCIX_Fetch_add64(finished[owner], 1, owner);
    }
    for (int i = 1; i < WORDS; i++)
        added[i] += added[i - 1];
    armci_msg_lgop(added, WORDS, "+");
    ARMCI_Barrier();
    if (me == owner)
        CHECK_BYTES(blocks[me], added, WORDS * sizeof(long));
    free(added);
    free(ones);
    release(finished);
    release(blocks);
}

/* Collective: each number below count was marked by exactly one rank. Frees marks. */
static void check_each_marked_once(int *marks, int count)
{
    int wrong = 0;

    armci_msg_igop(marks, count, "+");
    for (int i = 0; i < count; i++)
        wrong += marks[i] != 1;
    CHECK_EQ(wrong, 0);
    free(marks);
}

static void check_tickets(int64_t (*draw)(void *word, int proc), int draws)
{
    const int owner = nproc / 2;
    const int total = draws * nproc;
    void **blocks = allocate(sizeof(int64_t));
    int *marks = zeroed((size_t)total, sizeof *marks);
    int64_t previous = -1;

    for (int i = 0; i < draws; i++) {
        const int64_t ticket = draw(blocks[owner], owner);

        if (CHECK(ticket > previous && ticket < total))
            marks[ticket]++;
        previous = ticket;
    }
    check_each_marked_once(marks, total);
    release(blocks);
}

static int64_t draw_int(void *word, int proc)
{
    int ticket;

    ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &ticket, word, 1, proc);
    return ticket;
}

static int64_t draw_long(void *word, int proc)
{
    long ticket;

    if (me % 2)
        return ARMCIX_Fetch_add64(word, 1, proc);
    ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &ticket, word, 1, proc);
    return ticket;
}

static int64_t draw_by_comparing32(void *word, int proc)
{
    int32_t guess = 0;

    if (me == 1)
        return draw_int(word, proc);
    for (int32_t found; (found = ARMCIX_Compare_swap32(word, guess, guess + 1, proc)) != guess;)
        guess = found;
    return guess;
}

static int64_t draw_by_comparing64(void *word, int proc)
{
    int64_t guess = 0;

    if (me == 1)
        return draw_long(word, proc);
    for (int64_t found; (found = ARMCIX_Compare_swap64(word, guess, guess + 1, proc)) != guess;)
        guess = found;
    return guess;
}

static void counters_give_each_ticket_once(void)
{
    check_tickets(draw_int, scaled(1000));
    check_tickets(draw_long, scaled(1000));
    check_tickets(draw_by_comparing32, scaled(200));
    check_tickets(draw_by_comparing64, scaled(200));
}

static void swaps_lose_no_token(void)
{
    const int swaps = scaled(500);
    const int tokens = swaps * nproc + 1;
    void **blocks = allocate(2 * sizeof(long));
    int *int_marks = zeroed((size_t)tokens, sizeof(int));
    int *long_marks = zeroed((size_t)tokens, sizeof(int));

    for (int i = 1; i <= swaps; i++) {
        int narrow = me * swaps + i;
        long wide = (long)narrow << 32;

        ARMCI_Rmw(ARMCI_SWAP, &narrow, blocks[0], 0, 0);
        ARMCI_Rmw(ARMCI_SWAP_LONG, &wide, (long *)blocks[0] + 1, 0, 0);
        REQUIRE(narrow >= 0 && narrow < tokens && wide >= 0 && wide >> 32 < tokens);
        int_marks[narrow]++;
        long_marks[wide >> 32]++;
    }
    ARMCI_Barrier();
    if (me == 0) {
        int_marks[*(int *)blocks[0]]++;
        long_marks[((long *)blocks[0])[1] >> 32]++;
    }
    check_each_marked_once(int_marks, tokens);
    check_each_marked_once(long_marks, tokens);
    release(blocks);
}

static void rmw_touches_only_its_own_bytes(void)
{
    void **blocks = allocate(3 * sizeof(int));
    const int proc = far_partner();
    int *middle = (int *)blocks[proc] + 1;
    int local[] = {11, 22, 33};

    CHECK_EQ(ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &local[1], middle, -5, proc), 0);
    CHECK_BYTES(local, ((int[]){11, 0, 33}), sizeof local);
    local[1] = -1;
    CHECK_EQ(ARMCI_Rmw(ARMCI_SWAP, &local[1], middle, 1000, proc), 0);
    CHECK_BYTES(local, ((int[]){11, -5, 33}), sizeof local);
    ARMCI_Barrier();
    CHECK_BYTES(blocks[me], ((int[]){0, -1, 0}), sizeof local);
    release(blocks);
}

static struct {
    void *page;
    int *stage; /* 1 once the accumulate is held up, 2 to let it go on */
} held;

static void hold_until_told(int signal)
{
    (void)signal;
    /* Release: pairs with spin_until, though only the stage itself matters. */
    __atomic_store_n(held.stage, 1, __ATOMIC_RELEASE);
    spin_until(held.stage, 2);
    mprotect(held.page, 1, PROT_READ);
}

/* The source is unreadable, so the fault's handler runs inside the library, under its lock. */
static void accumulate_with_a_pause(void *remote, int *stage)
{
    struct sigaction previous;
    double one = 1;

    held.stage = stage;
    held.page = mmap(NULL, 1, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    REQUIRE(held.page != MAP_FAILED);
    *(double *)held.page = 5;
    REQUIRE(mprotect(held.page, 1, PROT_NONE) == 0);
    REQUIRE(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = hold_until_told}, &previous) == 0);
    ARMCI_Acc(ARMCI_ACC_DBL, &one, held.page, remote, 64, me);
    REQUIRE(sigaction(SIGSEGV, &previous, NULL) == 0);
    REQUIRE(munmap(held.page, 1) == 0);
}

static void a_paused_accumulate_holds_up_no_get_and_no_other_part(void)
{
    enum { ELSEWHERE = 200 * KIB };
    void **blocks = allocate(ELSEWHERE + sizeof(double));
    void **stages = allocate(sizeof(int));
    double one = 1;

    if (me == 0) {
        accumulate_with_a_pause(blocks[0], stages[0]);
        CHECK_REAL(*(double *)blocks[0], 5);
    } else if (me == 1) {
        while (ARMCI_GetValueInt(stages[0], 0) == 0)
            sleep_ms(1);
        CHECK_REAL(ARMCI_GetValueDouble(blocks[0], 0), 0);
        ARMCI_Acc(ARMCI_ACC_DBL, &one, &one, at(blocks[0], ELSEWHERE), sizeof one, 0);
        CHECK_REAL(ARMCI_GetValueDouble(at(blocks[0], ELSEWHERE), 0), 1);
        ARMCI_PutValueInt(2, stages[0], 0);
    }
    release(stages);
    release(blocks);
}

FAMILY(atomic, CASE(accumulates_of_every_shape_add_up, ANY_JOB),
       CASE(short_and_long_accumulates_add_up, TWO_RANKS),
       CASE(counters_give_each_ticket_once, ANY_JOB), CASE(swaps_lose_no_token, ANY_JOB),
       CASE(rmw_touches_only_its_own_bytes, ANY_JOB),
       CASE(a_paused_accumulate_holds_up_no_get_and_no_other_part, TWO_RANKS));
