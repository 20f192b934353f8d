#include "node/introduction.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "base/system.h"

/* Changes with the layout of what start-up exchanges, or of the segment. */
#define JOIN_VERSION 3

static uint64_t hash_text(const char *text)
{
    return larm_siphash(&(struct larm_key){{0, 0}}, text, strlen(text));
}

void larm_introduce(struct larm_introduction *me)
{
    struct utsname names;
    struct stat network;
    char boot_id[64];

    memset(me, 0, sizeof *me);
    if (uname(&names) != 0)
        larm_fatal_errno("uname");
    snprintf(me->host, sizeof me->host, "%.63s", names.nodename);
    me->terms = (struct larm_terms){JOIN_VERSION, larm_settings_digest()};
    me->kernel_id = hash_text(
        larm_read_text("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id) ? boot_id
                                                                                   : me->host);
    me->sharing_id = larm_mix(me->kernel_id, geteuid());
    me->knows_namespace = stat("/proc/self/ns/net", &network) == 0;
    if (me->knows_namespace)
        me->sharing_id = larm_mix(me->sharing_id, network.st_ino);
    me->sharing_id |= 1;
    larm_random(&me->key, sizeof me->key);
    me->proposal = larm_segment_proposal();
    me->local_socket = larm_local_socket_open();
    me->handover = larm_handover_open();
    /* Fails only with more processors than the set holds, and then there are enough. */
    if (sched_getaffinity(0, sizeof me->cores, &me->cores) != 0)
        memset(&me->cores, 0xff, sizeof me->cores);
    me->cpu_quota = larm_cgroup_cpu_quota("");
}

void larm_check_terms(const struct larm_terms *terms, int rank)
{
    if (terms->version != JOIN_VERSION)
        larm_fatal("ARMCI_Init", "rank %d runs another release of Longarm; use one for all ranks",
                   rank);
    larm_settings_check_digest(&terms->settings, rank);
}
