/*
 * All that a front end sees of the library. A front end gives one ABI its names, types and
 * constants; whatever two ABIs would have in common is done here.
 *
 * `call` is the public function's name, and ranks are the world's. A function that takes `call`
 * checks that the library runs and that its arguments are sound, and ends the job if not. Its
 * message uses the arguments' names as they stand here. An enum is the front end's to check, unless
 * it is passed as an int. A `comm` points to an MPI_Comm, or to an int in a build without MPI.
 */
#ifndef LARM_CORE_CORE_H
#define LARM_CORE_CORE_H

#include "access/access.h"
#include "core/check.h"

/* ---- Start and end ---- */

/* What the core must know of the ABI that it serves. */
struct larm_abi {
    const char *name;
    const char *rival_name;   /* of the ABI that has the same functions with other meanings */
    const char *rival_symbol; /* which every library of that one defines, and none of this */
    bool has_short_handles;   /* of LARM_SHORT_HANDLE_BYTES, not LARM_HANDLE_BYTES */
    bool frees_in_any_order;  /* whatever ARMCI_FREE_IN_ANY_ORDER says */
    bool swaps_vector_sizes;  /* count precedes bytes in a struct larm_segments */
};

/* Ends the job if the process holds a library of the rival ABI. Each Init does this too. */
void larm_core_refuse_rival(const char *call, const struct larm_abi *abi);

/* The highest of the levels from MPI_THREAD_SINGLE on, in Open MPI and MPICH alike. */
#define LARM_THREAD_MULTIPLE 3

/*
 * Counts one Init. If the library is not running it starts, on comm unless that is NULL. Threads
 * may call at once in any case, but with is_threaded the library spends memory on their speed.
 */
void larm_core_init(const char *call, const struct larm_abi *abi, const void *comm,
                    bool is_threaded);
/* After an Init on a session's comm: MPI's thread level, which MPI itself may not tell. */
void larm_core_tell_thread_level(int level);
/* If an Init with no comm comes next it is not counted: Global Arrays makes one after its own. */
void larm_core_excuse_next_init(void);
/* Undoes one Init. The last stops the library. */
void larm_core_finalize(void);
/* Undoes them all. */
void larm_core_stop(void);

void larm_core_start_mpi(int *argc, char ***argv);
/* Also has later Inits with no comm use this one, which must last until larm_core_stop_mpi. */
void larm_core_start_mpi_on(const char *call, const void *comm);
/* First stops the library, however many Inits are unmatched. */
void larm_core_stop_mpi(void);

/* Prints the program's message, which may be NULL, and ends the job. */
_Noreturn void larm_core_abort(const char *call, const char *message, int code);

/* ---- Inquiries ---- */

struct larm_place {
    int rank;
    int size;
};

/* The caller's in the job that is running, or else in the one that Init would start. */
LARM_INLINE struct larm_place larm_core_place(void);
/* Domains are the longest equal blocks of consecutive ranks that each lie on one node. */
LARM_INLINE int larm_core_domain_size(const char *call);
const char *larm_core_path_to(const char *call, int proc);
/* False if there is no counter of that name. */
bool larm_core_read_counter(const char *call, const char *name, uint64_t *value);
double larm_core_seconds(void);

/* ---- Groups ---- */

struct larm_group {
    size_t number; /* not 0, and never used again in this process */
    int rank;      /* the caller's place in ranks, or -1 */
    int size;
    const int *ranks;
    /* Room for any MPI's communicator, which is null outside the group or without MPI. */
    union {
        void *pointer;
        int integer;
    } comm;
    struct larm_members *members; /* this and team: the core's own */
    struct larm_team *team;
};

/* Stands for the world in allocations, mutex sets and collectives, whose callers are members. */
#define LARM_WORLD ((const struct larm_group *)NULL)

const struct larm_group *larm_core_world(const char *call);
const struct larm_group *larm_core_default_group(const char *call);
void larm_core_set_default_group(const struct larm_group *group);
/* NULL unless a live group has that number. */
const struct larm_group *larm_core_find_group(size_t number);

/* Collective over the new members. Here ranks are places in the parent. */
const struct larm_group *larm_core_create_group(const char *call, const struct larm_group *parent,
                                                const int *ranks, int size);
const struct larm_group *larm_core_duplicate_group(const char *call,
                                                   const struct larm_group *parent);
/* Collective over the parent. Members are ordered by key; a negative color joins no group. */
const struct larm_group *larm_core_split_group(const char *call, const struct larm_group *parent,
                                               int color, int key);
/* False for the world, which is only ever lent to the program. */
bool larm_core_free_group(const struct larm_group *group);

/* Whether the caller is a member, and some two members share a node. */
bool larm_core_shares_memory(const struct larm_group *group);
void larm_core_null_comm(void *comm);

/* ---- Memory ---- */

/* Collective. Fills table by place in the group. If any member fails, all get false. */
bool larm_core_allocate(const char *call, const struct larm_group *group, void **table,
                        int64_t bytes);
