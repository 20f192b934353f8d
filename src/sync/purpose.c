#include "sync/purpose.h"

#include "base/log.h"
#include "node/topology.h"

static unsigned kind_of(uint16_t purpose)
{
    return purpose & 0xffU;
}

const char *larm_purpose_name(uint16_t purpose)
{
    static const char *const names[LARM_PURPOSE_COUNT] = {
        [LARM_FOR_MESSAGE] = "a message",
        [LARM_FOR_COMPLETION] = "a completion identifier",
        [LARM_FOR_BARRIER] = "a barrier",
        [LARM_FOR_BROADCAST] = "a broadcast",
        [LARM_FOR_REDUCTION] = "a reduction",
        [LARM_FOR_SELECTION] = "a selection",
        [LARM_FOR_MALLOC] = "ARMCI_Malloc",
        [LARM_FOR_FREE] = "ARMCI_Free",
        [LARM_FOR_GROUP] = "the creation of a group",
        [LARM_FOR_MUTEXES] = "the creation of mutexes",
        [LARM_FOR_FINALIZE] = "ARMCI_Finalize",
    };

    return kind_of(purpose) < LARM_PURPOSE_COUNT ? names[kind_of(purpose)] : "an unknown call";
}

void larm_report_mismatch(const char *call, uint16_t ours, int peer, uint16_t theirs)
{
    larm_fatal(call,
               "mismatched calls: this rank is in %s while rank %d on %s is in %s%s; all members "
               "must make the same collective calls in the same order",
               larm_purpose_name(ours), peer, larm_host_of(&larm_topology, peer),
               larm_purpose_name(theirs),
               kind_of(ours) == kind_of(theirs) ? " with another root, type or operator" : "");
}
