/*
 * A const-correct program, in C that is C++ too. It gives a const argument wherever LONGARM_CONST
 * allows one, mostly from read-only memory, and fails if a value is wrong.
 */
#define LONGARM_CONST
#include <armcix.h>
#include <string.h>

#define MAX_RANKS 8
#define BYTES ((int)sizeof data)
#define EXPECT(condition) expect(condition, __LINE__)

struct block {
    double values[4];
    int flag;
};

static const double data[4] = {1, 2, 3, 4};
static const double two = 2;
static const int stride[] = {2 * sizeof(double)};
static const int count[] = {2 * sizeof(double), 2};

static int me;
static int peer;
static struct block *there;
static double got[4];

static void expect(int holds, int line)
{
    if (!holds)
        ARMCI_Error("a value is wrong at the line given as the code", line);
}

/* Also clears got. */
static int got_data_times(double factor)
{
    int same = 1;

    ARMCI_WaitAll();
    for (int i = 0; i < 4; i++)
        same &= got[i] == factor * data[i];
    memset(got, 0, sizeof got);
    return same;
}

static void contiguous(void)
{
    const double *source = there->values;

    ARMCI_Put(data, there, BYTES, peer);
    ARMCI_Acc(ARMCI_ACC_DBL, &two, data, there, BYTES, peer);
    ARMCI_Get(source, got, BYTES, peer);
    EXPECT(got_data_times(3));
    ARMCI_NbPut(data, there, BYTES, peer, NULL);
    ARMCI_NbAcc(ARMCI_ACC_DBL, &two, data, there, BYTES, peer, NULL);
    ARMCI_NbGet(source, got, BYTES, peer, NULL);
    EXPECT(got_data_times(3));
}

static void strided(void)
{
    const double *source = there->values;

    ARMCI_PutS(data, stride, there, stride, count, 1, peer);
    ARMCI_AccS(ARMCI_ACC_DBL, &two, data, stride, there, stride, count, 1, peer);
    ARMCI_GetS(source, stride, got, stride, count, 1, peer);
    EXPECT(got_data_times(3));
    ARMCI_NbPutS(data, stride, there, stride, count, 1, peer, NULL);
    ARMCI_NbAccS(ARMCI_ACC_DBL, &two, data, stride, there, stride, count, 1, peer, NULL);
    ARMCI_NbGetS(source, stride, got, stride, count, 1, peer, NULL);
    EXPECT(got_data_times(3));
}

static void vector(void)
{
    const void *sources[] = {data, there};
    void *destinations[] = {there, got};
    const armci_giov_t out = {sources, destinations, BYTES, 1};
    const armci_giov_t back = {sources + 1, destinations + 1, BYTES, 1};

    ARMCI_PutV(&out, 1, peer);
    ARMCI_AccV(ARMCI_ACC_DBL, &two, &out, 1, peer);
    ARMCI_GetV(&back, 1, peer);
    EXPECT(got_data_times(3));
    ARMCI_NbPutV(&out, 1, peer, NULL);
    ARMCI_NbAccV(ARMCI_ACC_DBL, &two, &out, 1, peer, NULL);
    ARMCI_NbGetV(&back, 1, peer, NULL);
    EXPECT(got_data_times(3));
}

static void flags_and_values(void)
{
    const struct block *source = there;

    ARMCI_Put_flag(data, there, BYTES, &there->flag, 1, peer);
    EXPECT(ARMCI_GetValueInt(&source->flag, peer) == 1);
    ARMCI_PutS_flag(data, stride, there, stride, count, 1, &there->flag, 2, peer);
    EXPECT(ARMCI_GetValueInt(&source->flag, peer) == 2);
    ARMCI_PutS_flag_dir(data, stride, there, stride, count, 1, &there->flag, 3, peer);
    EXPECT(ARMCI_GetValueDouble(source->values + 3, peer) == 4);
    ARMCI_PutValueLong(5, there, peer);
    EXPECT(ARMCI_GetValueLong(source, peer) == 5);
    ARMCI_PutValueFloat(6, there, peer);
    EXPECT(ARMCI_GetValueFloat(source, peer) == 6);
}

