/* Stacks that take turns on one thread, in a way that the sanitizers can follow. */
#ifndef TESTING_SIM_FIBER_H
#define TESTING_SIM_FIBER_H

struct fiber;

struct fiber *fiber_create(void (*body)(void *), void *argument);
/* Its body has returned. */
void fiber_destroy(struct fiber *fiber);

/* From the real thread's own stack, and back to it. Neither orders anything. */
void fiber_resume(struct fiber *fiber);
void fiber_suspend(struct fiber *fiber);

/* These make an order between fibers. */
void fiber_release(void *address);
void fiber_acquire(void *address);

/* Between these the simulated hardware acts, whose accesses are not the running fiber's. */
void fiber_begin_outside(void);
void fiber_end_outside(void);

#endif