void larm_core_free(const char *call, const struct larm_group *group, void *block);
/* The live group that allocated block, which is the caller's entry in its table; or else NULL. */
const struct larm_group *larm_core_group_of_block(const void *block);

/* Memory that only the caller can reach, which needs no Init. NULL, with a warning, if none. */
void *larm_core_allocate_private(const char *call, int64_t bytes);
void larm_core_free_private(const char *call, void *ptr);

/* A block that the caller allocates alone, and that any rank may then reach. */
void *larm_core_allocate_alone(const char *call, size_t bytes);
/* False if owner has no such block. That is only known for an owner on this node. */
bool larm_core_may_be_live(const void *block, int owner);
/* Completes the caller's operations, and frees the block if it is the owner. False if it cannot. */
bool larm_core_free_alone(void *block, int owner);

/* Orders the caller's own loads and stores of its block at ptr, which may be NULL. */
void larm_core_order_own_access(const char *call, void *ptr);

/* ---- Puts, gets and accumulates. Each returns 0, for the entry point to pass on. ---- */

/*
 * A handle is LARM_HANDLE_BYTES of the front end's, all zero when new. It collects any number of
 * non-blocking operations, and may be copied, moved or dropped. Those given none are completed by
 * larm_core_wait_for, larm_core_wait_for_all or a fence. A short handle may hold any bytes when
 * new; at worst it then waits for some other handle's operations too.
 */
#define LARM_HANDLE_BYTES sizeof(struct larm_handle)
#define LARM_SHORT_HANDLE_BYTES sizeof(uint32_t)

/* The arguments that all shapes share. */
struct larm_call {
    const char *name;
    enum larm_direction direction;
    int proc;
    bool blocking;
    void *handle; /* of a non-blocking call; may be NULL */
    int type;     /* this, an enum larm_element, and scale: of an accumulate */
    const void *scale;
};

/* count has levels + 1 entries; count[0] and the strides are in bytes. */
struct larm_strides {
    const int *src;
    const int *dst;
    const int *count;
    int levels;
};

/* One entry of a vector: count segments of the same length. It aliases the front end's type. */
struct __attribute__((may_alias)) larm_segments {
    void *const *src;
    void *const *dst;
    int bytes;
    int count;
};

LARM_INLINE int larm_core_put(const char *call, const void *src, void *dst, size_t bytes, int proc,
                              bool blocking, void *handle);
LARM_INLINE int larm_core_get(const char *call, const void *src, void *dst, size_t bytes, int proc,
                              bool blocking, void *handle);
LARM_INLINE int larm_core_accumulate(struct larm_call call, const void *src, void *dst,
                                     size_t bytes);
LARM_INLINE int larm_core_strided(struct larm_call call, const void *src, void *dst,
                                  struct larm_strides strides);
/* The entries of iov are laid out as struct larm_segments is, but see struct larm_abi. */
int larm_core_vector(const struct larm_call *call, const void *iov, int iov_len);

/*
 * An accumulate with an enum larm_op in place of the call's scale. Unless old is NULL it receives
 * the old values, packed. LARM_FETCH has no source.
 */
struct larm_op_call {
    struct larm_call call;
    int op;
    void *old;
};

int larm_core_operate(const struct larm_op_call *call, const void *src, void *dst, size_t bytes);
int larm_core_operate_strided(const struct larm_op_call *call, const void *src, void *dst,
                              struct larm_strides strides);
int larm_core_operate_vector(const struct larm_op_call *call, const void *iov, int iov_len);

/* Checks a strided patch in the caller's own memory, and returns its size. Needs no Init. */
size_t larm_core_measure_patch(const char *call, const void *patch, int levels, const int *stride,
                               const int *count);
/* Copies such a patch into buffer if packs is set, and out of it if not. */
void larm_core_copy_patch(const char *call, bool packs, void *patch, int levels, const int *stride,
                          const int *count, char *buffer);

/* ---- Atomics on aligned words. A type is LARM_INT32 or LARM_INT64. ---- */

/* Returns the old value. Within a node it wakes nobody who waits for the word. */
LARM_INLINE uint64_t larm_core_update(const char *call, void *remote, int proc,
                                      struct larm_word_update change);

/* One that blocks returns the old value, and does not use call's old. Any other returns 0. */
LARM_INLINE int64_t larm_core_atomic(struct larm_op_call call, void *remote, int64_t operand,
                                     int64_t expected);
/* operands, expected and call's old are arrays of the type. */
int larm_core_atomics(const struct larm_op_call *call, void *const *remotes, const void *operands,
                      const void *expected, int count);

/* Waits until a word in the caller's own block compares so with value, and returns what it held. */
int64_t larm_core_await_word(const char *call, int type, const void *word, int comparison,
                             int64_t value);

/* ---- Completion ---- */

/* Local completion: the caller's buffers are free again, or filled. The waits return 0. */
LARM_INLINE int larm_core_wait(const char *call, void *handle);
LARM_INLINE bool larm_core_is_pending(const char *call, void *handle);
LARM_INLINE int larm_core_wait_for(const char *call, int proc);
LARM_INLINE int larm_core_wait_for_all(const char *call);

