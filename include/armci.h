/*
 * ARMCI: one-sided put, get and accumulate on collectively allocated memory.
 *
 * Ranks are those of the initial communicator unless a call says otherwise. Calls that return int
 * give 0 on success. A bad argument ends the job with a message.
 */
#ifndef LONGARM_ARMCI_H
#define LONGARM_ARMCI_H

#include <stddef.h>

#include "armci_config.h"

#if LONGARM_HAVE_MPI
#include <mpi.h>
typedef MPI_Comm armci_comm_t;
#else
typedef int armci_comm_t;
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* ARMCI_Group's layout follows the MPI, so code compiled for another one must fail to link. */
#if !LONGARM_HAVE_MPI
#define LONGARM_ABI armci_built_without_mpi
#elif defined(OPEN_MPI)
#define LONGARM_ABI armci_built_with_open_mpi
#elif defined(MPICH_VERSION)
#define LONGARM_ABI armci_built_with_mpich
#else
#define LONGARM_ABI armci_built_with_other_mpi
#endif
extern const char LONGARM_ABI;
#ifdef __GNUC__
/* A constructor, since the linker may discard unused data. */
__attribute__((constructor)) static void longarm_abi_check(void)
{
    (void)*(const volatile char *)&LONGARM_ABI;
}
#endif

/*
 * Define LONGARM_CONST before including any of these headers, and whatever a call only reads is
 * const. That cannot be the default: wrappers, declarations and pointers to these functions are
 * written with the classic types, and in C++ an overload would break `auto put = ARMCI_Put`.
 */
#ifdef LONGARM_CONST
#define longarm_const const
#else
#define longarm_const
#endif

#define ARMCI_MAX_STRIDE_LEVEL 8

enum ARMCI_Acc_e {
    ARMCI_ACC_INT,
    ARMCI_ACC_LNG,
    ARMCI_ACC_FLT,
    ARMCI_ACC_DBL,
    ARMCI_ACC_CPL, /* a pair of floats */
    ARMCI_ACC_DCP  /* a pair of doubles */
};

enum ARMCI_Rmw_e { ARMCI_FETCH_AND_ADD, ARMCI_FETCH_AND_ADD_LONG, ARMCI_SWAP, ARMCI_SWAP_LONG };

enum armci_domain_e { ARMCI_DOMAIN_SMP };

typedef long armci_size_t;
typedef int armci_domain_t;

/* ptr_array_len segments of the same length. */
typedef struct {
    longarm_const void **src_ptr_array;
    void **dst_ptr_array;
    int bytes;
    int ptr_array_len;
} armci_giov_t;

/* Names any number of non-blocking operations. It may be copied, moved or dropped. */
typedef struct armci_hdl_s {
    unsigned int opaque[2];
} armci_hdl_t;

/* May be copied by value. comm is MPI_COMM_NULL outside the group, or if MPI is not running. */
typedef struct {
    armci_comm_t comm;
    armci_comm_t reserved;
    size_t opaque[2];
    int rank;
    int size;
} ARMCI_Group;

/* A block from ARMCI_Memget. Any rank that is given a copy can reach it at armci_addr on cpid. */
typedef struct armci_meminfo_ds {
    char *armci_addr;
    char *addr;
    size_t size;
    int cpid;
    long idlist[128];
} armci_meminfo_t;

/* Start and end. Init and Finalize are collective, and counted. */
int ARMCI_Init(void);
int ARMCI_Init_args(int *argc, char ***argv);
int ARMCI_Init_thread(int level);
#if LONGARM_HAVE_MPI
int ARMCI_Init_thread_comm(int level, MPI_Comm comm);
int ARMCI_Init_mpi_comm(MPI_Comm comm); /* returns 1, as Global Arrays requires */
#endif
int ARMCI_Initialized(void);
int ARMCI_Finalize(void);
void ARMCI_Cleanup(void);
void ARMCI_Error(const char *message, int code);

/* Memory. A collective allocation that fails returns non-zero on every rank. */
int ARMCI_Malloc(void **table, armci_size_t bytes);
int ARMCI_Malloc_group(void **table, armci_size_t bytes, longarm_const ARMCI_Group *group);
int ARMCI_Malloc_memdev(void **table, armci_size_t bytes, const char *device);
int ARMCI_Malloc_group_memdev(void **table, armci_size_t bytes, longarm_const ARMCI_Group *group,
                              const char *device);
