#include "sim/scheduler.h"

#include <malloc.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/eventcount.h"
#include "sim/fiber.h"

#define FUTEX_BUCKETS 8192
/* So that a thread which only reads the clock still gets somewhere. */
#define LEAST_TURN 1

enum thread_state { RUNNABLE, SPINNING, SLEEPING, FINISHED };

struct sim_thread {
    struct sim_event resumption;
    struct fiber *fiber;
    struct sim_process *process;
    enum thread_state state;
    bool is_woken;
    void (*body)(void *);
    void *argument;
    struct sim_thread *joiner;
    uint64_t busy_until; /* it cannot run before */
    uint64_t deadline;

    const void *awaited; /* an eventcount or a word */
    uint32_t value;
    struct larm_list in_awaiting; /* a futex's bucket, or the pollers */
    struct larm_list in_spinners;
};

struct appointment {
    uint64_t time;
    uint64_t number; /* breaks ties */
    struct sim_event *event;
};

static struct {
    uint64_t random;
    uint64_t digest;
    uint64_t now;
    uint64_t spent; /* by the running thread */
    uint64_t time_limit;
    struct sim_thread_costs costs;
    struct sim_thread *running;

    struct appointment *agenda; /* a binary heap */
    size_t count;
    size_t capacity;
    uint64_t last_number;

    struct larm_list pollers;
    struct larm_list futexes[FUTEX_BUCKETS];
    size_t allocated;
} sim;

static void *allocate(size_t bytes, bool zeroed)
{
    fiber_begin_outside();
    void *memory = zeroed ? calloc(1, bytes) : malloc(bytes);

    fiber_end_outside();
    SIM_CHECK(memory, "out of memory");
    sim.allocated += malloc_usable_size(memory);
    return memory;
}

void *sim_allocate(size_t bytes)
{
    return allocate(bytes, true);
}

void *sim_allocate_unset(size_t bytes)
{
    return allocate(bytes, false);
}

void sim_free(void *memory)
{
    sim.allocated -= malloc_usable_size(memory);
    fiber_begin_outside();
    free(memory);
    fiber_end_outside();
}

size_t sim_allocated(void)
{
    return sim.allocated;
}

void sim_copy(void *to, const void *from, size_t bytes)
{
    fiber_begin_outside();
    if (bytes > 0)
        memcpy(to, from, bytes);
    fiber_end_outside();
}

void sim_order_send(void *address)
{
    fiber_release(address);
}

void sim_order_receive(void *address)
{
    fiber_acquire(address);
}

void sim_fail(const char *format, ...)
{
    va_list arguments;

    fiber_begin_outside();
    printf("# at %.3f us: ", (double)sim_now() / (double)LARM_MICROSECOND);
    va_start(arguments, format);
    vprintf(format, arguments);
    va_end(arguments);
    printf("\n");
    fflush(stdout);
    _exit(EXIT_FAILURE);
}

uint64_t sim_random(void)
{
    return larm_mix(sim.random++, 0);
}

uint64_t sim_below(uint64_t limit)
{
    return limit > 1 ? sim_random() % limit : 0;
}

bool sim_one_in(uint64_t odds)
{
    return odds > 0 && sim_below(odds) == 0;
}

void sim_start(uint64_t seed, struct sim_thread_costs costs)
{
    sim.random = larm_mix(seed, 1);
    /* The library takes 0 for no time at all. */
    sim.now = LARM_SECOND;
    sim.digest = sim.last_number = 0;
    sim.time_limit = LARM_NEVER;
    sim.costs = costs;
    larm_list_init(&sim.pollers);
    for (size_t i = 0; i < FUTEX_BUCKETS; i++)
        larm_list_init(&sim.futexes[i]);
}

void sim_stop(void)
{
    SIM_CHECK(sim.count == 0, "%zu events are left at the end", sim.count);
    sim_free(sim.agenda);
    sim.agenda = NULL;
    sim.capacity = 0;
}

uint64_t sim_digest(void)
{
    return sim.digest;
}

uint64_t sim_now(void)
{
    return sim.now + sim.spent;
}

void sim_set_time_limit(uint64_t time)
{
    sim.time_limit = time;
}

/* ---- The agenda ---- */

static bool is_before(const struct appointment *a, const struct appointment *b)
{
    return a->time != b->time ? a->time < b->time : a->number < b->number;
}

static void put(size_t index, struct appointment appointment)
{
    sim.agenda[index] = appointment;
    appointment.event->place = index + 1;
}

