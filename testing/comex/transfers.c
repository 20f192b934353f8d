/* Every shape and type of transfer, with ComEx's constants and layouts. */
#include "client.h"

enum { ROWS = 5, ROW = 48, PITCH = 64, BYTES = ROWS * PITCH };
enum shape { PLAIN_ROWS, STRIDED_ROWS, VECTOR_ROWS, SHAPES };
enum direction { PUT, GET, ACC };

/* ROWS rows of ROW bytes, PITCH apart on both sides. */
struct move {
    enum direction direction;
    char *src;
    char *dst;
    int *handle; /* NULL for a blocking call */
    int type;
    void *scale;
};

/* ComEx has no contiguous accumulate that does not block. */
static int move_row(struct move m, char *src, char *dst)
{
    if (m.direction == ACC)
        return ARMCI_Acc(m.type, m.scale, src, dst, ROW, partner());
    if (m.handle)
        return (m.direction == PUT ? ARMCI_NbPut : ARMCI_NbGet)(src, dst, ROW, partner(), m.handle);
    return (m.direction == PUT ? ARMCI_Put : ARMCI_Get)(src, dst, ROW, partner());
}

static int move_strided(struct move m)
{
    int pitch = PITCH;
    int count[] = {ROW, ROWS};

    if (m.direction == ACC && m.handle)
        return ARMCI_NbAccS(m.type, m.scale, m.src, &pitch, m.dst, &pitch, count, 1, partner(),
                            m.handle);
    if (m.direction == ACC)
        return ARMCI_AccS(m.type, m.scale, m.src, &pitch, m.dst, &pitch, count, 1, partner());
    if (m.handle)
        return (m.direction == PUT ? ARMCI_NbPutS : ARMCI_NbGetS)(m.src, &pitch, m.dst, &pitch,
                                                                  count, 1, partner(), m.handle);
    return (m.direction == PUT ? ARMCI_PutS : ARMCI_GetS)(m.src, &pitch, m.dst, &pitch, count, 1,
                                                          partner());
}

static int move_vector(struct move m)
{
    void *src[ROWS];
    void *dst[ROWS];
    struct vector entries[] = {{src, dst, 2, ROW}, {src + 2, dst + 2, ROWS - 2, ROW}};

    for (size_t row = 0; row < ROWS; row++) {
        src[row] = m.src + row * PITCH;
        dst[row] = m.dst + row * PITCH;
    }
    if (m.direction == ACC && m.handle)
        return ARMCI_NbAccV(m.type, m.scale, entries, 2, partner(), m.handle);
    if (m.direction == ACC)
        return ARMCI_AccV(m.type, m.scale, entries, 2, partner());
    if (m.handle)
        return (m.direction == PUT ? ARMCI_NbPutV : ARMCI_NbGetV)(entries, 2, partner(), m.handle);
    return (m.direction == PUT ? ARMCI_PutV : ARMCI_GetV)(entries, 2, partner());
}

/* way is a shape, plus SHAPES if the call is not to block. */
static void move(struct move m, int way)
{
    struct {
        int handle;
        int neighbour;
    } kept = {-1, -1};

    m.handle = way < SHAPES ? NULL : &kept.handle;
    if (way % SHAPES == STRIDED_ROWS)
        CHECK_EQ(move_strided(m), 0);
    else if (way % SHAPES == VECTOR_ROWS)
        CHECK_EQ(move_vector(m), 0);
    else
        for (size_t row = 0; row < ROWS; row++)
            CHECK_EQ(move_row(m, m.src + row * PITCH, m.dst + row * PITCH), 0);
    if (m.handle)
        CHECK_EQ(ARMCI_Wait(m.handle), 0);
    CHECK_EQ(kept.neighbour, -1);
}

static void fill_rows(char *patch, int label)
{
    for (int i = 0; i < BYTES; i++)
        patch[i] = (char)(i % PITCH < ROW ? 1 + (i + 7 * label) % 100 : 0);
}

