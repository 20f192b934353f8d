/*
 * Profiling names. Each function here is the implementation of its namesake without the P, which is
 * a weak alias: a tool may define that name and call this one. The library calls neither.
 */
#ifndef LONGARM_PARMCI_H
#define LONGARM_PARMCI_H

#include "armci.h"

#ifdef __cplusplus
extern "C" {
#endif

int PARMCI_Init(void);
int PARMCI_Init_args(int *argc, char ***argv);
int PARMCI_Init_thread(int level);
#if LONGARM_HAVE_MPI
int PARMCI_Init_thread_comm(int level, MPI_Comm comm);
int PARMCI_Init_mpi_comm(MPI_Comm comm);
#endif
int PARMCI_Initialized(void);
int PARMCI_Finalize(void);
int PARMCI_Malloc(void **table, armci_size_t bytes);
int PARMCI_Malloc_group(void **table, armci_size_t bytes, longarm_const ARMCI_Group *group);
int PARMCI_Malloc_memdev(void **table, armci_size_t bytes, const char *device);
int PARMCI_Malloc_group_memdev(void **table, armci_size_t bytes, longarm_const ARMCI_Group *group,
                               const char *device);
int PARMCI_Free(void *ptr);
int PARMCI_Free_group(void *ptr, longarm_const ARMCI_Group *group);
int PARMCI_Free_memdev(void *ptr);
void *PARMCI_Malloc_local(armci_size_t bytes);
int PARMCI_Free_local(void *ptr);
void PARMCI_Memget(size_t bytes, armci_meminfo_t *meminfo, int flags);
void *PARMCI_Memat(longarm_const armci_meminfo_t *meminfo, long offset);
void PARMCI_Memdt(longarm_const armci_meminfo_t *meminfo, long offset);
void PARMCI_Memctl(armci_meminfo_t *meminfo);
void PARMCI_Access_begin(void *ptr);
void PARMCI_Access_end(void *ptr);
int PARMCI_Put(longarm_const void *src, void *dst, int bytes, int proc);
int PARMCI_Get(longarm_const void *src, void *dst, int bytes, int proc);
int PARMCI_Acc(int type, longarm_const void *scale, longarm_const void *src, void *dst, int bytes,
               int proc);
int PARMCI_NbPut(longarm_const void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int PARMCI_NbGet(longarm_const void *src, void *dst, int bytes, int proc, armci_hdl_t *handle);
int PARMCI_NbAcc(int type, longarm_const void *scale, longarm_const void *src, void *dst, int bytes,
                 int proc, armci_hdl_t *handle);
int PARMCI_PutS(longarm_const void *src, longarm_const int src_stride[], void *dst,
                longarm_const int dst_stride[], longarm_const int count[], int levels, int proc);
int PARMCI_GetS(longarm_const void *src, longarm_const int src_stride[], void *dst,
                longarm_const int dst_stride[], longarm_const int count[], int levels, int proc);
int PARMCI_AccS(int type, longarm_const void *scale, longarm_const void *src,
                longarm_const int src_stride[], void *dst, longarm_const int dst_stride[],
                longarm_const int count[], int levels, int proc);
int PARMCI_NbPutS(longarm_const void *src, longarm_const int src_stride[], void *dst,
                  longarm_const int dst_stride[], longarm_const int count[], int levels, int proc,
                  armci_hdl_t *handle);
int PARMCI_NbGetS(longarm_const void *src, longarm_const int src_stride[], void *dst,
                  longarm_const int dst_stride[], longarm_const int count[], int levels, int proc,
                  armci_hdl_t *handle);
int PARMCI_NbAccS(int type, longarm_const void *scale, longarm_const void *src,
                  longarm_const int src_stride[], void *dst, longarm_const int dst_stride[],
                  longarm_const int count[], int levels, int proc, armci_hdl_t *handle);
int PARMCI_PutV(longarm_const armci_giov_t *iov, int iov_len, int proc);
int PARMCI_GetV(longarm_const armci_giov_t *iov, int iov_len, int proc);
int PARMCI_AccV(int type, longarm_const void *scale, longarm_const armci_giov_t *iov, int iov_len,
                int proc);
int PARMCI_NbPutV(longarm_const armci_giov_t *iov, int iov_len, int proc, armci_hdl_t *handle);
int PARMCI_NbGetV(longarm_const armci_giov_t *iov, int iov_len, int proc, armci_hdl_t *handle);
int PARMCI_NbAccV(int type, longarm_const void *scale, longarm_const armci_giov_t *iov, int iov_len,
                  int proc, armci_hdl_t *handle);
int PARMCI_PutValueInt(int value, void *dst, int proc);
int PARMCI_PutValueLong(long value, void *dst, int proc);
int PARMCI_PutValueFloat(float value, void *dst, int proc);
int PARMCI_PutValueDouble(double value, void *dst, int proc);
int PARMCI_NbPutValueInt(int value, void *dst, int proc, armci_hdl_t *handle);
int PARMCI_NbPutValueLong(long value, void *dst, int proc, armci_hdl_t *handle);
int PARMCI_NbPutValueFloat(float value, void *dst, int proc, armci_hdl_t *handle);
int PARMCI_NbPutValueDouble(double value, void *dst, int proc, armci_hdl_t *handle);
int PARMCI_GetValueInt(longarm_const void *src, int proc);
long PARMCI_GetValueLong(longarm_const void *src, int proc);
float PARMCI_GetValueFloat(longarm_const void *src, int proc);
double PARMCI_GetValueDouble(longarm_const void *src, int proc);
int PARMCI_Put_flag(longarm_const void *src, void *dst, int bytes, int *flag, int value, int proc);
int PARMCI_PutS_flag(longarm_const void *src, longarm_const int src_stride[], void *dst,
                     longarm_const int dst_stride[], longarm_const int count[], int levels,
                     int *flag, int value, int proc);
int PARMCI_PutS_flag_dir(longarm_const void *src, longarm_const int src_stride[], void *dst,
                         longarm_const int dst_stride[], longarm_const int count[], int levels,
                         int *flag, int value, int proc);
int parmci_notify(int proc);
int parmci_notify_wait(int proc, int *awaited);
int PARMCI_Wait(armci_hdl_t *handle);
int PARMCI_Test(armci_hdl_t *handle);
int PARMCI_WaitProc(int proc);
int PARMCI_WaitAll(void);
void PARMCI_Fence(int proc);
void PARMCI_GroupFence(longarm_const ARMCI_Group *group);
void PARMCI_AllFence(void);
void PARMCI_Barrier(void);
int PARMCI_Rmw(int op, void *local, void *remote, int increment, int proc);
int PARMCI_Create_mutexes(int count);
int PARMCI_Destroy_mutexes(void);
void PARMCI_Lock(int mutex, int proc);
void PARMCI_Unlock(int mutex, int proc);
void parmci_msg_barrier(void);
void parmci_msg_group_barrier(longarm_const ARMCI_Group *group);

#ifdef __cplusplus
}
#endif

#endif