/* Fills the vacancy at index, from above or below, until the appointment fits there. */
static void settle(size_t index, struct appointment appointment)
{
    while (index > 0 && is_before(&appointment, &sim.agenda[(index - 1) / 2])) {
        put(index, sim.agenda[(index - 1) / 2]);
        index = (index - 1) / 2;
    }
    for (size_t child; (child = 2 * index + 1) < sim.count; index = child) {
        child += child + 1 < sim.count && is_before(&sim.agenda[child + 1], &sim.agenda[child]);
        if (!is_before(&sim.agenda[child], &appointment))
            break;
        put(index, sim.agenda[child]);
    }
    put(index, appointment);
}

static void grow_agenda(void)
{
    struct appointment *old = sim.agenda;

    sim.capacity = larm_max(2 * sim.capacity, 256);
    sim.agenda = sim_allocate(sim.capacity * sizeof *old);
    sim_copy(sim.agenda, old, sim.count * sizeof *old);
    sim_free(old);
}

void sim_schedule(struct sim_event *event, uint64_t time)
{
    if (event->place == 0 && sim.count == sim.capacity)
        grow_agenda();
    settle(event->place != 0 ? event->place - 1 : sim.count++,
           (struct appointment){larm_max(time, sim.now), ++sim.last_number, event});
}

static void cancel(struct sim_event *event)
{
    if (event->place != sim.count--)
        settle(event->place - 1, sim.agenda[sim.count]);
    event->place = 0;
}

static struct sim_thread *awaiting_at(struct larm_list *item)
{
    return LARM_CONTAINER_OF(item, struct sim_thread, in_awaiting);
}

static void run(struct sim_thread *thread)
{
    larm_list_remove(&thread->in_awaiting);
    larm_list_remove(&thread->in_spinners);
    thread->process->wake_ups += thread->state == SLEEPING;
    thread->state = RUNNABLE;
    sim.running = thread;
    fiber_resume(thread->fiber);
    thread->busy_until = sim_now();
    sim.running = NULL;
    sim.spent = 0;
}

static struct sim_thread *find_satisfied_poller(void)
{
    LARM_LIST_FOREACH(item, &sim.pollers)
        if (*(const uint32_t *)awaiting_at(item)->awaited == awaiting_at(item)->value)
            return awaiting_at(item);
    return NULL;
}

bool sim_step(uint64_t deadline)
{
    if (sim.count == 0 || sim.agenda[0].time > deadline) {
        sim.now = deadline == LARM_NEVER ? sim.now : larm_max(sim.now, deadline);
        return false;
    }
    struct sim_event *event = sim.agenda[0].event;

    sim.now = sim.agenda[0].time;
    sim.digest = larm_mix(larm_mix(sim.digest, sim.now), sim.agenda[0].number);
    cancel(event);
    event->action(event);
    for (struct sim_thread *poller; (poller = find_satisfied_poller());)
        run(poller);
    return true;
}

/* ---- Threads ---- */

static void resume(struct sim_event *event)
{
    run(LARM_CONTAINER_OF(event, struct sim_thread, resumption));
}

static void block(enum thread_state state, uint64_t deadline)
{
    struct sim_thread *thread = sim.running;

    sim.spent += LEAST_TURN;
    thread->state = state;
    thread->is_woken = false;
    thread->deadline = larm_max(deadline, sim_now());
    if (deadline != LARM_NEVER)
        sim_schedule(&thread->resumption, thread->deadline);
    fiber_suspend(thread->fiber);
}

static void unblock(struct sim_thread *thread, uint64_t delay)
{
    const uint64_t time = larm_max(sim_now() + delay, thread->busy_until);

    thread->is_woken = true;
    if (time >= thread->deadline)
        return;
    thread->deadline = time;
    sim_schedule(&thread->resumption, time);
}

static void rouse(struct sim_thread *thread)
{
    unblock(thread, thread->state == SLEEPING ? sim.costs.wake_up : sim.costs.shared_line);
}

static void live(void *argument)
{
    struct sim_thread *thread = argument;

    thread->body(thread->argument);
    sim_order_send(thread);
    thread->state = FINISHED;
    if (thread->joiner)
        unblock(thread->joiner, 0);
}

struct sim_thread *sim_spawn(struct sim_process *process, void (*body)(void *), void *argument)
{
    struct sim_thread *thread = sim_allocate(sizeof *thread);

