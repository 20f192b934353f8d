/* The transports' contract, held against the simulated one under each declaration. */
#include "net/contract.h"

#include "sim/declarations.h"
#include "tap.h"

static enum sim_declaration declaration;
static struct sim_process process;

static void begin(void)
{
    sim_start(tap_seed(), sim_steady_threads);

    const struct sim_fabric fabric = sim_wayward_fabric(declaration);

    sim_process_init(&process);
    sim_fabric_start(&fabric, 2);
}

static void end(void)
{
    sim_fabric_stop();
    sim_stop();
}

static struct larm_net_device *open_device(const struct larm_net_job *job, char *why,
                                           size_t capacity)
{
    (void)why, (void)capacity;
    return sim_fabric_open_device(job->rank > 0, job->rank, &process);
}

static bool await(const struct larm_transport *sleepers, size_t count, uint64_t deadline)
{
    do {
        for (size_t i = 0; i < count; i++)
            if (sim_endpoint_is_readable(sleepers[i].endpoint))
                return true;
    } while (sim_step(deadline));
    return false;
}

int main(void)
{
    static const struct fixture simulated = {.ops = &sim_fabric_ops,
                                             .now = sim_now,
                                             .await = await,
                                             .open_device = open_device,
                                             .begin = begin,
                                             .end = end};

    for (declaration = 0; declaration < SIM_DECLARATIONS; declaration++)
        contract_run(&simulated, sim_declaration_name(declaration));
    return tap_done();
}
