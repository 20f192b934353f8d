/* ARMCI's two-sided messages and collectives. Roots and peers are always world ranks. */
#ifndef LONGARM_MESSAGE_H
#define LONGARM_MESSAGE_H

#include "armci.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Every member, those in the caller's domain, or the first member of each domain. */
enum armci_scope_e { SCOPE_ALL, SCOPE_NODE, SCOPE_MASTERS };

enum armci_type_e { ARMCI_INT, ARMCI_LONG, ARMCI_LONG_LONG, ARMCI_FLOAT, ARMCI_DOUBLE };

/* These start and end MPI, where the build has it, and need no ARMCI_Init. */
void armci_msg_init(int *argc, char ***argv);
#if LONGARM_HAVE_MPI
void armci_msg_init_comm(MPI_Comm comm);
#endif
void armci_msg_finalize(void);
void armci_msg_abort(int code);
int armci_msg_me(void);
int armci_msg_nproc(void);
double armci_timer(void);

/* Blocking messages, matched by tag and source in the order sent. rcvany returns the source. */
void armci_msg_snd(int tag, longarm_const void *buffer, int bytes, int to);
void armci_msg_rcv(int tag, void *buffer, int capacity, int *received, int from);
int armci_msg_rcvany(int tag, void *buffer, int capacity, int *received);

/* Barriers also fence. */
void armci_msg_barrier(void);
void armci_msg_group_barrier(longarm_const ARMCI_Group *group);

/* The caller's place in a binary tree over the scope; -1 stands for none. */
void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right);

void armci_msg_bcast(void *buffer, int bytes, int root);
void armci_msg_brdcst(void *buffer, int bytes, int root);
void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root);
void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root,
                                 longarm_const ARMCI_Group *group);
void armci_msg_clus_brdcst(void *buffer, int bytes);
/* From group rank first to the count - 1 members that follow it; only those call. */
void armci_grp_clus_brdcst(void *buffer, int bytes, int first, int count,
                           longarm_const ARMCI_Group *group);

/* Gives every rank the contributed record whose leading key is the "min" or "max". */
void armci_msg_sel(void *record, int bytes, const char *op, int type, int contribute);
void armci_msg_sel_scope(int scope, void *record, int bytes, const char *op, int type,
                         int contribute);

/* In-place reductions by +, *, max, min, absmax, absmin, or, &&, ||, &, |, land, lor, band, bor. */
void armci_msg_gop_scope(int scope, void *x, int n, const char *op, int type);
void armci_msg_igop(int *x, int n, const char *op);
void armci_msg_lgop(long *x, int n, const char *op);
void armci_msg_llgop(long long *x, int n, const char *op);
void armci_msg_fgop(float *x, int n, const char *op);
void armci_msg_dgop(double *x, int n, const char *op);

void armci_msg_clus_igop(int *x, int n, const char *op);
void armci_msg_clus_lgop(long *x, int n, const char *op);
void armci_msg_clus_llgop(long long *x, int n, const char *op);
void armci_msg_clus_fgop(float *x, int n, const char *op);
void armci_msg_clus_dgop(double *x, int n, const char *op);

void armci_msg_group_gop_scope(int scope, void *x, int n, const char *op, int type,
                               longarm_const ARMCI_Group *group);
void armci_msg_group_igop(int *x, int n, const char *op, longarm_const ARMCI_Group *group);
void armci_msg_group_lgop(long *x, int n, const char *op, longarm_const ARMCI_Group *group);
void armci_msg_group_llgop(long long *x, int n, const char *op, longarm_const ARMCI_Group *group);
void armci_msg_group_fgop(float *x, int n, const char *op, longarm_const ARMCI_Group *group);
void armci_msg_group_dgop(double *x, int n, const char *op, longarm_const ARMCI_Group *group);

/* As gop, but only the scope's first rank is promised the result. */
void armci_msg_reduce(void *x, int n, const char *op, int type);
void armci_msg_reduce_scope(int scope, void *x, int n, const char *op, int type);

/* Each rank fills its own entry of table, and receives everyone's. */
void armci_exchange_address(void *table[], int n);
void armci_exchange_address_grp(void *table[], int n, longarm_const ARMCI_Group *group);

#ifdef __cplusplus
}
#endif

#endif
