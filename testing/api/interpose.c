/* A profiling tool's view: its own ARMCI_ functions see the program's calls, and no others. */
#include "support/common.h"

static struct {
    int inits, mallocs, puts, gets, strided_gets, waits, fences, barriers, notices;
} seen;

int ARMCI_Init_args(int *argc, char ***argv)
{
    seen.inits++;
    return PARMCI_Init_args(argc, argv);
}

int ARMCI_Malloc(void **table, armci_size_t bytes)
{
    seen.mallocs++;
    return PARMCI_Malloc(table, bytes);
}

int ARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    seen.puts++;
    return PARMCI_Put(src, dst, bytes, proc);
}

int ARMCI_Get(void *src, void *dst, int bytes, int proc)
{
    seen.gets++;
    return PARMCI_Get(src, dst, bytes, proc);
}

int ARMCI_NbGetS(void *src, int src_stride[], void *dst, int dst_stride[], int count[], int levels,
                 int proc, armci_hdl_t *handle)
{
    seen.strided_gets++;
    return PARMCI_NbGetS(src, src_stride, dst, dst_stride, count, levels, proc, handle);
}

int ARMCI_Wait(armci_hdl_t *handle)
{
    seen.waits++;
    return PARMCI_Wait(handle);
}

void ARMCI_AllFence(void)
{
    seen.fences++;
    PARMCI_AllFence();
}

void armci_msg_barrier(void)
{
    seen.barriers++;
    parmci_msg_barrier();
}

int armci_notify(int proc)
{
    seen.notices++;
    return parmci_notify(proc);
}

static void each_call_is_seen_once(void)
{
    void **blocks = allocate(sizeof(int));
    const int proc = far_partner();
    int values[] = {me + 1, 0, 0, 0, 0};
    armci_hdl_t handle;

    ARMCI_Put(&values[0], blocks[proc], sizeof(int), proc);
    ARMCI_Get(blocks[proc], &values[1], sizeof(int), proc);
    ARMCI_INIT_HANDLE(&handle);
    ARMCI_NbGetS(blocks[proc], NULL, &values[2], NULL, (int[]){sizeof(int)}, 0, proc, &handle);
    ARMCI_Wait(&handle);
    ARMCI_AllFence();
    armci_notify(proc);
    armci_msg_barrier();

    /* A library could build these from the calls above. */
    ARMCI_PutValueInt(me + 1, blocks[proc], proc);
    ARMCI_GetS(blocks[proc], NULL, &values[3], NULL, (int[]){sizeof(int)}, 0, proc);
    values[4] = ARMCI_GetValueInt(blocks[proc], proc);
    ARMCI_Create_mutexes(1);
    ARMCI_Lock(0, proc);
    ARMCI_Unlock(0, proc);
    ARMCI_Destroy_mutexes();
    ARMCI_Barrier();
    release(blocks);
    for (size_t i = 0; i < COUNT_OF(values); i++)
        CHECK_EQ(values[i], me + 1);
    CHECK_BYTES(&seen, ((int[]){1, 1, 1, 1, 1, 1, 1, 1, 1}), sizeof seen);
}

FAMILY(interpose, CASE(each_call_is_seen_once, ANY_JOB));

int main(int argc, char **argv)
{
    return ranks_main(argc, argv, (const struct test_family *[]){&interpose_family}, 1);
}
