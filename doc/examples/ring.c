/* Passes a token round the ranks. Each adds to it, puts it to the next and notifies that rank. */
#include <armci.h>
#include <stdio.h>
#include <stdlib.h>

#define LAPS 100

int main(void)
{
    ARMCI_Init();
    const int me = armci_msg_me();
    const int ranks = armci_msg_nproc();
    const int next = (me + 1) % ranks;
    const int previous = (me + ranks - 1) % ranks;
    void **slots = malloc((size_t)ranks * sizeof *slots);
    long token = 0;
    int notification;

    if (!slots || ARMCI_Malloc(slots, sizeof token) != 0) {
        ARMCI_Error("out of memory", 1);
        abort();
    }

    for (int lap = 0; lap < LAPS; lap++) {
        if (me != 0) {
            armci_notify_wait(previous, &notification);
            token = *(long *)slots[me];
        }
        token++;
        ARMCI_Put(&token, slots[next], sizeof token, next);
        armci_notify(next); /* arrives behind the put, so no fence is needed */
        if (me == 0) {
            armci_notify_wait(previous, &notification);
            token = *(long *)slots[me];
        }
    }
    if (me == 0)
        printf("ring: the token made %ld hops in %d laps\n", token, LAPS);

    ARMCI_Free(slots[me]);
    free(slots);
    ARMCI_Finalize();
    return me == 0 && token != (long)LAPS * ranks;
}
