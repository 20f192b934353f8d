#include "sim/fiber.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/util.h"

#define STACK_BYTES (256 * LARM_KIB)
#define TSAN_NO_SYNC 1U

/* Each is NULL unless its sanitizer is linked. */
#define OPTIONAL __attribute__((weak))
OPTIONAL void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom, size_t bytes);
OPTIONAL void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom, size_t *bytes);
OPTIONAL void *__tsan_get_current_fiber(void);
OPTIONAL void *__tsan_create_fiber(unsigned flags);
OPTIONAL void __tsan_switch_to_fiber(void *fiber, unsigned flags);
OPTIONAL void __tsan_release(void *address);
OPTIONAL void __tsan_acquire(void *address);
OPTIONAL void __tsan_ignore_thread_begin(void);
OPTIONAL void __tsan_ignore_thread_end(void);

struct context {
    ucontext_t registers;
    const void *stack;
    size_t stack_bytes;
    void *identity; /* ThreadSanitizer's */
};

/* It lies at the top of its own stack, and both are used again by later fibers. */
struct fiber {
    struct context context;
    void (*body)(void *);
    void *argument;
    struct fiber *next_spare;
};

static struct context home;
static struct fiber *starting;
static struct fiber *spares;

static void check(bool succeeded, const char *call)
{
    if (!succeeded) {
        perror(call);
        abort();
    }
}

static void arrive(void *fake_stack, const struct context *here)
{
    if (!__sanitizer_finish_switch_fiber)
        return;
    if (here == &home)
        __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
    else
        __sanitizer_finish_switch_fiber(fake_stack, &home.stack, &home.stack_bytes);
}

static void switch_context(struct context *from, struct context *to)
{
    void *fake_stack = NULL;

    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&fake_stack, to->stack, to->stack_bytes);
    if (__tsan_switch_to_fiber)
        __tsan_switch_to_fiber(to->identity, TSAN_NO_SYNC);
    check(swapcontext(&from->registers, &to->registers) == 0, "swapcontext");
    arrive(fake_stack, from);
}

/* Runs one body after another. */
static void serve(void)
{
    struct fiber *fiber = starting;

    arrive(NULL, &fiber->context);
    for (;;) {
        fiber_acquire(fiber);
        fiber->body(fiber->argument);
        fiber_suspend(fiber);
    }
}

static struct fiber *make_fiber(void)
{
    fiber_begin_outside();
    char *stack = mmap(NULL, STACK_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);

    fiber_end_outside();
    check(stack != MAP_FAILED, "mmap");

    struct fiber *fiber = (struct fiber *)(void *)(stack + STACK_BYTES) - 1;
    struct context *context = &fiber->context;

    context->stack = stack;
    context->stack_bytes = larm_round_down((size_t)((char *)fiber - stack), LARM_CACHE_LINE);
    if (__tsan_create_fiber)
        context->identity = __tsan_create_fiber(0);
    check(getcontext(&context->registers) == 0, "getcontext");
    context->registers.uc_stack = (stack_t){.ss_sp = stack, .ss_size = context->stack_bytes};
    makecontext(&context->registers, serve, 0);
    /* AddressSanitizer would forget what it knows of a stack that is named here, at each switch. */
    context->registers.uc_stack = (stack_t){0};
    return fiber;
}

struct fiber *fiber_create(void (*body)(void *), void *argument)
{
    struct fiber *fiber = spares ? spares : make_fiber();

    spares = fiber->next_spare;
    fiber->body = body;
    fiber->argument = argument;
    fiber_release(fiber);
    return fiber;
}

void fiber_destroy(struct fiber *fiber)
{
    fiber->next_spare = spares;
    spares = fiber;
}

void fiber_resume(struct fiber *fiber)
{
    if (__tsan_get_current_fiber)
        home.identity = __tsan_get_current_fiber();
    starting = fiber;
    switch_context(&home, &fiber->context);
}

void fiber_suspend(struct fiber *fiber)
{
    switch_context(&fiber->context, &home);
}

void fiber_release(void *address)
{
    if (__tsan_release)
        __tsan_release(address);
}

void fiber_acquire(void *address)
{
    if (__tsan_acquire)
        __tsan_acquire(address);
}

void fiber_begin_outside(void)
{
    if (__tsan_ignore_thread_begin)
        __tsan_ignore_thread_begin();
}

void fiber_end_outside(void)
{
    if (__tsan_ignore_thread_end)
        __tsan_ignore_thread_end();
}