int ARMCI_Free(void *ptr);
int ARMCI_Free_group(void *ptr, longarm_const ARMCI_Group *group);
int ARMCI_Free_memdev(void *ptr);
void *ARMCI_Malloc_local(armci_size_t bytes);
int ARMCI_Free_local(void *ptr);
void ARMCI_Memget(size_t bytes, armci_meminfo_t *meminfo, int flags);
void *ARMCI_Memat(longarm_const armci_meminfo_t *meminfo, long offset);
void ARMCI_Memdt(longarm_const armci_meminfo_t *meminfo, long offset);
void ARMCI_Memctl(armci_meminfo_t *meminfo);
void ARMCI_Access_begin(void *ptr);
void ARMCI_Access_end(void *ptr);
void ARMCI_Set_shm_limit(unsigned long bytes);
int ARMCI_Uses_shm(void);
int ARMCI_Uses_shm_grp(longarm_const ARMCI_Group *group);

/* Contiguous transfers. An accumulate is dst += scale * src, atomic for each element. */
int ARMCI_Put(longarm_const void *src, void *dst, int bytes, int proc);
int ARMCI_Get(longarm_const void *src, void *dst, int bytes, int proc);
int ARMCI_Acc(int type, longarm_const void *scale, longarm_const void *src, void *dst, int bytes,
              int proc);
