/* Lost packets, in roce-lab. ARMCI_TIMEOUT must be so long that the device's own timer never ends.
 */
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include "api/support/common.h"

static void lose_next_two_packets(void)
{
    char *command[] = {"lab-wire", "node0", "stumble", NULL};
    pid_t child;
    int status;

    REQUIRE(posix_spawnp(&child, command[0], NULL, NULL, command, environ) == 0);
    REQUIRE(waitpid(child, &status, 0) == child && status == 0);
}

static void a_put_outlasts_the_loss_of_itself_and_its_probe(void)
{
    void **blocks = allocate(2 * sizeof(long));
    long one = 1;

    *(long *)blocks[me] = 0;
    ARMCI_Barrier();
    if (me == 0) {
        ARMCI_Put(&one, at(blocks[1], sizeof one), sizeof one, 1);
        ARMCI_Fence(1);
        /* Other traffic would take the losses. */
        sleep_ms(1000);
        lose_next_two_packets();

        const uint64_t probes = counter("verbs.tail_probes");
        const double start = armci_timer();

        ARMCI_Put(&one, blocks[1], sizeof one, 1);
        ARMCI_Fence(1);
        tap_note("the put and its fence took %.2f s", armci_timer() - start);
        CHECK(counter("verbs.tail_probes") - probes >= 2);
    }
    /* A wait in the library would send probes of its own. */
    while (me == 1 && __atomic_load_n((long *)blocks[me], __ATOMIC_ACQUIRE) == 0)
        sleep_ms(50);
    ARMCI_Barrier();
    release(blocks);
}

FAMILY(recovery, CASE(a_put_outlasts_the_loss_of_itself_and_its_probe, BY_NAME));

int main(int argc, char **argv)
{
    return ranks_main(argc, argv, (const struct test_family *[]){&recovery_family}, 1);
}
