#include "sync/meeting.h"

#include "node/view.h"

static void wake(const struct larm_team *team, int place)
{
    if (place != team->node.place)
        larm_eventcount_signal(
            &larm_neighbour(team->access->node, team->node.ranks[place])->inbox.event);
}

static void wake_all(const struct larm_team *team)
{
    for (int place = 0; place < team->node.size; place++)
        wake(team, place);
}

void larm_end_meeting(const struct larm_team *team)
{
    larm_gate_open(&team->gate);
    wake_all(team);
}

static bool is_full(void *team)
{
    return larm_gate_is_full(&((const struct larm_team *)team)->gate);
}

static bool is_open(void *team)
{
    return larm_gate_is_open(&((const struct larm_team *)team)->gate);
}

static int find_peer(void *argument)
{
    const struct larm_team *team = argument;
    const int missing = larm_gate_first_missing(&team->gate);

    if (missing < team->node.size)
        return team->node.ranks[missing];
    /* The leader leaves no barrier before the others may. */
    return team->node.place != 0 ? team->node.ranks[0] : LARM_UNKNOWN_PEER;
}

void larm_meet(struct larm_team *team, const struct larm_label *label)
{
    const bool is_last =
        larm_gate_arrive(&team->gate, (uint64_t)label->purpose << 32 | (uint32_t)label->tag);
    bool (*may_go)(void *) = is_open;

    if (team->leaders.size > 1) {
        if (is_last)
            wake(team, 0);
        if (team->node.place == 0)
            may_go = is_full;
    } else if (team->node.size <= LARM_GATE_RADIX) {
        /* They share one line, and so save passing another. */
        if (is_last)
            wake_all(team);
        may_go = is_full;
    } else if (is_last) {
        larm_end_meeting(team);
    }
    larm_await_neighbours(team->messenger, label, may_go, find_peer, team);
    /* The caller may now have learnt the address of a new block. */
    larm_view_refresh(team->access->node->segment);
}
