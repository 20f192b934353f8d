/*
 * The library's threads, and whether the program has others that might yet call it. PMIx and MPI
 * have threads too. Any that is not known to be theirs or ours is the program's.
 */
#ifndef LARM_BASE_THREADS_H
#define LARM_BASE_THREADS_H

#include <pthread.h>
#include <sys/types.h>

#include "base/util.h"

/* As pthread_create. The thread takes none of the program's signals, and has a modest stack. */
int larm_thread_create(pthread_t *thread, void *(*run)(void *), void *argument);

/* The process's threads at one moment, but for the caller. Of no use unless it is complete. */
struct larm_thread_list {
    bool is_complete;
    size_t count;
    pid_t ids[32];
};

struct larm_thread_list larm_threads_list(void);

/*
 * Takes the present threads, except those in the list, for another library's. Each is excused only
 * while it sleeps in an event loop, as theirs do. Call it only during start-up.
 */
void larm_threads_excuse_all_but(const struct larm_thread_list *programs);

enum larm_own_thread { LARM_BACKGROUND_THREAD, LARM_SCRIBE_THREAD };

/* The caller is that thread of the library's. */
void larm_threads_excuse_own(enum larm_own_thread which);

/* False also if that cannot be told. */
bool larm_is_only_thread(void);

#endif