/* Remote completion: the data is visible at its target. */
LARM_INLINE void larm_core_fence(const char *call, int proc);
LARM_INLINE void larm_core_fence_all(const char *call);

void larm_core_progress(const char *call);

/* ---- Telling a target that data has come ---- */

/* A blocking put, and then value stored in the target's *flag. */
struct larm_flag {
    int32_t *flag;
    int32_t value;
    int proc;
};

int larm_core_put_and_flag(const char *call, const void *src, void *dst, int bytes,
                           struct larm_flag flag);
int larm_core_strided_and_flag(const char *call, const void *src, void *dst,
                               const struct larm_strides *strides, struct larm_flag flag);

/* A put, and then LARM_SWAP or LARM_FETCH_ADD on the target's *flag. */
int larm_core_put_and_signal(const struct larm_op_call *given, const void *src, void *dst,
                             size_t bytes, int64_t *flag, int64_t value);

/* Returns the number of notifications sent to proc so far. Counts wrap. */
int larm_core_notify(const char *call, int proc);
/* Stores the next one's number in *awaited, unless that is NULL, and returns how many have come. */
int larm_core_await_notification(const char *call, int proc, int *awaited);

/* Identifiers that a transfer leaves in the caller's origin queue and in proc's target queue. */
#define LARM_NO_ID UINT64_MAX

struct larm_ids {
    uint64_t origin;
    uint64_t target;
};

struct larm_queued_id {
    uint64_t id;
    int proc; /* the other side of the transfer */
};

/* A put or a get that is not blocking and has no handle. */
int larm_core_transfer_with_ids(struct larm_call call, const void *src, void *dst, size_t bytes,
                                struct larm_ids ids);
/* Takes an identifier from one of the caller's queues. False only without may_wait. */
bool larm_core_take_id(const char *call, bool from_target_queue, bool may_wait,
                       struct larm_queued_id *taken);

/* ---- Mutexes ---- */

struct larm_mutex_set;

/* Collective; each member owns count mutexes. NULL, on every member, if there is no memory. */
struct larm_mutex_set *larm_core_create_mutexes(const char *call, const struct larm_group *group,
                                                int count);
void larm_core_destroy_mutexes(const char *call, struct larm_mutex_set *set);
/* Whether set, which may be any address, has been created and not destroyed. */
bool larm_core_mutexes_are_live(const struct larm_mutex_set *set);

/* The one set that needs no name, which all the world creates. False for want of memory. */
bool larm_core_create_world_mutexes(const char *call, int count);
/* Stands for that set. */
#define LARM_WORLD_MUTEXES ((struct larm_mutex_set *)NULL)

/* False only without may_wait. */
bool larm_core_lock(const char *call, struct larm_mutex_set *set, int mutex, int proc,
                    bool may_wait);
/* First completes the caller's operations on every target. */
void larm_core_unlock(const char *call, struct larm_mutex_set *set, int mutex, int proc);

/* ---- Two-sided messages ---- */

void larm_core_send(const char *call, int tag, const void *buffer, int bytes, int to);
/* from is NULL for any source, and received may be NULL. Returns the source. */
int larm_core_receive(const char *call, int tag, void *buffer, int capacity, int *received,
                      const int *from);

/* ---- Collectives ---- */

enum larm_selector { LARM_EVERY_MEMBER, LARM_OWN_DOMAIN, LARM_FIRST_OF_EACH_DOMAIN };

/* Who takes part in a call. It does nothing for a member that is not selected. */
struct larm_party {
    const char *call;
    const struct larm_group *group;
    enum larm_selector selector;
};

/* The caller's place in a binary tree; -1 stands for none. */
struct larm_tree {
    int root;
    int up;
    int left;
    int right;
};

struct larm_tree larm_core_tree(const struct larm_party *party);

/* Also fences. */
void larm_core_barrier(const char *call, const struct larm_group *group);

void larm_core_broadcast(const struct larm_party *party, void *buffer, int bytes, int root);
/* From the member in place first to the count - 1 that follow it; only those call. */
void larm_core_broadcast_to_range(const char *call, const struct larm_group *group, void *buffer,
                                  int bytes, int first, int count);

/* Each member has filled its own entry of the table's n, and receives everyone's. */
void larm_core_exchange_addresses(const char *call, const struct larm_group *group, void **table,
                                  int n);

/* Each member gives bytes to every member: the same ones, or with `each` its own part of src. */
void larm_core_gather(const char *call, const struct larm_group *group, const void *src, void *dst,
                      size_t bytes, bool each);

/* In place. op is an operator's name, such as "+" or "absmax", and element is not a pair. */
void larm_core_reduce(const struct larm_party *party, void *x, int n, const char *op,
                      enum larm_element element);
/* Gives all the contributed record whose leading key is the "min" or "max", if there is one. */
void larm_core_select(const struct larm_party *party, void *record, int bytes, const char *op,
                      enum larm_element key, bool contributes);

/* The bodies of the functions that are declared inline above. */
#include "core/shortcut.h"

#endif
