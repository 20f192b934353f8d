/* Each kind of transfer once, with values that can be checked by eye. */
#include <limits.h>

#include "support/shapes.h"

static void contiguous_sizes_reach_every_rank(void)
{
    static const int sizes[] = {0, 1, 7, 8, 63, 257, 4096, 8191, 65537};
    enum { ROOM = 65600 };
    void **blocks = allocate(ROOM);
    char *buffer = zeroed(ROOM, 1);

    for (int shift = 0; shift < nproc; shift++) {
        const int proc = rank_after(shift);

        for (size_t i = 0; i < COUNT_OF(sizes); i++) {
            const size_t bytes = (size_t)sizes[i];

            fill(buffer, bytes, me);
            CHECK_EQ(ARMCI_Put(buffer, at(blocks[proc], 3), sizes[i], proc), 0);
            memset(buffer, 0, ROOM);
            CHECK_EQ(ARMCI_Get(at(blocks[proc], 3), buffer + 1, sizes[i], proc), 0);
            CHECK(buffer[0] == 0 && is_filled(buffer + 1, bytes, me) && buffer[bytes + 1] == 0);
        }
        ARMCI_Barrier();
        CHECK(is_filled(at(blocks[me], 3), 65537, rank_after(-shift)));
        CHECK(is_all(blocks[me], 3, 0) && is_all(at(blocks[me], 65540), ROOM - 65540, 0));
        ARMCI_Barrier();
    }
    free(buffer);
    release(blocks);
}

static void a_patch_of_a_matrix(void)
{
    static const int expected[4][5] = {{0}, {0, 0, 11, 22, 33}, {0, 0, 44, 55, 66}, {0}};
    int patch[2][3] = {{1, 2, 3}, {4, 5, 6}};
    int corner[2][2] = {{0}};
    int count[] = {sizeof patch[0], 2};
    int ten = 10;
    void **blocks = allocate(sizeof expected);
    const int proc = rank_after(1);
    int(*matrix)[5] = blocks[proc];

    CHECK_EQ(ARMCI_PutS(patch, (int[]){12}, &matrix[1][2], (int[]){20}, count, 1, proc), 0);
    CHECK_EQ(ARMCI_AccS(ARMCI_ACC_INT, &ten, patch, (int[]){12}, &matrix[1][2], (int[]){20}, count,
                        1, proc),
             0);
    CHECK_EQ(ARMCI_GetS(&matrix[1][3], (int[]){20}, corner, (int[]){8}, (int[]){8, 2}, 1, proc), 0);
    CHECK_BYTES(corner, ((int[]){22, 33, 55, 66}), sizeof corner);
    ARMCI_Barrier();
    CHECK_BYTES(blocks[me], expected, sizeof expected);
    release(blocks);
}

/* Two planes of rows, which run backwards at the target. Both sides have gaps, which stay zero. */
static void check_long_rows(int row)
{
    enum { ROWS = 35, PLANES = 2, GAP = 3 };
    const int pitch = row + GAP;
    const size_t bytes = (size_t)pitch * ROWS * PLANES;
    void **blocks = allocate(bytes);
    char *sent = zeroed(bytes, 1);
    char *found = zeroed(bytes, 1);
    const int proc = far_partner();
    void *last_row = at(blocks[proc], (size_t)pitch * (ROWS - 1));
    int forwards[] = {pitch, pitch * ROWS};
    int backwards[] = {-pitch, pitch * ROWS};
    int count[] = {row, ROWS, PLANES};

    for (int i = 0; i < ROWS * PLANES; i++)
        fill(at(sent, (size_t)i * (size_t)pitch), (size_t)row, i);
    CHECK_EQ(ARMCI_PutS(sent, forwards, last_row, backwards, count, 2, proc), 0);
    CHECK_EQ(ARMCI_GetS(last_row, backwards, found, forwards, count, 2, proc), 0);
    CHECK_BYTES(found, sent, bytes);
    ARMCI_Barrier();
    for (int i = 0; i < ROWS * PLANES; i++) {
        const int place = i - i % ROWS + ROWS - 1 - i % ROWS;

        CHECK_BYTES(at(blocks[me], (size_t)place * (size_t)pitch),
                    at(sent, (size_t)i * (size_t)pitch), (size_t)pitch);
    }
    free(found);
    free(sent);
    release(blocks);
}