static void puts_and_gets_of_every_shape_arrive(void)
{
    const struct blocks blocks = allocate(BYTES);
    char sent[BYTES];
    char expected[BYTES];

    for (int way = 0; way < 2 * SHAPES; way++) {
        char fetched[BYTES] = {0};

        fill_rows(sent, me + way);
        fill_rows(expected, suitor() + way);
        move((struct move){.direction = PUT, .src = sent, .dst = blocks.of[partner()]}, way);
        move((struct move){.direction = GET, .src = blocks.of[partner()], .dst = fetched}, way);
        CHECK_BYTES(fetched, sent, BYTES);
        ARMCI_Barrier();
        CHECK_BYTES(blocks.of[me], expected, BYTES);
        ARMCI_Barrier();
    }
    release(&blocks);
}

union elements {
    char bytes[BYTES];
    int ints[BYTES / sizeof(int)];
    long longs[BYTES / sizeof(long)];
    float floats[BYTES / sizeof(float)];
    double doubles[BYTES / sizeof(double)];
};

/* Alternates even and odd along each row, which are a complex number's two parts. */
static union elements elements_of(int type, int even, int odd)
{
    const size_t size = type == ACC_INT || type == ACC_FLT || type == ACC_CPL ? 4 : 8;
    union elements elements = {{0}};

    for (size_t i = 0; i < BYTES / size; i++) {
        const int value = i * size % PITCH >= ROW ? 0 : i % 2 ? odd : even;

        if (type == ACC_INT)
            elements.ints[i] = value;
        else if (type == ACC_LNG)
            elements.longs[i] = value;
        else if (size == 4)
            elements.floats[i] = (float)value;
        else
            elements.doubles[i] = value;
    }
    return elements;
}

static void accumulates_of_every_type_and_shape_add_up(void)
{
    enum { WAYS = 2 * SHAPES };

    for (int type = ACC_INT; type <= ACC_LNG; type++) {
        const struct blocks blocks = allocate(BYTES);
        union elements scale = elements_of(type, -2, 3);
        union elements addend = elements_of(type, 5, -7);
        const union elements expected = type == ACC_CPL || type == ACC_DCP
                                            ? elements_of(type, WAYS * 11, WAYS * 29)
                                            : elements_of(type, WAYS * -10, WAYS * 14);

        for (int way = 0; way < WAYS; way++)
            move((struct move){ACC, addend.bytes, blocks.of[partner()], NULL, type, &scale}, way);
        ARMCI_Barrier();
        CHECK_BYTES(blocks.of[me], &expected, BYTES);
        release(&blocks);
    }
}

static void each_update_has_its_own_width_and_effect(void)
{
    const struct blocks blocks = allocate(2 * sizeof(long));
    long *words = blocks.of[partner()];
    const long large = 5L << 40;
    int narrow[] = {9, 77};
    long wide = large;

    CHECK_EQ(ARMCI_Rmw(SWAP_INT, narrow, words, 1, partner()), 0);
    CHECK_EQ(narrow[0], 0);
    CHECK_EQ(ARMCI_Rmw(ADD_INT, narrow, words, -10, partner()), 0);
    CHECK_EQ(narrow[0], 9);
    CHECK_EQ(narrow[1], 77);
    CHECK_EQ(ARMCI_GetValueLong(words, partner()), UINT32_MAX);
    CHECK_EQ(ARMCI_Rmw(SWAP_LONG, &wide, words + 1, 1, partner()), 0);
    CHECK_EQ(wide, 0);
    CHECK_EQ(ARMCI_Rmw(ADD_LONG, &wide, words + 1, -1, partner()), 0);
    CHECK_EQ(wide, large);
    CHECK_EQ(ARMCI_GetValueLong(words + 1, partner()), large - 1);
    release(&blocks);
}

