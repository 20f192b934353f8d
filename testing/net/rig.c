#include "net/rig.h"

#include <stdio.h>
#include <string.h>

#define LARGEST_MESSAGE LARM_MIB
#define TEXT_SHIFTS 256
/* Between calls of progress on an endpoint that cannot sleep. */
#define POLL_INTERVAL (20 * LARM_MICROSECOND)

const struct fixture *fixture;
const struct larm_net_ops *net;
const struct larm_key rig_job_key = {{0x0123456789abcdef, 0x1122334455667788}};
struct end origin_ends[RIG_RANKS];
struct end server_ends[RIG_RANKS];
int admissions;
int refusals;
bool servers_answer;
bool many_hosts;

static struct side sides[RIG_SIDES];
static size_t side_count;
static int ranks_in_use;
static const struct side *in_progress;

/* A message is its label, and then text that follows from its number. */
struct label {
    uint32_t number;
    uint32_t bytes;
};

static const char *text_of(struct label label)
{
    static uint64_t text[(LARGEST_MESSAGE + TEXT_SHIFTS) / sizeof(uint64_t)];
    static size_t filled;
    static uint64_t state = 1;

    REQUIRE(label.bytes <= LARGEST_MESSAGE);
    while (filled * sizeof text[0] < label.bytes + TEXT_SHIFTS)
        text[filled++] = tap_random(&state);
    return (const char *)text + label.number % TEXT_SHIFTS;
}

static uint64_t digest_of(struct label label)
{
    return larm_mix(label.number, label.bytes);
}

static void commit_in_pieces(struct larm_net_link *link, const char *text, size_t bytes)
{
    const struct iovec pieces[] = {{(void *)text, bytes / 3},
                                   {(void *)(text + bytes / 3), bytes - bytes / 3}};

    net->commit_with(link, sizeof(struct label), pieces, COUNT_OF(pieces));
}

bool rig_send(struct end *end, size_t bytes, enum rig_method method)
{
    const struct label label = {(uint32_t)end->sent, (uint32_t)bytes};
    const size_t rest = bytes - sizeof label;
    size_t room = 0;

    REQUIRE(end->link);

    char *space = net->reserve(end->link, bytes, &room);

    if (!space)
        return false;
    REQUIRE(room >= bytes && room <= end->side->traits.max_message && (uintptr_t)space % 8 == 0);
    memcpy(space, &label, sizeof label);
    if (method == BY_COMMIT_WITH && net->commit_with) {
        commit_in_pieces(end->link, text_of(label), rest);
    } else if (method == BY_TWO_COMMITS && rest > 0) {
        net->commit(end->link, sizeof label);
        space = net->reserve(end->link, rest, &room);
        REQUIRE(space && room >= rest);
        memcpy(space, text_of(label), rest);
        net->commit(end->link, rest);
        net->flush(end->link);
    } else {
        memcpy(space + sizeof label, text_of(label), rest);
        net->commit(end->link, bytes);
        if (method != WITHOUT_FLUSH)
            net->flush(end->link);
    }
    end->sent++;
    end->sent_digest += digest_of(label);
    return true;
}

/* Mostly small, so that inline and buffered messages mix; sometimes the largest. */
static size_t message_bytes(uint64_t number, size_t largest)
{
    const uint64_t dice = larm_mix(number, 1);
    const size_t most = largest / 8;

    return 8 *
           (dice % 8 == 0 ? most : 1 + (dice >> 8) % (dice % 8 < 3 ? most : larm_min(most, 40)));
}

static void send_due(struct end *end)
{
    while (end->link && end->connects && end->sent < end->to_send &&
           rig_send(end, message_bytes(end->sent, end->largest), BY_COMMIT))
        continue;
}

static void use_rank(int rank)
{
    if (ranks_in_use <= rank)
        ranks_in_use = rank + 1;
}

static struct end *end_with_event(void *context)
{
    struct end *const end = context;

    CHECK_THAT(end->side == in_progress, "an event comes from its own endpoint's progress");
    CHECK_THAT(end->link, "no event follows closed");
    return end;
}

static void *admit(void *owner, struct larm_net_link *link, int rank)
{
    CHECK(owner == in_progress);
    if (refusals > 0) {
        refusals--;
        return NULL;
    }
    REQUIRE(rank >= 0 && rank < RIG_RANKS && !server_ends[rank].link);
    admissions++;
    use_rank(rank);
    server_ends[rank] = (struct end){
        .link = link, .side = owner, .connects = 1, .largest = 64, .answers = servers_answer};
    return &server_ends[rank];
}