/* Around the lengths from which rows are sent from where they lie, and then go by RDMA. */
static void long_rows_of_odd_lengths(void)
{
    static const int rows[] = {2 * KIB - 1, 2 * KIB, 2 * KIB + 1, 4 * KIB + 3};

    for (size_t i = 0; i < COUNT_OF(rows); i++)
        check_long_rows(rows[i]);
}

static void repeated_vector_destinations(void)
{
    void **blocks = allocate(3 * sizeof(long));
    const int proc = rank_after(-1);
    long *remote = blocks[proc];
    long values[] = {1, 20, 300};
    long two = 2;
    void *local[] = {&values[0], &values[1], &values[2]};
    armci_giov_t put = {local, (void *[]){remote, remote + 1, remote}, sizeof(long), 3};
    armci_giov_t add = {local, (void *[]){remote + 2, remote + 2, remote + 2}, sizeof(long), 3};
    armci_giov_t get = {(void *[]){remote + 2, remote, remote + 1}, local, sizeof(long), 3};

    CHECK_EQ(ARMCI_PutV(&put, 1, proc), 0);
    CHECK_EQ(ARMCI_AccV(ARMCI_ACC_LNG, &two, &add, 1, proc), 0);
    CHECK_EQ(ARMCI_GetV(&get, 1, proc), 0);
    CHECK_BYTES(values, ((long[]){642, 300, 20}), sizeof values);
    release(blocks);
}

/* (1 + 1i) + (2 + 3i)(4 + 5i) = -6 + 23i, at every length up to several vector registers. */
static void accumulates_of_each_type_and_length(void)
{
    enum { MOST = 35, ROOM = (MOST + 2) * sizeof(struct element) };
    void **blocks = allocate(ROOM);
    const int proc = far_partner();
    const size_t step = is_brief() ? MOST / 2 : 1;
    struct element source[MOST + 2];
    struct element expected[MOST + 2];
    struct element found[MOST + 2];

    for (int type = 0; type < ACC_TYPES; type++) {
        const size_t size = element_size(type);
        const struct element sum = make_element(type, size == part_size(type) ? 9 : -6, 23);
        struct element scale = make_element(type, 2, 3);
        void *remote = at(blocks[proc], part_size(type));

        fill_elements(type, source, MOST * size, make_element(type, 4, 5));
        for (size_t bytes = size; bytes <= MOST * size; bytes += size * step) {
            fill_elements(type, expected, bytes + size, make_element(type, 1, 1));
            ARMCI_Put(expected, remote, (int)(bytes + size), proc);
            CHECK_EQ(ARMCI_Acc(type, &scale, source, remote, (int)bytes, proc), 0);
            ARMCI_Get(remote, found, (int)(bytes + size), proc);
            fill_elements(type, expected, bytes, sum);
            CHECK_BYTES(found, expected, bytes + size);
        }
    }
    release(blocks);
}

static void single_values(void)
{
    struct values {
        int i;
        float f;
        long l;
        double d;
    };
    void **blocks = allocate(2 * sizeof(struct values));
    const int proc = rank_after(-1);
    struct values *remote = blocks[proc];
    const struct values expected[] = {{INT_MIN, 1.5F, LONG_MAX, -0.1}, {7, -2.25F, -9, 1e300}};
    armci_hdl_t handle;

    CHECK_EQ(ARMCI_PutValueFloat(1.5F, &remote[0].f, proc), 0);
    CHECK_EQ(ARMCI_PutValueInt(INT_MIN, &remote[0].i, proc), 0);
    CHECK_EQ(ARMCI_PutValueDouble(-0.1, &remote[0].d, proc), 0);
    CHECK_EQ(ARMCI_PutValueLong(LONG_MAX, &remote[0].l, proc), 0);
    ARMCI_INIT_HANDLE(&handle);
    CHECK_EQ(ARMCI_NbPutValueDouble(1e300, &remote[1].d, proc, &handle), 0);
    CHECK_EQ(ARMCI_NbPutValueLong(-9, &remote[1].l, proc, NULL), 0);
    CHECK_EQ(ARMCI_NbPutValueFloat(-2.25F, &remote[1].f, proc, &handle), 0);
    CHECK_EQ(ARMCI_NbPutValueInt(7, &remote[1].i, proc, &handle), 0);
    CHECK_EQ(ARMCI_Wait(&handle), 0);
    for (int i = 0; i < 2; i++) {
        CHECK_EQ(ARMCI_GetValueInt(&remote[i].i, proc), expected[i].i);
        CHECK_REAL(ARMCI_GetValueFloat(&remote[i].f, proc), expected[i].f);
        CHECK_EQ(ARMCI_GetValueLong(&remote[i].l, proc), expected[i].l);
        CHECK_REAL(ARMCI_GetValueDouble(&remote[i].d, proc), expected[i].d);
    }
    ARMCI_Barrier();
    CHECK_BYTES(blocks[me], expected, sizeof expected);
    release(blocks);
}