int ARMCI_NbPut(longarm_const void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int ARMCI_NbGet(longarm_const void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int ARMCI_NbAcc(int type, longarm_const void *scale, longarm_const void *src, void *dst, int bytes,
                int proc, armci_hdl_t *handle);

/* Strided transfers. count has levels + 1 entries; count[0] and the strides are in bytes. */
int ARMCI_PutS(longarm_const void *src, longarm_const int src_stride[], void *dst,
               longarm_const int dst_stride[], longarm_const int count[], int levels, int proc);
int ARMCI_GetS(longarm_const void *src, longarm_const int src_stride[], void *dst,
               longarm_const int dst_stride[], longarm_const int count[], int levels, int proc);
int ARMCI_AccS(int type, longarm_const void *scale, longarm_const void *src,
               longarm_const int src_stride[], void *dst, longarm_const int dst_stride[],
               longarm_const int count[], int levels, int proc);
int ARMCI_NbPutS(longarm_const void *src, longarm_const int src_stride[], void *dst,
                 longarm_const int dst_stride[], longarm_const int count[], int levels, int proc,
                 armci_hdl_t *handle);
int ARMCI_NbGetS(longarm_const void *src, longarm_const int src_stride[], void *dst,
                 longarm_const int dst_stride[], longarm_const int count[], int levels, int proc,
                 armci_hdl_t *handle);
int ARMCI_NbAccS(int type, longarm_const void *scale, longarm_const void *src,
                 longarm_const int src_stride[], void *dst, longarm_const int dst_stride[],
                 longarm_const int count[], int levels, int proc, armci_hdl_t *handle);

/* Vector transfers. Segments take effect in order. */
int ARMCI_PutV(longarm_const armci_giov_t *iov, int iov_len, int proc);
int ARMCI_GetV(longarm_const armci_giov_t *iov, int iov_len, int proc);
int ARMCI_AccV(int type, longarm_const void *scale, longarm_const armci_giov_t *iov, int iov_len,
               int proc);
int ARMCI_NbPutV(longarm_const armci_giov_t *iov, int iov_len, int proc, armci_hdl_t *handle);
int ARMCI_NbGetV(longarm_const armci_giov_t *iov, int iov_len, int proc, armci_hdl_t *handle);
int ARMCI_NbAccV(int type, longarm_const void *scale, longarm_const armci_giov_t *iov, int iov_len,
                 int proc, armci_hdl_t *handle);

/* Single values. */
int ARMCI_PutValueInt(int value, void *dst, int proc);
int ARMCI_PutValueLong(long value, void *dst, int proc);
int ARMCI_PutValueFloat(float value, void *dst, int proc);
int ARMCI_PutValueDouble(double value, void *dst, int proc);
int ARMCI_NbPutValueInt(int value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueLong(long value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueFloat(float value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_NbPutValueDouble(double value, void *dst, int proc, armci_hdl_t *handle);
int ARMCI_GetValueInt(longarm_const void *src, int proc);
long ARMCI_GetValueLong(longarm_const void *src, int proc);
float ARMCI_GetValueFloat(longarm_const void *src, int proc);
double ARMCI_GetValueDouble(longarm_const void *src, int proc);

/* A put, then value stored in the target's *flag once all the data is visible there. */
int ARMCI_Put_flag(longarm_const void *src, void *dst, int bytes, int *flag, int value, int proc);
int ARMCI_PutS_flag(longarm_const void *src, longarm_const int src_stride[], void *dst,
                    longarm_const int dst_stride[], longarm_const int count[], int levels,
                    int *flag, int value, int proc);
int ARMCI_PutS_flag_dir(longarm_const void *src, longarm_const int src_stride[], void *dst,
                        longarm_const int dst_stride[], longarm_const int count[], int levels,
                        int *flag, int value, int proc);

/* Notifies proc, behind earlier puts to it. Returns the number of notifications sent to it. */
int armci_notify(int proc);
/* Awaits proc's next notification and stores its number. Returns the number received so far. */
int armci_notify_wait(int proc, int *awaited);

/* Local completion. A NULL handle is completed by WaitProc, WaitAll or a fence. */
void ARMCI_INIT_HANDLE(armci_hdl_t *handle);
void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle);
void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle);
int ARMCI_Wait(armci_hdl_t *handle);
int ARMCI_Test(armci_hdl_t *handle); /* 0 when complete */
int ARMCI_WaitProc(int proc);
int ARMCI_WaitAll(void);

/* Saves a call that would cost as much as a short transfer. The function remains. */
#ifdef __GNUC__
static __inline__ void longarm_init_handle(armci_hdl_t *handle)
{
    if (handle)
        handle->opaque[0] = handle->opaque[1] = 0;
    else
        ARMCI_INIT_HANDLE(handle);
}
#define ARMCI_INIT_HANDLE(handle) longarm_init_handle(handle)
#endif

/* Remote completion, of non-blocking operations too. */
void ARMCI_Fence(int proc);
void ARMCI_GroupFence(longarm_const ARMCI_Group *group);
void ARMCI_AllFence(void);
void ARMCI_Barrier(void);

/* Leaves the old value in *local. A swap takes its new value from there. */
int ARMCI_Rmw(int op, void *local, void *remote, int increment, int proc);

/* Mutexes. Unlock first completes the caller's operations on every target. */
int ARMCI_Create_mutexes(int count);
int ARMCI_Destroy_mutexes(void);
void ARMCI_Lock(int mutex, int proc);
void ARMCI_Unlock(int mutex, int proc);

/* Groups. Creation is collective over the members; ranks are the default or the given parent's. */
void ARMCI_Group_create(int size, longarm_const int *ranks, ARMCI_Group *group);
void ARMCI_Group_create_child(int size, longarm_const int *ranks, ARMCI_Group *group,
                              longarm_const ARMCI_Group *parent);
void ARMCI_Group_free(ARMCI_Group *group);
int ARMCI_Group_rank(longarm_const ARMCI_Group *group,
                     int *rank); /* outside the group: -1, and non-zero */
void ARMCI_Group_size(longarm_const ARMCI_Group *group, int *size);
void ARMCI_Group_set_default(longarm_const ARMCI_Group *group);
void ARMCI_Group_get_default(ARMCI_Group *group);
void ARMCI_Group_get_world(ARMCI_Group *group);
int ARMCI_Absolute_id(longarm_const ARMCI_Group *group, int group_rank);
#if LONGARM_HAVE_MPI
MPI_Comm armci_group_comm(longarm_const ARMCI_Group *group);
#endif

/* Domains: equal blocks of consecutive ranks that can load and store each other's memory. */
int armci_domain_count(armci_domain_t domain);
int armci_domain_nprocs(armci_domain_t domain, int id);
int armci_domain_id(armci_domain_t domain, int proc);
int armci_domain_my_id(armci_domain_t domain);
int armci_domain_glob_proc_id(armci_domain_t domain, int id, int local_proc);
int armci_domain_same_id(armci_domain_t domain, int proc);
int armci_sameclusnode(int proc);
int ARMCI_Same_node(int proc);

/* Local copies: write_strided packs a patch into buffer, and read_strided unpacks it. */
void ARMCI_Copy(longarm_const void *src, void *dst, int bytes);
void armci_write_strided(longarm_const void *patch, int levels, longarm_const int stride[],
                         longarm_const int count[], char *buffer);
void armci_read_strided(void *patch, int levels, longarm_const int stride[],
                        longarm_const int count[], longarm_const char *buffer);

#ifdef __cplusplus
}
#endif

#include "message.h"
#include "parmci.h"

#endif
