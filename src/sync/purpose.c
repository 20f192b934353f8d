#include "sync/purpose.h"

#include "base/log.h"

const char *larm_purpose_name(uint16_t purpose)
{
    static const char *const names[LARM_PURPOSE_COUNT] = {
        [LARM_FOR_MESSAGE] = "a message",
        [LARM_FOR_COMPLETION] = "a completion identifier",
        [LARM_FOR_NOTIFICATION] = "a notification",
        [LARM_FOR_LOCK] = "a mutex",
        [LARM_FOR_BARRIER] = "a barrier",
        [LARM_FOR_BROADCAST] = "a broadcast",
        [LARM_FOR_REDUCTION] = "a reduction",
        [LARM_FOR_SELECTION] = "a selection",
        [LARM_FOR_MALLOC] = "ARMCI_Malloc",
        [LARM_FOR_FREE] = "ARMCI_Free",
        [LARM_FOR_GROUP] = "the creation of a group",
        [LARM_FOR_MUTEXES] = "the creation of mutexes",
        [LARM_FOR_FINALIZE] = "ARMCI_Finalize",
        [LARM_FOR_GATHER] = "an all-gather",
        [LARM_FOR_ALL_TO_ALL] = "an all-to-all",
    };

    return larm_purpose_kind(purpose) < LARM_PURPOSE_COUNT ? names[larm_purpose_kind(purpose)]
                                                           : "an unknown call";
}

void larm_report_other_size(const struct larm_topology *t, const char *call, uint16_t purpose,
                            int peer)
{
    larm_fatal(call,
               "mismatched calls: rank %d on %s is in %s of another size than this rank's; all "
               "members must give the same size",
               peer, larm_host_of(t, peer), larm_purpose_name(purpose));
}

void larm_report_mismatch(const struct larm_topology *t, const char *call, uint16_t ours, int peer,
                          uint16_t theirs)
{
    if (larm_purpose_of_call(ours) == larm_purpose_of_call(theirs))
        larm_report_other_size(t, call, ours, peer);
    larm_fatal(call,
               "mismatched calls: this rank is in %s while rank %d on %s is in %s%s; all members "
               "must make the same collective calls in the same order",
               larm_purpose_name(ours), peer, larm_host_of(t, peer), larm_purpose_name(theirs),
               larm_purpose_kind(ours) == larm_purpose_kind(theirs)
                   ? " with another root, type or operator"
                   : "");
}
