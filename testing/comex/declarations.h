/*
 * What a program that was built on ComEx takes its libarmci to have. This is written apart from
 * armci/comex/api.h, so that a mistake in either shows.
 */
#ifndef TESTING_COMEX_DECLARATIONS_H
#define TESTING_COMEX_DECLARATIONS_H

#include <mpi.h>
#include <stddef.h>

enum { SWAP_INT = 10, SWAP_LONG = 11, ADD_INT = 12, ADD_LONG = 13 };
enum { ACC_INT = 37, ACC_DBL = 38, ACC_FLT = 39, ACC_CPL = 40, ACC_DCP = 41, ACC_LNG = 42 };
enum { OF_INT = -99, OF_LONG = -101, OF_LONG_LONG = -102, OF_FLOAT = -306, OF_DOUBLE = -307 };
enum { ALL = 333, NODE = 337, MASTERS = 339 };
enum { SMP = 0, WORLD = 0 };

/* Handles and groups are ints. */

struct vector {
    void **src;
    void **dst;
    int segments;
    int bytes;
};

struct meminfo {
    char *remote;
    char *local;
    size_t size;
    int owner;
    long spare[128];
};

struct walk {
    char *base;
    int words[28];
};

extern MPI_Comm ARMCI_COMM_WORLD;
extern int ARMCI_Default_Proc_Group;

int ARMCI_Init(void);
int ARMCI_Init_args(int *argc, char ***argv);
int ARMCI_Init_mpi_comm(MPI_Comm comm);
int ARMCI_Initialized(void);
void ARMCI_Finalize(void);
int armci_msg_me(void);
int armci_msg_nproc(void);
void armci_msg_finalize(void);

int ARMCI_Malloc(void **table, long bytes);
int ARMCI_Malloc_memdev(void **table, long bytes, const char *device);
int ARMCI_Malloc_group(void **table, long bytes, int *group);
int ARMCI_Malloc_group_memdev(void **table, long bytes, int *group, const char *device);
int ARMCI_Free(void *block);
int ARMCI_Free_memdev(void *block);
int ARMCI_Free_group(void *block, int *group);
void *ARMCI_Malloc_local(long bytes);
int ARMCI_Free_local(void *block);
void ARMCI_Memget(size_t bytes, struct meminfo *info, int flags);
void *ARMCI_Memat(struct meminfo *info, long offset);
void ARMCI_Memctl(struct meminfo *info);

#define PLAIN void *src, void *dst, int bytes
#define STRIDED void *src, int *src_stride, void *dst, int *dst_stride, int *count, int levels
#define VECTOR struct vector *entries, int length
#define SCALED int type, void *scale

int ARMCI_Put(PLAIN, int proc);
int PARMCI_Put(PLAIN, int proc);
int ARMCI_Get(PLAIN, int proc);
int ARMCI_Acc(SCALED, PLAIN, int proc);
int ARMCI_NbPut(PLAIN, int proc, int *handle);
int ARMCI_NbGet(PLAIN, int proc, int *handle);
int ARMCI_PutS(STRIDED, int proc);
int ARMCI_GetS(STRIDED, int proc);
int ARMCI_AccS(SCALED, STRIDED, int proc);
int ARMCI_NbPutS(STRIDED, int proc, int *handle);
int ARMCI_NbGetS(STRIDED, int proc, int *handle);
int ARMCI_NbAccS(SCALED, STRIDED, int proc, int *handle);
int ARMCI_PutV(VECTOR, int proc);
int ARMCI_GetV(VECTOR, int proc);
int ARMCI_AccV(SCALED, VECTOR, int proc);
int ARMCI_NbPutV(VECTOR, int proc, int *handle);
int ARMCI_NbGetV(VECTOR, int proc, int *handle);
int ARMCI_NbAccV(SCALED, VECTOR, int proc, int *handle);
int ARMCI_PutS_flag(STRIDED, int *flag, int value, int proc);
int ARMCI_PutValueInt(int value, void *dst, int proc);
int ARMCI_NbPutValueDouble(double value, void *dst, int proc, int *handle);
int ARMCI_GetValueInt(void *src, int proc);
long ARMCI_GetValueLong(void *src, int proc);
double ARMCI_GetValueDouble(void *src, int proc);
int ARMCI_Rmw(int op, void *local, void *remote, int increment, int proc);

int ARMCI_Wait(int *handle);
int ARMCI_Test(int *handle);
int ARMCI_WaitProc(int proc);
int ARMCI_WaitAll(void);
void ARMCI_SET_AGGREGATE_HANDLE(int *handle);
void ARMCI_UNSET_AGGREGATE_HANDLE(int *handle);
void ARMCI_Fence(int proc);
void ARMCI_GroupFence(int *group);
void ARMCI_AllFence(void);
void ARMCI_Barrier(void);

int ARMCI_Create_mutexes(int count);
int ARMCI_Destroy_mutexes(void);
void ARMCI_Lock(int mutex, int proc);
void ARMCI_Unlock(int mutex, int proc);

void ARMCI_Group_create(int size, int *ranks, int *group);
void ARMCI_Group_create_child(int size, int *ranks, int *group, int *parent);
void ARMCI_Group_free(int *group);
int ARMCI_Group_rank(int *group, int *rank);
void ARMCI_Group_size(int *group, int *size);
void ARMCI_Group_set_default(int *group);
void ARMCI_Group_get_default(int *group);
void ARMCI_Group_get_world(int *group);
int ARMCI_Absolute_id(int *group, int rank);
MPI_Comm armci_group_comm(int *group);

int armci_domain_count(int domain);
int armci_domain_nprocs(int domain, int id);
int armci_domain_my_id(int domain);

void armci_msg_snd(int tag, void *buffer, int bytes, int to);
void armci_msg_rcv(int tag, void *buffer, int capacity, int *received, int from);
void armci_msg_barrier(void);
void armci_msg_group_barrier(int *group);
void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right);
void armci_msg_bcast(void *buffer, int bytes, int root);
void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root);
void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root, int *group);
void armci_msg_sel_scope(int scope, void *record, int bytes, char *op, int type, int contributes);
void armci_msg_igop(int *x, int n, char *op);
void armci_msg_dgop(double *x, int n, char *op);
void armci_msg_gop_scope(int scope, void *x, int n, char *op, int type);
void armci_msg_group_lgop(long *x, int n, char *op, int *group);
void armci_msg_group_gop_scope(int scope, void *x, int n, char *op, int type, int *group);
void armci_exchange_address(void **table, int n);

void armci_write_strided(void *patch, int levels, int *stride, int *count, char *buffer);
void armci_stride_info_init(struct walk *walk, void *patch, int levels, const int *stride,
                            const int *count);
int armci_stride_info_has_more(struct walk *walk);
void armci_stride_info_next(struct walk *walk);
void *armci_stride_info_seg_ptr(struct walk *walk);

#endif
