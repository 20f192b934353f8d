#include "sim/cluster.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "base/settings.h"

static struct {
    struct sim_machine machine;
    int size;
    struct larm_topology topology; /* rank 0's, whose tables all share */
    struct larm_members *members;
    struct larm_net_address *addresses;
    struct larm_segment *segments; /* by node */
    _Atomic size_t extent;         /* of each: all is always mapped */
    void **mappings;
    struct sim_rank *ranks;
    struct sim_array *arrays;
    size_t heap_used; /* of each rank's share */
    void (*program)(struct sim_rank *rank);
} cluster;

int sim_cluster_size(void)
{
    return cluster.size;
}

struct sim_rank *sim_cluster_rank(int rank)
{
    return &cluster.ranks[rank];
}

static void build_topology(void)
{
    const struct sim_machine *m = &cluster.machine;
    int *numbers = sim_allocate((size_t)cluster.size * sizeof *numbers);
    struct larm_locality *alike = sim_allocate((size_t)m->ranks_per_node * sizeof *alike);

    for (int rank = 0; rank < cluster.size; rank++)
        numbers[rank] = m->is_round_robin ? rank % m->nodes : rank - rank % m->ranks_per_node;
    cluster.topology =
        (struct larm_topology){.host_size = m->ranks_per_node, .host_cores = m->cores_per_node};
    larm_topology_build(&cluster.topology, 0, cluster.size, numbers);
    larm_servers_choose(alike, m->ranks_per_node, m->servers_per_node, numbers);
    for (int node = 0; node < m->nodes; node++)
        larm_topology_write_servers(&cluster.topology, node, numbers);
    larm_topology_read(&cluster.topology);
    sim_free(alike);
    sim_free(numbers);
}

static void *carve(const struct larm_segment *segment, size_t *offset, size_t bytes)
{
    void *part = (void *)((uintptr_t)segment->base + *offset);

    *offset = larm_round_up(*offset + bytes, LARM_PAGE);
    return part;
}

/* Returns the size. */
static size_t lay_out(struct larm_segment *s)
{
    const size_t neighbours = (size_t)cluster.machine.ranks_per_node;
    size_t offset = 0;

    s->extent = &cluster.extent;
    s->state = carve(s, &offset, sizeof *s->state);
    s->neighbours = carve(s, &offset, neighbours * sizeof *s->neighbours);
    s->gates = carve(s, &offset, larm_gates_bytes((int)neighbours));
    s->notifications = carve(s, &offset, neighbours * (size_t)cluster.size * sizeof(uint32_t));
    s->heap = carve(s, &offset, neighbours * cluster.machine.heap_bytes);
    cluster.extent = offset;
    s->pages = carve(s, &offset, larm_page_map_bytes(cluster.extent));
    s->stripe_locks = carve(s, &offset, larm_page_map_bytes(cluster.extent + LARM_STRIPE));
    return offset;
}

