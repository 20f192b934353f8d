/* Extensions to ARMCI: those of ARMCI-MPI, and Longarm's own. */
#ifndef LONGARM_ARMCIX_H
#define LONGARM_ARMCIX_H

#include <stdint.h>

#include "armci.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Collective over parent. Members are ordered by key; a negative color joins no group. */
int ARMCIX_Group_split(longarm_const ARMCI_Group *parent, int color, int key, ARMCI_Group *group);
int ARMCIX_Group_dup(longarm_const ARMCI_Group *parent, ARMCI_Group *group);

/* Any number of mutex sets, each collective over a group. proc is a member's world rank. */
typedef struct armcix_mutex_hdl_s *armcix_mutex_hdl_t;
armcix_mutex_hdl_t ARMCIX_Create_mutexes_hdl(int count, longarm_const ARMCI_Group *group);
int ARMCIX_Destroy_mutexes_hdl(armcix_mutex_hdl_t set);
void ARMCIX_Lock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);
int ARMCIX_Trylock_hdl(armcix_mutex_hdl_t set, int mutex, int proc); /* 0 when acquired */
void ARMCIX_Unlock_hdl(armcix_mutex_hdl_t set, int mutex, int proc);

/* Advances the caller's outstanding operations. They also advance without it. */
void ARMCIX_Progress(void);

/* Contiguous transfers of any length. */
int ARMCIX_Put(const void *src, void *dst, size_t bytes, int proc);
int ARMCIX_Get(const void *src, void *dst, size_t bytes, int proc);
int ARMCIX_Acc(int type, const void *scale, const void *src, void *dst, size_t bytes, int proc);
int ARMCIX_NbPut(const void *src, void *dst, size_t bytes, int proc, armci_hdl_t *handle);
int ARMCIX_NbGet(const void *src, void *dst, size_t bytes, int proc, armci_hdl_t *handle);
int ARMCIX_NbAcc(int type, const void *scale, const void *src, void *dst, size_t bytes, int proc,
                 armci_hdl_t *handle);

/* Each returns the old value, and is atomic against the others and ARMCI_Rmw. */
int32_t ARMCIX_Compare_swap32(int32_t *remote, int32_t expected, int32_t desired, int proc);
int64_t ARMCIX_Compare_swap64(int64_t *remote, int64_t expected, int64_t desired, int proc);
int64_t ARMCIX_Fetch_add64(int64_t *remote, int64_t increment, int proc);

/* What an atomic or an accumulate leaves at its target. ARMCIX_OP_FETCH changes nothing. */
enum armcix_op_e {
    ARMCIX_OP_ADD,
    ARMCIX_OP_SET,
    ARMCIX_OP_COMPARE_SWAP,
    ARMCIX_OP_FETCH,
    ARMCIX_OP_MIN,
    ARMCIX_OP_MAX,
    ARMCIX_OP_AND,
    ARMCIX_OP_OR,
    ARMCIX_OP_XOR
};

/*
 * Atomics with any operation, on words of the type ARMCI_ACC_INT or ARMCI_ACC_LNG. The first
 * returns the old value; the others store it in old, unless that is NULL. Only
 * ARMCIX_OP_COMPARE_SWAP uses expected. In the vector forms, all three are arrays of the type.
 */
int64_t ARMCIX_Atomic(int op, int type, void *remote, int64_t operand, int64_t expected, int proc);
int ARMCIX_NbAtomic(int op, int type, void *remote, int64_t operand, int64_t expected, void *old,
                    int proc, armci_hdl_t *handle);
int ARMCIX_AtomicV(int op, int type, void *const remotes[], const void *operands,
                   const void *expected, void *old, int count, int proc);
int ARMCIX_NbAtomicV(int op, int type, void *const remotes[], const void *operands,
                     const void *expected, void *old, int count, int proc, armci_hdl_t *handle);

/* Accumulates with an operation and no scale. old receives the old values, packed, unless NULL. */
int ARMCIX_AccOp(int op, int type, const void *src, void *dst, size_t bytes, void *old, int proc);
int ARMCIX_AccOpS(int op, int type, const void *src, const int src_stride[], void *dst,
                  const int dst_stride[], const int count[], int levels, void *old, int proc);
int ARMCIX_AccOpV(int op, int type, const armci_giov_t *iov, int iov_len, void *old, int proc);
int ARMCIX_NbAccOp(int op, int type, const void *src, void *dst, size_t bytes, void *old, int proc,
                   armci_hdl_t *handle);