    thread->resumption.action = resume;
    thread->process = process;
    thread->body = body;
    thread->argument = argument;
    thread->fiber = fiber_create(live, thread);
    larm_list_init(&thread->in_awaiting);
    larm_list_init(&thread->in_spinners);
    sim_schedule(&thread->resumption, sim_now());
    return thread;
}

void sim_join(struct sim_thread *thread)
{
    thread->joiner = sim.running;
    while (thread->state != FINISHED) {
        if (sim.running)
            block(RUNNABLE, LARM_NEVER);
        else
            SIM_CHECK(sim_step(sim.time_limit), "the job hangs");
    }
    sim_order_receive(thread);
    fiber_destroy(thread->fiber);
    sim_free(thread);
}

struct sim_thread *sim_current_thread(void)
{
    return sim.running;
}

void sim_process_init(struct sim_process *process)
{
    larm_list_init(&process->spinners);
    process->wake_ups = 0;
}

void sim_process_stir(struct sim_process *process)
{
    LARM_LIST_FOREACH(item, &process->spinners)
        rouse(LARM_CONTAINER_OF(item, struct sim_thread, in_spinners));
}

void sim_spend(uint64_t duration)
{
    if (sim.running)
        sim.spent += duration;
}

void sim_compute(uint64_t duration)
{
    const uint64_t end = sim_now() + larm_max(duration, LEAST_TURN);

    /* Most turns of a polling thread are followed by its own next one, which needs no switch. */
    if ((sim.count > 0 && sim.agenda[0].time <= end) || end > sim.time_limit ||
        find_satisfied_poller()) {
        block(RUNNABLE, end);
        return;
    }
    sim.now = end;
    sim.spent = 0;
}

static uint64_t wake_time(uint64_t deadline, uint64_t asleep_at)
{
    return deadline == LARM_NEVER ? deadline : larm_max(deadline, asleep_at) + sim.costs.wake_up;
}

void sim_sleep_until(uint64_t deadline)
{
    block(SLEEPING, wake_time(deadline, sim_now()));
}

void sim_wake(struct sim_thread *thread)
{
    if (thread->state == SLEEPING)
        rouse(thread);
}

void sim_move_deadline(struct sim_thread *thread, uint64_t deadline)
{
    if (thread->state != SLEEPING || thread->is_woken)
        return;
    thread->deadline = wake_time(deadline, thread->busy_until);
    if (deadline != LARM_NEVER)
        sim_schedule(&thread->resumption, thread->deadline);
    else if (thread->resumption.place != 0)
        cancel(&thread->resumption);
}

void sim_await_word(const void *word, uint32_t value)
{
    if (*(const uint32_t *)word == value)
        return;
    sim.running->awaited = word;
    sim.running->value = value;
    larm_list_append(&sim.pollers, &sim.running->in_awaiting);
    block(RUNNABLE, LARM_NEVER);
}

/* ---- The library's clock and futexes ---- */

static struct larm_list *bucket_of(const struct larm_eventcount *event)
{
    return &sim.futexes[larm_mix(0, (uintptr_t)event) % FUTEX_BUCKETS];
}

static void await_signal(const struct larm_eventcount *event)
{
    sim.running->awaited = event;
    larm_list_append(bucket_of(event), &sim.running->in_awaiting);
}

/* The linker's --wrap puts this in place of the function that makes the system call. */
void wake_futex(struct larm_eventcount *event,
                uint32_t armed_word) __asm__("__wrap_larm_eventcount_wake");

void wake_futex(struct larm_eventcount *event, uint32_t armed_word)
{
    atomic_store(&event->word, armed_word + 1);
    LARM_LIST_FOREACH(item, bucket_of(event))
        if (awaiting_at(item)->awaited == event)
            rouse(awaiting_at(item));
}

/* Skips the turns of the loop in which the thread would find nothing. */
static bool spin(struct larm_eventcount *event, uint64_t now, uint64_t deadline, bool yields)
{
    (void)now, (void)yields;
    if (event) {
        atomic_fetch_or(&event->word, 1);
        await_signal(event);
    }
    larm_list_append(&sim.running->process->spinners, &sim.running->in_spinners);
    block(SPINNING, deadline);
    return true;
}

static void sleep_on(struct larm_eventcount *event, uint32_t token, uint64_t duration)
{
    if (duration == 0 || (event && atomic_load(&event->word) != token)) {
        sim_compute(0);
        return;
    }
    if (event)
        await_signal(event);
    sim_sleep_until(sim_now() + duration);
}

const struct larm_clock sim_clock = {sim_now, spin, sleep_on};
