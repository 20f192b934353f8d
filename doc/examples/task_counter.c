/* Counts primes. Tasks differ in cost, so ranks draw them from a counter instead of by rank. */
#include <armci.h>
#include <stdio.h>
#include <stdlib.h>

#define TASKS 500
#define NUMBERS_PER_TASK 2000
#define PRIMES_BELOW_A_MILLION 78498

struct shared {
    long next_task;
    long primes;
};

static int is_prime(long n)
{
    for (long divisor = 2; divisor * divisor <= n; divisor++) {
        if (n % divisor == 0)
            return 0;
    }
    return n >= 2;
}

int main(void)
{
    ARMCI_Init();
    const int me = armci_msg_me();
    void **table = malloc((size_t)armci_msg_nproc() * sizeof *table);
    long one = 1;

    /* Only rank 0 holds memory. It computes like the others, and need not serve them. */
    if (!table || ARMCI_Malloc(table, me == 0 ? sizeof(struct shared) : 0) != 0) {
        ARMCI_Error("out of memory", 1);
        abort();
    }
    struct shared *shared = table[0];

    if (me == 0)
        *shared = (struct shared){0, 0};
    ARMCI_Barrier();

    for (;;) {
        long task;
        long found = 0;

        ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &task, &shared->next_task, 1, 0);
        if (task >= TASKS)
            break;
        for (long n = task * NUMBERS_PER_TASK; n < (task + 1) * NUMBERS_PER_TASK; n++)
            found += is_prime(n);
        ARMCI_Acc(ARMCI_ACC_LNG, &one, &found, &shared->primes, sizeof found, 0);
    }
    ARMCI_Barrier();

    const long primes = ARMCI_GetValueLong(&shared->primes, 0);

    if (me == 0)
        printf("task_counter: %ld primes below %d\n", primes, TASKS * NUMBERS_PER_TASK);
    ARMCI_Free(table[me]);
    free(table);
    ARMCI_Finalize();
    return primes != PRIMES_BELOW_A_MILLION;
}
