/*
 * The calls that doc/examples/hash_table.c makes, on MPI's one-sided operations, so that the same
 * program can race on both. There is one allocation, and every word has 64 bits. MPI's errors end
 * the job.
 */
#include <armcix.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define KEPT_OPERANDS ((size_t)1 << 20)

/* The header asks the library for this. */
const char LONGARM_ABI = 0;

static MPI_Win window;
static void **bases;
/* MPI may read operands until a flush, and the program's are its own again at once. */
static int64_t kept[KEPT_OPERANDS];
static size_t kept_count;

int ARMCI_Init(void)
{
    return MPI_Init(NULL, NULL);
}

int ARMCI_Finalize(void)
{
    return MPI_Finalize();
}

void ARMCI_Error(const char *message, int code)
{
    fprintf(stderr, "%s\n", message);
    MPI_Abort(MPI_COMM_WORLD, code);
    abort();
}

int armci_msg_me(void)
{
    int rank;

    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

int armci_msg_nproc(void)
{
    int size;

    MPI_Comm_size(MPI_COMM_WORLD, &size);
    return size;
}

double armci_timer(void)
{
    return MPI_Wtime();
}

void armci_msg_lgop(long *x, int n, const char *op)
{
    if (strcmp(op, "+") != 0)
        ARMCI_Error("only sums are supported", 1);
    MPI_Allreduce(MPI_IN_PLACE, x, n, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
}

/* With every hint that the program allows. */
int ARMCI_Malloc(void **table, armci_size_t bytes)
{
    MPI_Info hints;
    void *own;

    MPI_Info_create(&hints);
    MPI_Info_set(hints, "accumulate_ordering", "none");
    MPI_Info_set(hints, "accumulate_ops", "same_op_no_op");
    MPI_Info_set(hints, "same_size", "true");
    MPI_Info_set(hints, "same_disp_unit", "true");
    MPI_Info_set(hints, "acc_single_intrinsic", "true");
    MPI_Win_allocate(bytes, 1, hints, MPI_COMM_WORLD, &own, &window);
    MPI_Info_free(&hints);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    bases = table;
    return MPI_Allgather(&own, sizeof own, MPI_BYTE, table, sizeof own, MPI_BYTE, MPI_COMM_WORLD);
}

int ARMCI_Free(void *ptr)
{
    (void)ptr;
    MPI_Win_unlock_all(window);
    return MPI_Win_free(&window);
}

int ARMCI_WaitAll(void)
{
    kept_count = 0;
    return MPI_Win_flush_local_all(window);
}

void ARMCI_Barrier(void)
{
    MPI_Win_flush_all(window);
    MPI_Win_sync(window);
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Win_sync(window);
}

static MPI_Aint offset_of(const void *remote, int proc)
{
    return (MPI_Aint)((uintptr_t)remote - (uintptr_t)bases[proc]);
}

static MPI_Op sum_or_max(int op, int type)
{
    if (type != ARMCI_ACC_LNG || (op != ARMCIX_OP_ADD && op != ARMCIX_OP_MAX))
        ARMCI_Error("that operation is not supported", 1);
    return op == ARMCIX_OP_ADD ? MPI_SUM : MPI_MAX;
}

int64_t ARMCIX_Atomic(int op, int type, void *remote, int64_t operand, int64_t expected, int proc)
{
    int64_t old;

    (void)expected;
    MPI_Fetch_and_op(&operand, &old, MPI_INT64_T, proc, offset_of(remote, proc),
                     sum_or_max(op, type), window);
    MPI_Win_flush_local(proc, window);
    return old;
}

/* Word by word: MPI has no vector compare-and-swap, and a datatype may not name a word twice. */
int ARMCIX_NbAtomicV(int op, int type, void *const remotes[], const void *operands,
                     const void *expected, void *old, int count, int proc, armci_hdl_t *handle)
{
    (void)handle;
    if (kept_count + (size_t)count > KEPT_OPERANDS)
        ARMCI_WaitAll();

    const int64_t *values = memcpy(kept + kept_count, operands, (size_t)count * sizeof *kept);

    kept_count += (size_t)count;
    for (int i = 0; i < count; i++) {
        if (op == ARMCIX_OP_COMPARE_SWAP)
            MPI_Compare_and_swap(&values[i], (const int64_t *)expected + i, (int64_t *)old + i,
                                 MPI_INT64_T, proc, offset_of(remotes[i], proc), window);
        else
            MPI_Accumulate(&values[i], 1, MPI_INT64_T, proc, offset_of(remotes[i], proc), 1,
                           MPI_INT64_T, sum_or_max(op, type), window);
    }
    return 0;
}