static void local_copies(void)
{
    stride_info_t walk;
    const stride_info_t *info = &walk;

    ARMCI_Copy(data, got, BYTES);
    EXPECT(got_data_times(1));
    armci_write_strided(data, 1, stride, count, (char *)got);
    EXPECT(got_data_times(1));
    armci_read_strided(got, 1, stride, count, (const char *)data);
    EXPECT(got_data_times(1));
    armci_msg_snd(1, data, BYTES, me);
    armci_msg_rcv(1, got, BYTES, NULL, me);
    EXPECT(got_data_times(1));

    armci_stride_info_init(&walk, got, 1, stride, count);
    EXPECT(armci_stride_info_count(info) == 2 && armci_stride_info_size(info) == 2);
    EXPECT(armci_stride_info_pos(info) == 0 && armci_stride_info_has_more(info));
    EXPECT(armci_stride_info_seg_ptr(info) == got && armci_stride_info_seg_off(info) == 0);
    EXPECT(armci_stride_info_seg_size(info) == count[0]);
}

static void collectives_of_one(const ARMCI_Group *group)
{
    int integer = 1;
    long wide = 2;
    long long wider = 3;
    float single = 4;
    void *table[] = {got};

    ARMCI_Copy(data, got, BYTES);
    armci_msg_group_barrier(group);
    armci_msg_group_bcast_scope(SCOPE_ALL, got, BYTES, me, group);
    armci_grp_clus_brdcst(got, BYTES, 0, 1, group);
    armci_msg_group_gop_scope(SCOPE_ALL, got, 4, "+", ARMCI_DOUBLE, group);
    armci_msg_group_dgop(got, 4, "+", group);
    EXPECT(got_data_times(1));
    armci_msg_group_igop(&integer, 1, "+", group);
    armci_msg_group_lgop(&wide, 1, "+", group);
    armci_msg_group_llgop(&wider, 1, "+", group);
    armci_msg_group_fgop(&single, 1, "+", group);
    armci_exchange_address_grp(table, 1, group);
    EXPECT(integer == 1 && wide == 2 && wider == 3 && single == 4 && table[0] == got);
}

static void memory_of_one(const ARMCI_Group *group)
{
    void *block;
    armci_meminfo_t own;
    const armci_meminfo_t *meminfo = &own;

    EXPECT(ARMCI_Malloc_group(&block, BYTES, group) == 0);
    ARMCI_Free_group(block, group);
    EXPECT(ARMCI_Malloc_group_memdev(&block, BYTES, group, "") == 0);
    ARMCI_Free_group(block, group);
    EXPECT(!ARMCI_Uses_shm_grp(group));
    ARMCIX_Destroy_mutexes_hdl(ARMCIX_Create_mutexes_hdl(1, group));
    ARMCI_Memget(sizeof data, &own, 0);
    EXPECT(ARMCI_Memat(meminfo, 0) == meminfo->addr);
    ARMCI_Memdt(meminfo, 0);
    ARMCI_Memctl(&own);
}

static void groups(void)
{
    static const int first[] = {0};
    const int own_rank[] = {me};
    ARMCI_Group made[4];
    const ARMCI_Group *group = made;
    int rank;
    int size;

    ARMCI_Group_create(1, own_rank, &made[0]);
    ARMCI_Group_create_child(1, first, &made[1], group);
    ARMCIX_Group_dup(group + 1, &made[2]);
    ARMCIX_Group_split(group + 2, 0, 0, &made[3]);
    group += 3;
    ARMCI_Group_rank(group, &rank);
    ARMCI_Group_size(group, &size);
    EXPECT(rank == 0 && size == 1 && ARMCI_Absolute_id(group, 0) == me);
#if LONGARM_HAVE_MPI
    EXPECT(armci_group_comm(group) == group->comm);
#endif
    ARMCI_GroupFence(group);
    ARMCI_Group_set_default(group);
    collectives_of_one(group);
    memory_of_one(group);
}

int main(void)
{
    void *table[MAX_RANKS];

    ARMCI_Init();
    me = armci_msg_me();
    peer = (me + 1) % armci_msg_nproc();
    EXPECT(armci_msg_nproc() <= MAX_RANKS && ARMCI_Malloc(table, sizeof *there) == 0);
    there = (struct block *)table[peer];
    contiguous();
    strided();
    vector();
    flags_and_values();
    local_copies();
    ARMCI_Barrier();
    groups();
    return ARMCI_Finalize();
}