static void connected(void *context)
{
    CHECK_EQ(end_with_event(context)->connects++, 0);
}

static void received(void *context, const void *message, size_t bytes)
{
    struct end *const end = end_with_event(context);
    struct label label;

    REQUIRE(end->connects && bytes >= sizeof label && (uintptr_t)message % 8 == 0);
    memcpy(&label, message, sizeof label);
    CHECK_THAT(label.bytes == bytes && memcmp((const char *)message + sizeof label, text_of(label),
                                              bytes - sizeof label) == 0,
               "message %u, of %zu bytes, is intact", label.number, bytes);
    if (end->side->traits.follows[LARM_NET_MESSAGE][LARM_NET_MESSAGE])
        CHECK_EQ(label.number, end->received);
    end->received++;
    end->received_digest += digest_of(label);
    end->to_send += end->answers;
    send_due(end);
    if (end->on_message)
        end->on_message(end, label.number);
}

static void transferred(void *context, void *cookie)
{
    struct end *const end = end_with_event(context);

    end->transfers++;
    if (end->on_transfer)
        end->on_transfer(cookie);
}

static void closed(void *context, const char *failure)
{
    struct end *const end = end_with_event(context);

    end->link = NULL;
    end->closes++;
    snprintf(end->failure, sizeof end->failure, "%s", failure ? failure : "");
}

static void take_datagram(void *owner, const void *datagram, size_t bytes)
{
    struct side *const side = owner;

    CHECK(side == in_progress && (uintptr_t)datagram % 8 == 0);
    CHECK_BYTES(datagram, text_of((struct label){0, (uint32_t)bytes}), bytes);
    side->last_datagram = bytes;
}

bool rig_send_datagram(const struct side *from, const struct side *to, size_t bytes)
{
    const char *const text = text_of((struct label){0, (uint32_t)bytes});
    const struct iovec pieces[] = {{(void *)text, bytes / 3},
                                   {(void *)(text + bytes / 3), bytes - bytes / 3}};

    return net->send_datagram(from->endpoint, &to->address.contact, pieces, COUNT_OF(pieces));
}

void rig_begin(const struct fixture *chosen)
{
    rig_end();
    fixture = chosen;
    net = chosen->ops;
    memset(origin_ends, 0, (size_t)ranks_in_use * sizeof(struct end));
    memset(server_ends, 0, (size_t)ranks_in_use * sizeof(struct end));
    side_count = 0;
    ranks_in_use = admissions = refusals = 0;
    servers_answer = many_hosts = false;
    if (fixture->begin)
        fixture->begin();
}

void rig_end(void)
{
    if (!fixture)
        return;
    for (size_t i = 0; i < side_count; i++)
        rig_close(&sides[i]);
    if (fixture->end)
        fixture->end();
    fixture = NULL;
}

static void enter(const struct side *side)
{
    if (fixture->enter)
        fixture->enter(side->role);
}

static const char *host_of(int rank)
{
    (void)rank;
    return "this host";
}

struct side *rig_try_open(enum larm_net_role role, int rank, const struct larm_key *job_key)
{
    static const struct larm_net_events events = {.admit = admit,
                                                  .connected = connected,
                                                  .received = received,
                                                  .transferred = transferred,
                                                  .closed = closed,
                                                  .datagram = take_datagram};
    const struct larm_net_job job = {.key = *job_key,
                                     .rank = rank,
                                     .size = RIG_RANKS,
                                     .host_size = 1,
                                     .host_servers = 1,
                                     .one_host = !many_hosts,
                                     .host_of = host_of};

    REQUIRE(side_count < RIG_SIDES);

    struct side *const side = &sides[side_count++];

    *side = (struct side){.role = role, .rank = rank};
    enter(side);
    side->device = (fixture->open_device ? fixture->open_device
                                         : net->open_device)(&job, side->why, sizeof side->why);
    if (side->device)
        side->endpoint = net->open_endpoint(side->device, role, &events, side, &side->traits,
                                            &side->address, side->why, sizeof side->why);
    return side;
}

struct side *rig_open(enum larm_net_role role, int rank)
{
    struct side *const side = rig_try_open(role, rank, &rig_job_key);

    if (!side->endpoint)
        tap_bail_out(__FILE__, __LINE__, side->why);
    return side;
}

