#include "base/threads.h"

#include <dirent.h>
#include <link.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "base/log.h"
#include "base/standard_fds.h"
#include "base/system.h"

/* Many times what our threads use, even under a sanitizer. Only pages in use take memory. */
#define STACK_BYTES LARM_MIB

static struct larm_thread_list excused;
/* Relaxed: until it is seen, that thread merely counts as the program's. */
static _Atomic pid_t own_threads[LARM_SCRIBE_THREAD + 1];

static int add_thread_locals(struct dl_phdr_info *module, size_t size, void *sum)
{
    (void)size;
    for (size_t i = 0; i < module->dlpi_phnum; i++)
        if (module->dlpi_phdr[i].p_type == PT_TLS)
            *(size_t *)sum += module->dlpi_phdr[i].p_memsz + 2 * module->dlpi_phdr[i].p_align;
    return 0;
}

/*
 * The default follows ulimit -s, which Fortran programs set to gigabytes. The C library takes all
 * thread-local variables out of the size that it is given, and those can be large too.
 */
static size_t stack_size(void)
{
    size_t bytes = STACK_BYTES;

    dl_iterate_phdr(add_thread_locals, &bytes);
    return larm_round_up(bytes, (size_t)getpagesize());
}

int larm_thread_create(pthread_t *thread, void *(*run)(void *), void *argument)
{
    pthread_attr_t attributes;
    sigset_t all;
    sigset_t before;

    larm_check("pthread_attr_init", pthread_attr_init(&attributes));
    larm_check("pthread_attr_setstacksize", pthread_attr_setstacksize(&attributes, stack_size()));
    sigfillset(&all);
    larm_check("pthread_sigmask", pthread_sigmask(SIG_SETMASK, &all, &before));
    const int error = pthread_create(thread, &attributes, run, argument);

    larm_check("pthread_sigmask", pthread_sigmask(SIG_SETMASK, &before, NULL));
    larm_check("pthread_attr_destroy", pthread_attr_destroy(&attributes));
    return error;
}

static pid_t caller_id(void)
{
    return (pid_t)syscall(SYS_gettid);
}

static bool has(const struct larm_thread_list *list, pid_t id)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->ids[i] == id)
            return true;
    return false;
}

static bool add(struct larm_thread_list *list, pid_t id)
{
    if (list->count == LARM_COUNT_OF(list->ids))
        return false;
    list->ids[list->count++] = id;
    return true;
}

struct larm_thread_list larm_threads_list(void)
{
    struct larm_thread_list list = {0};
    const pid_t caller = caller_id();
    bool fits = true;

    larm_standard_fds_hold();
    DIR *directory = opendir("/proc/self/task");

    larm_standard_fds_release();
    if (!directory)
        return list;
    for (const struct dirent *entry; (entry = readdir(directory));) {
        const pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

        /* A /proc of another namespace does not show the caller by its own number. */
        list.is_complete |= id == caller;
        if (id > 0 && id != caller)
            fits &= add(&list, id);
    }
    list.is_complete &= fits;
    if (closedir(directory) != 0)
        larm_fatal_errno("closedir");
    return list;
}

void larm_threads_excuse_all_but(const struct larm_thread_list *programs)
{
    const struct larm_thread_list all = larm_threads_list();

    for (size_t i = 0; programs->is_complete && i < all.count; i++)
        if (!has(programs, all.ids[i]) && !has(&excused, all.ids[i]))
            add(&excused, all.ids[i]);
}

void larm_threads_excuse_own(enum larm_own_thread which)
{
    atomic_store_explicit(&own_threads[which], caller_id(), memory_order_relaxed);
}

static bool is_own(pid_t id)
{
    for (size_t i = 0; i < LARM_COUNT_OF(own_threads); i++)
        if (atomic_load_explicit(&own_threads[i], memory_order_relaxed) == id)
            return true;
    return false;
}

static bool sleeps_in_event_loop(pid_t id)
{
    static const long calls[] = {
#ifdef SYS_epoll_wait
        SYS_epoll_wait,  SYS_poll,  SYS_select,
#endif
        SYS_epoll_pwait, SYS_ppoll, SYS_pselect6};
    char path[48];
    char text[24];
    char *end;

    snprintf(path, sizeof path, "/proc/self/task/%d/syscall", (int)id);
    if (!larm_read_text(path, text, sizeof text))
        return false;
    const long call = strtol(text, &end, 10);

    for (size_t i = 0; end != text && i < LARM_COUNT_OF(calls); i++)
        if (call == calls[i])
            return true;
    return false;
}

static bool are_all_excused(void)
{
    const struct larm_thread_list others = larm_threads_list();

    for (size_t i = 0; i < others.count; i++)
        if (!is_own(others.ids[i]) &&
            !(has(&excused, others.ids[i]) && sleeps_in_event_loop(others.ids[i])))
            return false;
    return others.is_complete;
}

bool larm_is_only_thread(void)
{
    /* A listing can miss a thread when another ends just then, so we take two. */
    for (int listing = 0; listing < 2; listing++)
        if (!are_all_excused())
            return false;
    return true;
}
