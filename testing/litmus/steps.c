/*
 * Calls within a node, one to a function, for check-order to follow instruction by instruction. It
 * runs each and prints its address, stops for the tracer with SIGUSR1, and then runs each again.
 */
#include <armcix.h>
#include <signal.h>
#include <stdio.h>

/* A step's transfer lies in data. flag is for the calls that write a second address. */
struct block {
    double data[128];
    int flag;
};

static struct block *block;
static double local[128];
static double one = 1;
static long old;
static armci_hdl_t handle;
static int strides[] = {32, 128};
static int counts[] = {16, 2, 2};
static void *local_segments[] = {local, local + 4};
static void *remote_segments[2];
static armci_giov_t outward = {local_segments, remote_segments, 8, 2};
static armci_giov_t inward = {remote_segments, local_segments, 8, 2};

#define DATA (block->data)
#define WORD ((void *)block->data)
#define DOUBLES ARMCI_ACC_DBL, &one

#define STEPS(X)                                                                                   \
    X(load, local[0] = *(volatile double *)DATA)                                                   \
    X(store, *(volatile double *)DATA = 1)                                                         \
    X(put, ARMCI_Put(local, DATA, 8, 0))                                                           \
    X(put_long, ARMCI_Put(local, DATA, 256, 0))                                                    \
    X(put_nb, ARMCI_NbPut(local, DATA, 8, 0, &handle))                                             \
    X(put_value, ARMCI_PutValueInt(1, DATA, 0))                                                    \
    X(put_2d, ARMCI_PutS(local, strides, DATA, strides, counts, 1, 0))                             \
    X(put_3d, ARMCI_PutS(local, strides, DATA, strides, counts, 2, 0))                             \
    X(put_vector, ARMCI_PutV(&outward, 1, 0))                                                      \
    X(put_ids, ARMCIX_Put_completion(local, DATA, 8, 0, ARMCIX_NO_ID, ARMCIX_NO_ID))               \
    X(acc, ARMCI_Acc(DOUBLES, local, DATA, 8, 0))                                                  \
    X(acc_long, ARMCI_Acc(DOUBLES, local, DATA, 64, 0))                                            \
    X(acc_2d, ARMCI_AccS(DOUBLES, local, strides, DATA, strides, counts, 1, 0))                    \
    X(acc_3d, ARMCI_AccS(DOUBLES, local, strides, DATA, strides, counts, 2, 0))                    \
    X(acc_vector, ARMCI_AccV(DOUBLES, &outward, 1, 0))                                             \
    X(get, ARMCI_Get(DATA, local, 8, 0))                                                           \
    X(get_long, ARMCI_Get(DATA, local, 256, 0))                                                    \
    X(get_nb, ARMCI_NbGet(DATA, local, 8, 0, &handle); ARMCI_Wait(&handle))                        \
    X(get_value, old = ARMCI_GetValueInt(DATA, 0))                                                 \
    X(get_2d, ARMCI_GetS(DATA, strides, local, strides, counts, 1, 0))                             \
    X(get_3d, ARMCI_GetS(DATA, strides, local, strides, counts, 2, 0))                             \
    X(get_vector, ARMCI_GetV(&inward, 1, 0))                                                       \
    X(get_ids, ARMCIX_Get_completion(DATA, local, 8, 0, ARMCIX_NO_ID, ARMCIX_NO_ID))               \
    X(atomic_add, ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &old, DATA, 1, 0))                                \
    X(atomic_swap, old = 1; ARMCI_Rmw(ARMCI_SWAP_LONG, &old, DATA, 0, 0))                          \
    X(atomic_compare, ARMCIX_Compare_swap64(WORD, 1, 2, 0))                                        \
    X(flag, ARMCI_Put_flag(local, DATA, 8, &block->flag, 1, 0))                                    \
    X(flag_2d, ARMCI_PutS_flag(local, strides, DATA, strides, counts, 1, &block->flag, 1, 0))      \
    X(fence, ARMCI_Fence(0))                                                                       \
    X(fence_all, ARMCI_AllFence())                                                                 \
    X(lock, ARMCI_Lock(0, 0))                                                                      \
    X(unlock, ARMCI_Unlock(0, 0))                                                                  \
    X(notify, armci_notify(0))                                                                     \
    X(notify_wait, armci_notify_wait(0, NULL))

#define DEFINE(name, body)                                                                         \
    static void step_##name(void)                                                                  \
    {                                                                                              \
        body;                                                                                      \
    }
STEPS(DEFINE)

#define LIST(name, body) {#name, step_##name},
/* Volatile, so that each is really called. */
static const volatile struct {
    const char *name;
    void (*run)(void);
} steps[] = {STEPS(LIST)};

int main(void)
{
    const size_t count = sizeof steps / sizeof *steps;
    void *table[1] = {NULL};

    ARMCI_Init();
    if (armci_msg_nproc() != 1 || ARMCI_Malloc(table, sizeof *block) != 0 || !table[0] ||
        ARMCI_Create_mutexes(1) != 0) {
        fputs("steps: this needs a job of one rank, and a little memory\n", stderr);
        return 1;
    }
    block = table[0];
    *block = (struct block){0};
    remote_segments[0] = DATA;
    remote_segments[1] = DATA + 4;
    printf("%p %p\n", WORD, (void *)&block->flag);
    for (size_t i = 0; i < count; i++) {
        steps[i].run();
        printf("%s %jx\n", steps[i].name, (uintmax_t)(uintptr_t)steps[i].run);
    }
    if (fclose(stdout) != 0 || raise(SIGUSR1) != 0)
        ARMCI_Error("cannot hand over to the tracer", 1);
    for (size_t i = 0; i < count; i++)
        steps[i].run();
    return ARMCI_Finalize();
}