void rig_close_endpoint(struct side *side)
{
    struct end *const ends = side->role == LARM_NET_SERVER ? server_ends : origin_ends;

    for (int rank = 0; rank < ranks_in_use; rank++) {
        if (ends[rank].side == side)
            ends[rank].link = NULL;
    }
    if (side->endpoint)
        net->close_endpoint(side->endpoint);
    side->endpoint = NULL;
}

void rig_close(struct side *side)
{
    rig_close_endpoint(side);
    if (side->device)
        net->close_device(side->device);
    side->device = NULL;
}

struct end *rig_dial(struct side *origin, const struct larm_net_address *address)
{
    struct end *const end = &origin_ends[origin->rank];

    use_rank(origin->rank);
    *end = (struct end){.side = origin, .largest = 64};
    enter(origin);
    end->link = net->connect(origin->endpoint, address, SERVER_RANK, end);
    return end;
}

struct end *rig_connect(struct side *origin, const struct side *server)
{
    struct end *const end = rig_dial(origin, &server->address);

    RUN_UNTIL(end->connects || end->closes);
    if (end->closes)
        tap_bail_out(__FILE__, __LINE__, end->failure);
    return end;
}

void rig_fill(struct end *end)
{
    const size_t bytes = end->side->traits.max_message;
    const uint64_t most = end->sent + LARM_GIB / bytes;
    uint64_t before;

    do {
        before = end->sent;
        while (rig_send(end, bytes, BY_COMMIT_WITH))
            REQUIRE(end->sent < most);
        rig_run_for(RIG_MOMENT);
    } while (end->sent != before);
}

void rig_exchange(struct end *end, uint64_t count, size_t largest)
{
    end->largest = rig_server_end(end)->largest = largest;
    end->to_send = larm_max(end->to_send, end->sent) + count;
    SLEEP_UNTIL(end->received == end->to_send || end->closes);
    CHECK_TEXT(end->failure, "");
    REQUIRE(end->link);
}

void rig_await_delivery(const struct end *end)
{
    const struct end *const far = rig_server_end(end);

    SLEEP_UNTIL((far->received >= end->sent && end->received >= far->sent) || end->closes);
    CHECK_TEXT(end->failure, "");
    CHECK(far->received == end->sent && far->received_digest == end->sent_digest);
    CHECK(end->received == far->sent && end->received_digest == far->sent_digest);
}

bool rig_progress(const struct side *side)
{
    enter(side);
    in_progress = side;

    const bool worked = net->progress(side->endpoint);

    in_progress = NULL;
    return worked;
}

static bool is_running(const struct side *side)
{
    return side->endpoint && !side->stopped;
}

/* On the given side, or with NULL on all that run. */
static bool sleep_on(const struct side *only, uint64_t deadline)
{
    struct larm_transport sleepers[RIG_SIDES];
    size_t sleeping = 0;
    uint64_t due = LARM_NEVER;

    for (const struct side *side = sides; side < sides + side_count; side++) {
        if (only ? side != only : !is_running(side))
            continue;
        if (side->traits.can_sleep) {
            due = larm_min(due, net->arm(side->endpoint));
            sleepers[sleeping++] = (struct larm_transport){net, side->endpoint, side->traits};
        } else {
            due = larm_min(due, fixture->now() + POLL_INTERVAL);
        }
    }
    return fixture->await(sleepers, sleeping, larm_min(due, deadline)) || due <= deadline;
}

bool rig_wakes(const struct side *side, uint64_t deadline)
{
    return sleep_on(side, deadline);
}

bool rig_step(uint64_t nap)
{
    bool worked = false;

    for (int rank = 0; rank < ranks_in_use; rank++) {
        send_due(&origin_ends[rank]);
        send_due(&server_ends[rank]);
    }
    for (size_t i = 0; i < side_count; i++)
        worked |= is_running(&sides[i]) && rig_progress(&sides[i]);
    return worked || sleep_on(NULL, fixture->now() + nap);
}

bool rig_step_or_stall(void)
{
    if (rig_step(RIG_STALL))
        return true;
    for (size_t i = 0; i < side_count; i++) {
        if (is_running(&sides[i])) {
            net->dump(sides[i].endpoint, LARM_LOG_WARNING);
            tap_note("side %zu has %s", i, rig_progress(&sides[i]) ? "work" : "no work");
        }
    }
    return false;
}

void rig_run_for(uint64_t duration)
{
    for (const uint64_t end = fixture->now() + duration; fixture->now() < end;)
        rig_step(RIG_NAP);
}