/* A segment starts on a stripe, so that stripes fall alike in every run. Returns the mapping. */
static void *map_segment(struct larm_segment *segment)
{
    segment->bytes = lay_out(segment) + LARM_STRIPE;

    void *mapping = mmap(NULL, segment->bytes, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

    SIM_CHECK(mapping != MAP_FAILED, "no memory for a node");
    segment->base = (char *)larm_round_up((uintptr_t)mapping, LARM_STRIPE);
    lay_out(segment);
    return mapping;
}

static struct larm_span heap_of(const struct sim_rank *rank)
{
    const size_t bytes = cluster.machine.heap_bytes;

    return (struct larm_span){
        (uintptr_t)rank->node.segment->heap + (size_t)rank->topology.local_rank * bytes, bytes};
}

static void check_nothing(void *context)
{
    (void)context;
}

static uint64_t idle(void *context, bool collective)
{
    struct sim_rank *rank = context;

    (void)collective;
    larm_messages_progress(rank->messenger);
    larm_remote_poll_in_passing(&rank->access.remote);
    return LARM_NEVER;
}

static void dump(void *context)
{
    const struct sim_rank *rank = context;

    larm_warn("that was rank %d", rank->rank);
    for (size_t i = 0; i < rank->origins.count; i++)
        larm_origin_dump(larm_origin_at(&rank->origins, i), LARM_LOG_WARNING);
    if (rank->server)
        larm_server_dump(rank->server, LARM_LOG_WARNING);
}

static void wake_server(const struct larm_node *node, int server_rank)
{
    (void)node;
    sim_background_knock(cluster.ranks[server_rank].background);
}

static bool find_pin(const struct larm_remote *remote, struct larm_span span, struct larm_pin **pin)
{
    const struct sim_rank *rank = LARM_CONTAINER_OF(remote, struct sim_rank, access.remote);
    const bool is_ours = larm_span_contains(heap_of(rank), span);

    *pin = is_ours ? rank->heap_pin : NULL;
    return is_ours;
}

/* An origin and a server each begin with their endpoint. */
static bool is_serialised(void *owner)
{
    return larm_endpoint_is_held(owner);
}

static void join_node(struct sim_rank *rank, int number)
{
    static const struct larm_wait_hooks hooks = {check_nothing, idle, dump};
    struct larm_topology *t = &rank->topology;

    rank->rank = number;
    *t = cluster.topology;
    t->rank = number;
    t->node = t->node_of[number];
    t->host_rank = t->local_rank = t->local_rank_of[number];
    sim_process_init(&rank->process);
    rank->waiting = (struct larm_waiting){.clock = &sim_clock,
                                          .is_crowded = larm_host_is_crowded(t),
                                          .hooks = &hooks,
                                          .context = rank};
    rank->node = (struct larm_node){t, &cluster.segments[t->node], &rank->waiting, wake_server};
}

static bool has_rdma(void)
{
    return cluster.machine.fabric.traits.rkey_bits > 0;
}

static void open_endpoints(struct sim_rank *rank)
{
    const struct larm_topology *t = &rank->topology;
    const size_t most_links = cluster.machine.most_links;
    const size_t origins = larm_origins_wanted(t, cluster.machine.origins, false);

    rank->device = sim_fabric_open_device(t->node, t->rank, &rank->process);

    const struct larm_surroundings around = {&sim_fabric_ops, rank->device, &sim_clock,
                                             &rank->node};

    do
        larm_origins_open(&rank->origins, &around, NULL, 0);
    while (rank->origins.count <
           larm_min(origins,
                    larm_endpoint_cap(&larm_origin_at(&rank->origins, 0)->endpoint, most_links)));
    if (larm_server_rank(t, t->rank) == t->rank)
        rank->server = larm_server_open(
            &around, most_links, &cluster.addresses[larm_server_number(t, t->rank)], NULL, 0);
    if (has_rdma())
        rank->heap_pin = larm_origins_pin(&rank->origins, heap_of(rank));
}

static void start_rank(struct sim_rank *rank)
{
    larm_origins_start(&rank->origins, cluster.addresses, cluster.machine.most_links);
    rank->access = (struct larm_access){&rank->node, {&rank->origins, find_pin}};
    rank->messenger = larm_messenger_create(&rank->access);
    rank->notifier = larm_notifier_create(rank->messenger);
    rank->completions = larm_completions_create(rank->messenger);
    rank->world = larm_team_form(rank->messenger, cluster.members, 1);
    larm_team_use_gate(rank->world, LARM_GATE_OF_ALL);
    rank->background =
        sim_background_start(&rank->process, &rank->origins, rank->server, &rank->waiting);
}

void sim_cluster_start(const struct sim_machine *machine)
{
    cluster.machine = *machine;
    cluster.machine.heap_bytes = larm_round_up(machine->heap_bytes, LARM_PAGE);
    cluster.machine.fabric.is_serialised = is_serialised;
    cluster.size = machine->nodes * machine->ranks_per_node;
    cluster.heap_used = 0;
    larm_settings.timeout = 20 * LARM_SECOND;
    sim_fabric_start(&cluster.machine.fabric, machine->nodes);
    build_topology();
    cluster.members = larm_members_of_job(&cluster.topology);
    cluster.addresses = sim_allocate((size_t)cluster.topology.servers * sizeof *cluster.addresses);
    cluster.segments = sim_allocate((size_t)machine->nodes * sizeof *cluster.segments);
    cluster.mappings = sim_allocate((size_t)machine->nodes * sizeof(void *));
    cluster.ranks = sim_allocate((size_t)cluster.size * sizeof *cluster.ranks);
    for (int node = 0; node < machine->nodes; node++)
        cluster.mappings[node] = map_segment(&cluster.segments[node]);
    for (int rank = 0; rank < cluster.size; rank++) {
        join_node(&cluster.ranks[rank], rank);
        open_endpoints(&cluster.ranks[rank]);
    }
    for (int rank = 0; rank < cluster.size; rank++)
        start_rank(&cluster.ranks[rank]);
}

static struct larm_block place_block(const struct sim_rank *rank, size_t bytes, bool is_listed)
{
    const struct larm_span span = {heap_of(rank).start + cluster.heap_used, bytes};
    /* It begins before the block, as a chunk does. */
    const struct larm_span region = {span.start - LARM_PAGE / 2, bytes + LARM_PAGE / 2};
    struct larm_server *server =
        cluster.ranks[larm_server_rank(&rank->topology, rank->rank)].server;

    larm_bounds_add(&rank->node, (void *)span.start, bytes);
    return (struct larm_block){span, is_listed && has_rdma() ? larm_server_register(server, region)
                                                             : (struct larm_rkey){0}};
}

const struct sim_array *sim_cluster_allocate(size_t bytes, bool is_listed)
{
    struct sim_array *array = sim_allocate(sizeof *array);

    SIM_CHECK(cluster.heap_used + bytes <= cluster.machine.heap_bytes, "the heap is too small");
    array->blocks = sim_allocate((size_t)cluster.size * sizeof *array->blocks);
    array->listings = sim_allocate((size_t)cluster.size * sizeof *array->listings);
    for (int rank = 0; rank < cluster.size; rank++)
        array->blocks[rank] = place_block(&cluster.ranks[rank], bytes, is_listed);
    for (int rank = 0; is_listed && rank < cluster.size; rank++) {
        array->listings[rank] =
            (struct larm_listing){.members = cluster.members, .blocks = array->blocks};
        larm_remote_add_listing(&cluster.ranks[rank].access.remote, &array->listings[rank]);
    }
    cluster.heap_used += larm_round_up(bytes, LARM_PAGE);
    array->next = cluster.arrays;
    return cluster.arrays = array;
}

static void run_program(void *rank)
{
    cluster.program(rank);
}

void sim_cluster_run(void (*program)(struct sim_rank *rank))
{
    const int size = cluster.size;
    struct sim_thread **threads = sim_allocate((size_t)size * sizeof(void *));

    cluster.program = program;
    for (int rank = 0; rank < size; rank++)
        threads[rank] = sim_spawn(&cluster.ranks[rank].process, run_program, &cluster.ranks[rank]);
    for (int rank = 0; rank < size; rank++)
        sim_join(threads[rank]);
    sim_free(threads);
}

static void stop_rank(struct sim_rank *rank)
{
    if (rank->heap_pin)
        larm_origins_unpin(&rank->origins, rank->heap_pin);
    larm_origins_close(&rank->origins);
    if (rank->server)
        larm_server_close(rank->server);
    sim_fabric_ops.close_device(rank->device);
    larm_team_destroy(rank->world);
    larm_completions_destroy(rank->completions);
    larm_notifier_destroy(rank->notifier);
    larm_messenger_destroy(rank->messenger);
}

void sim_cluster_stop(void)
{
    for (int rank = 0; rank < cluster.size; rank++)
        sim_background_stop(cluster.ranks[rank].background);
    for (int rank = 0; rank < cluster.size; rank++)
        stop_rank(&cluster.ranks[rank]);
    sim_fabric_stop();
    for (int rank = 0; rank < cluster.size; rank++)
        sim_background_free(cluster.ranks[rank].background);
    for (struct sim_array *next; cluster.arrays; cluster.arrays = next) {
        next = cluster.arrays->next;
        for (int rank = 0; rank < cluster.size; rank++)
            free(cluster.arrays->listings[rank].copies);
        sim_free(cluster.arrays->blocks);
        sim_free(cluster.arrays->listings);
        sim_free(cluster.arrays);
    }
    for (int node = 0; node < cluster.machine.nodes; node++)
        SIM_CHECK(munmap(cluster.mappings[node], cluster.segments[node].bytes) == 0,
                  "a node cannot be unmapped");
    sim_free(cluster.ranks);
    sim_free(cluster.segments);
    sim_free(cluster.mappings);
    sim_free(cluster.addresses);
    larm_members_release(cluster.members);
    larm_topology_destroy(&cluster.topology);
}

struct sim_traffic sim_cluster_traffic(void)
{
    struct sim_traffic all = {0};

    for (int node = 0; node < cluster.machine.nodes; node++) {
        const struct sim_traffic *one = sim_fabric_traffic(node);

        all.links += one->links;
        all.links_made += one->links_made;
        all.messages += one->messages;
        all.transfers += one->transfers;
        all.datagrams += one->datagrams;
        all.lost += one->lost;
        all.bytes += one->bytes;
        all.doorbells += one->doorbells;
        all.deepest_queue = larm_max(all.deepest_queue, one->deepest_queue);
    }
    return all;
}

uint64_t sim_cluster_wake_ups(void)
{
    uint64_t wake_ups = 0;

    for (int rank = 0; rank < cluster.size; rank++)
        wake_ups += cluster.ranks[rank].process.wake_ups;
    return wake_ups;
}

struct larm_transfer sim_transfer(enum larm_direction direction, int target, bool blocking,
                                  struct larm_handle *handle)
{
    static const int64_t one = 1;

    return (struct larm_transfer){"a transfer",       direction, target,
                                  {LARM_INT64, &one}, blocking,  handle};
}

void sim_move(struct sim_rank *rank, struct larm_transfer transfer, void *local, void *remote,
              size_t bytes)
{
    struct larm_shape shape;

    shape.row = bytes;
    shape.levels = 0;
    larm_access_patch(&rank->access, &transfer, local, remote, &shape);
}

uint64_t sim_fetch_add(struct sim_rank *rank, int target, void *word, uint64_t increment)
{
    return larm_access_word(&rank->access, "a fetch-and-add", "word", target, word,
                            (struct larm_word_update){LARM_FETCH_ADD, 8, increment, 0});
}

void sim_barrier(struct sim_rank *rank)
{
    larm_access_fence(&rank->access, LARM_ALL_TARGETS);
    larm_barrier(&(struct larm_collective){"a barrier", rank->world, LARM_FOR_BARRIER});
}