static void values_flags_and_profiling_names_work(void)
{
    const struct blocks blocks = allocate(4 * sizeof(double));
    double *far = blocks.of[partner()];
    double value = 2.5;
    int handle = 12345;

    CHECK_EQ(ARMCI_NbPutValueDouble(1.5, far, partner(), &handle), 0);
    CHECK_EQ(ARMCI_Wait(&handle), 0);
    CHECK_EQ(PARMCI_Put(&value, far + 1, sizeof value, partner()), 0);
    CHECK_EQ(ARMCI_PutS_flag(&value, NULL, far + 2, NULL, &(int){sizeof value}, 0, (int *)(far + 3),
                             8, partner()),
             0);
    ARMCI_Fence(partner());
    CHECK_REAL(ARMCI_GetValueDouble(far, partner()), 1.5);
    CHECK_REAL(ARMCI_GetValueDouble(far + 1, partner()), 2.5);
    CHECK_REAL(ARMCI_GetValueDouble(far + 2, partner()), 2.5);
    CHECK_EQ(ARMCI_GetValueInt(far + 3, partner()), 8);
    release(&blocks);
}

static void a_mutex_guards_a_count(void)
{
    enum { TURNS = 20 };
    const struct blocks blocks = allocate(sizeof(int));

    CHECK_EQ(ARMCI_Create_mutexes(1), 0);
    for (int turn = 0; turn < TURNS; turn++) {
        ARMCI_Lock(0, nproc - 1);
        ARMCI_PutValueInt(ARMCI_GetValueInt(blocks.of[0], 0) + 1, blocks.of[0], 0);
        ARMCI_Unlock(0, nproc - 1);
    }
    ARMCI_Barrier();
    CHECK_EQ(ARMCI_GetValueInt(blocks.of[0], 0), TURNS * nproc);
    CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
    release(&blocks);
}

static void attaching_gives_the_address_that_the_owner_left(void)
{
    struct meminfo own;
    struct meminfo far;
    int received = 0;

    ARMCI_Memget(64, &own, 0);
    CHECK(own.size == 64 && own.owner == me && own.remote == own.local);
    own.local += 16;
    memcpy(own.local, &me, sizeof me);
    armci_msg_snd(1, &own, sizeof own, suitor());
    armci_msg_rcv(1, &far, sizeof far, &received, partner());
    CHECK_EQ(received, sizeof far);
    CHECK_EQ(ARMCI_GetValueInt(ARMCI_Memat(&far, 0), partner()), partner());
    CHECK(ARMCI_Memat(&far, 16) == far.local);
    ARMCI_Barrier();
    own.local -= 16;
    ARMCI_Memctl(&own);
}

static void a_patch_is_packed_and_walked(void)
{
    char *patch = ARMCI_Malloc_local(BYTES);
    char packed[ROWS][ROW];
    int pitch = PITCH;
    int count[] = {ROW, ROWS};
    struct walk walk;
    int row = 0;

    REQUIRE(patch);
    fill_rows(patch, 0);
    armci_write_strided(patch, 1, &pitch, count, packed[0]);
    armci_stride_info_init(&walk, patch, 1, &pitch, count);
    for (; row < ROWS && armci_stride_info_has_more(&walk); armci_stride_info_next(&walk))
        CHECK_BYTES(armci_stride_info_seg_ptr(&walk), packed[row++], ROW);
    CHECK(row == ROWS && !armci_stride_info_has_more(&walk));
    CHECK_EQ(ARMCI_Free_local(patch), 0);
}

void run_transfers(void)
{
    RUN(puts_and_gets_of_every_shape_arrive);
    RUN(accumulates_of_every_type_and_shape_add_up);
    RUN(each_update_has_its_own_width_and_effect);
    RUN(values_flags_and_profiling_names_work);
    RUN(a_mutex_guards_a_count);
    RUN(attaching_gives_the_address_that_the_owner_left);
    RUN(a_patch_is_packed_and_walked);
}
