/*
 * The simulated cluster's kernel: virtual time, seeded chance, and threads that take turns on one
 * real thread. A run is a function of its seed.
 *
 * A thread runs until it blocks. It may not block while it holds a lock, which the library never
 * does. ThreadSanitizer sees each as a thread of its own, and no order between their turns.
 */
#ifndef TESTING_SIM_SCHEDULER_H
#define TESTING_SIM_SCHEDULER_H

#include "base/clock.h"
#include "base/list.h"

/* Nanoseconds, in this and every cost. */
struct sim_thread_costs {
    uint64_t wake_up;     /* until a thread that slept runs again */
    uint64_t shared_line; /* until a thread that spins sees a change */
};

/* One run. By its end every thread must have been joined. */
void sim_start(uint64_t seed, struct sim_thread_costs costs);
void sim_stop(void);
/* Of the time and order of all that has happened. */
uint64_t sim_digest(void);

/* Says why, and ends the process. */
_Noreturn void sim_fail(const char *format, ...) LARM_PRINTF(1, 2);
#define SIM_CHECK(condition, ...) ((condition) ? (void)0 : sim_fail(__VA_ARGS__))

uint64_t sim_random(void);
uint64_t sim_below(uint64_t limit);
/* Never true if odds is 0. */
bool sim_one_in(uint64_t odds);

/* ---- Events ---- */

/* All zeroes but for action is one that is not scheduled. */
struct sim_event {
    void (*action)(struct sim_event *event);
    size_t place; /* in the agenda, plus one */
};

/* A thread's own time is ahead of the others' by what it has spent in its turn. */
uint64_t sim_now(void);
/* Moves it, if it is scheduled already. */
void sim_schedule(struct sim_event *event, uint64_t time);
/* Outside threads: runs the next event. If there is none by the deadline, goes there and is false.
 */
bool sim_step(uint64_t deadline);

/* ---- Threads ---- */

/* The threads of one rank. */
struct sim_process {
    struct larm_list spinners;
    uint64_t wake_ups;
};

struct sim_thread;

void sim_process_init(struct sim_process *process);
/* One of its endpoints has work, which its spinning threads would find. */
void sim_process_stir(struct sim_process *process);

struct sim_thread *sim_spawn(struct sim_process *process, void (*body)(void *), void *argument);
/* Also frees it. Outside threads this runs the cluster, and fails if time passes the limit. */
void sim_join(struct sim_thread *thread);
void sim_set_time_limit(uint64_t time);
struct sim_thread *sim_current_thread(void);

/* Uses the processor, without letting others run. */
void sim_spend(uint64_t duration);
/* Uses the processor, and lets them. */
void sim_compute(uint64_t duration);
/* Sleeps until the deadline, which may be LARM_NEVER, or until woken. */
void sim_sleep_until(uint64_t deadline);
/* These do nothing to a thread that is not asleep, or has been woken. */
void sim_wake(struct sim_thread *thread);
void sim_move_deadline(struct sim_thread *thread, uint64_t deadline);
/* Polls plain memory so closely that nothing else happens between the change and the return. */
void sim_await_word(const void *word, uint32_t value);

extern const struct larm_clock sim_clock;

/* ---- Memory that is the hardware's or the kernel's, and no thread's ---- */

/* Zeroed, and not. */
void *sim_allocate(size_t bytes);
void *sim_allocate_unset(size_t bytes);
void sim_free(void *memory);
/* Bytes now held by those. */
size_t sim_allocated(void);
/* As a device does it. */
void sim_copy(void *to, const void *from, size_t bytes);
/* What came before a send at some address is ordered before what follows its receipt. */
void sim_order_send(void *address);
void sim_order_receive(void *address);

#endif