/* More segments than any one message holds, spread over two allocations. */
static void a_long_scatter_over_two_allocations(void)
{
    const int count = 2 * scaled(20000);
    void **halves[] = {allocate((size_t)count * 4), allocate((size_t)count * 4)};
    const int proc = far_partner();
    void **local = zeroed((size_t)count, sizeof *local);
    void **remote = zeroed((size_t)count, sizeof *remote);
    double *values = zeroed((size_t)count, sizeof *values);
    double half = 0.5;
    int wrong = 0;

    for (int i = 0; i < count; i++) {
        values[i] = i;
        local[i] = &values[i];
        remote[i] = (double *)halves[i % 2][proc] + (count - 1 - i) / 2;
    }
    ARMCI_PutV(&(armci_giov_t){local, remote, sizeof(double), count}, 1, proc);
    ARMCI_AccV(ARMCI_ACC_DBL, &half, &(armci_giov_t){local, remote, sizeof(double), count}, 1,
               proc);
    ARMCI_GetV(&(armci_giov_t){remote, local, sizeof(double), count}, 1, proc);
    for (int i = 0; i < count; i++)
        wrong += values[i] != 1.5 * i;
    CHECK_EQ(wrong, 0);
    free(values);
    free(remote);
    free(local);
    release(halves[0]);
    release(halves[1]);
}

static void local_copies(void)
{
    char matrix[] = "abcd"
                    "efgh"
                    "ijkl";
    char packed[8] = "";

    armci_write_strided(matrix + 1, 1, (int[]){4}, (int[]){2, 3}, packed);
    CHECK_TEXT(packed, "bcfgjk");
    ARMCI_Copy("1234", packed + 1, 4);
    CHECK_TEXT(packed, "b1234k");
    armci_read_strided(matrix + 2, 1, (int[]){4}, (int[]){2, 3}, packed);
    CHECK_TEXT(matrix, "abb1ef23ij4k");
}

static void the_stride_iterator(void)
{
    static const int offsets[] = {0, 10, 20, 100, 110, 120};
    char patch[128];
    stride_info_t rows;

    armci_stride_info_init(&rows, patch, 2, (int[]){10, 100}, (int[]){4, 3, 2});
    CHECK_EQ(armci_stride_info_size(&rows), 6);
    for (int row = 0; row < 6; row++) {
        CHECK(armci_stride_info_has_more(&rows));
        CHECK_EQ(armci_stride_info_pos(&rows), row);
        CHECK_EQ(armci_stride_info_seg_off(&rows), offsets[row]);
        CHECK(armci_stride_info_seg_ptr(&rows) == patch + offsets[row]);
        CHECK_EQ(armci_stride_info_seg_size(&rows), 4);
        CHECK_EQ(armci_stride_info_count(&rows), 6);
        armci_stride_info_next(&rows);
    }
    CHECK(!armci_stride_info_has_more(&rows));
    armci_stride_info_destroy(&rows);
}

FAMILY(transfer, CASE(contiguous_sizes_reach_every_rank, ANY_JOB),
       CASE(a_patch_of_a_matrix, ANY_JOB), CASE(long_rows_of_odd_lengths, ANY_JOB),
       CASE(repeated_vector_destinations, ANY_JOB),
       CASE(accumulates_of_each_type_and_length, ANY_JOB), CASE(single_values, ANY_JOB),
       CASE(a_long_scatter_over_two_allocations, ANY_JOB), CASE(local_copies, ANY_JOB),
       CASE(the_stride_iterator, ANY_JOB));