int ARMCIX_NbAccOpS(int op, int type, const void *src, const int src_stride[], void *dst,
                    const int dst_stride[], const int count[], int levels, void *old, int proc,
                    armci_hdl_t *handle);
int ARMCIX_NbAccOpV(int op, int type, const armci_giov_t *iov, int iov_len, void *old, int proc,
                    armci_hdl_t *handle);

/* A put, and after it ARMCIX_OP_SET or ARMCIX_OP_ADD of value on proc's *flag. */
int ARMCIX_Put_signal(const void *src, void *dst, size_t bytes, int64_t *flag, int op,
                      int64_t value, int proc);
int ARMCIX_NbPut_signal(const void *src, void *dst, size_t bytes, int64_t *flag, int op,
                        int64_t value, int proc, armci_hdl_t *handle);

enum armcix_comparison_e {
    ARMCIX_CMP_EQ,
    ARMCIX_CMP_NE,
    ARMCIX_CMP_LT,
    ARMCIX_CMP_LE,
    ARMCIX_CMP_GT,
    ARMCIX_CMP_GE
};

/* Waits until a word in the caller's own block compares so with value, and returns the word. */
int64_t ARMCIX_Wait_until(int type, const void *word, int comparison, int64_t value);

/* Collective. dst gets bytes from each member: all of its src, or the caller's part of that. */
int ARMCIX_Allgather(const void *src, void *dst, size_t bytes, const ARMCI_Group *group);
int ARMCIX_Alltoall(const void *src, void *dst, size_t bytes, const ARMCI_Group *group);

/*
 * Non-blocking transfers that report through queues. origin_id enters the caller's origin queue
 * when the local buffer is free (put) or filled (get). target_id enters proc's target queue when
 * the data is visible there (put) or has been read (get). ARMCIX_NO_ID enters no queue. A caller
 * that is far ahead of proc's collecting waits for it.
 */
#define ARMCIX_NO_ID UINT64_MAX

enum armcix_queue_e { ARMCIX_QUEUE_ORIGIN, ARMCIX_QUEUE_TARGET };

typedef struct {
    uint64_t id;
    int proc; /* the other side of the transfer */
} armcix_completion_t;

int ARMCIX_Put_completion(const void *src, void *dst, size_t bytes, int proc, uint64_t origin_id,
                          uint64_t target_id);
int ARMCIX_Get_completion(const void *src, void *dst, size_t bytes, int proc, uint64_t origin_id,
                          uint64_t target_id);
int ARMCIX_Probe_completion(int queue, armcix_completion_t *completion); /* 1 if it took one */
int ARMCIX_Wait_completion(int queue, armcix_completion_t *completion);

/* The running library's version, as "MAJOR.MINOR.PATCH". Needs no ARMCI_Init. */
const char *ARMCIX_Version(void);
/* How the caller reaches proc: "shm", "ofi", "verbs" or "tcp". */
const char *ARMCIX_Path(int proc);
/* Reads one of the caller's counters. Returns non-zero if there is none of that name. */
int ARMCIX_Counter(const char *name, uint64_t *value);

/* Walks the rows of a strided patch. Needs no ARMCI_Init. */
typedef struct {
    char *base_ptr;
    int stride_levels;
    int stride_arr[ARMCI_MAX_STRIDE_LEVEL];
    int seg_count[ARMCI_MAX_STRIDE_LEVEL + 1];
    int size;
    int pos;
    int itr[ARMCI_MAX_STRIDE_LEVEL];
} stride_info_t;

void armci_stride_info_init(stride_info_t *info, void *patch, int levels, const int *stride,
                            const int *count);
void armci_stride_info_destroy(stride_info_t *info);
int armci_stride_info_count(longarm_const stride_info_t *info);
int armci_stride_info_size(longarm_const stride_info_t *info);
int armci_stride_info_pos(longarm_const stride_info_t *info);
int armci_stride_info_has_more(longarm_const stride_info_t *info);
void armci_stride_info_next(stride_info_t *info);
void *armci_stride_info_seg_ptr(longarm_const stride_info_t *info);
int armci_stride_info_seg_size(longarm_const stride_info_t *info);
int armci_stride_info_seg_off(longarm_const stride_info_t *info);

#ifdef __cplusplus
}
#endif

#endif
