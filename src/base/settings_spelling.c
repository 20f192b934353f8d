/* Tells a misspelt setting from the variables of other programs. */
#include <string.h>
#include <unistd.h>

#include "base/settings_table.h"

#define PREFIX "ARMCI_"
#define LONGEST_NAME 64

/* These live on in job scripts and module files. A final _ stands for a whole family. */
static const char foreign_names[] =
    /* ARMCI-MPI */
    "ACCUMULATE_GRANULARITY CACHE_RANK_TRANSLATION DEBUG_ALLOC DISABLE_IOV_CHECKS DISABLE_SHM_ACC "
    "EXPLICIT_NB_PROGRESS FLUSH_ IOV_ MEMKIND_POOL_PATH MPI_ MSG_BARRIER_SYNCS NO_FLUSH_LOCAL "
    "NONCOLLECTIVE_GROUPS PROFILE_OUTPUT PROGRESS_ RMA_ SHM_LIMIT SHR_BUF_METHOD STRIDED_METHOD "
    "USE_ALLOC_SHM USE_REQUEST_ATOMICS USE_SAME_OP USE_WIN_ALLOCATE VERBOSE "
    /* The ARMCI that comes with Global Arrays */
    "DEFAULT_SHMMAX DEFAULT_SHMMAX_UBOUND HOSTNAME HOSTNAME_REPLACE MAX_CLIENT_TO_SERVER_FACTOR "
    "MAX_THREADS NSERV_EQ_NPROC OPENIB_ TEST_CONNECTIONS USE_ODCM "
    /* Builds of NWChem and Global Arrays */
    "NETWORK NETWORK_ CFLAGS CPPFLAGS DIR HOME INCLUDE LDFLAGS LIB LIBS PATH PREFIX ROOT VERSION ";

static bool is_known(const char *name)
{
    const char *rest = name + strlen(PREFIX);

    for (size_t i = 0; i < larm_setting_count; i++) {
        if (strcmp(name, larm_setting_table[i].name) == 0)
            return true;
    }
    for (const char *word = foreign_names; *word; word = strchr(word, ' ') + 1) {
        const size_t length = strcspn(word, " ");

        if (strncmp(rest, word, length) == 0 && (rest[length] == '\0' || word[length - 1] == '_'))
            return true;
    }
    return false;
}

/* Levenshtein's, with a change costing as much as a removal and an insertion. */
static size_t edit_distance(const char *name, const char *known)
{
    const size_t length = strlen(name);
    size_t row[LONGEST_NAME + 1];

    for (size_t j = 0; j <= length; j++)
        row[j] = j;
    for (; *known; known++) {
        size_t diagonal = row[0]++;

        for (size_t j = 1; j <= length; j++) {
            const size_t above = row[j];

            row[j] = name[j - 1] == *known ? diagonal : larm_min(above, row[j - 1]) + 1;
            diagonal = above;
        }
    }
    return row[length];
}

static const struct larm_setting *nearest_to(const char *name)
{
    const struct larm_setting *nearest = larm_setting_table;

    for (size_t i = 1; i < larm_setting_count; i++) {
        if (edit_distance(name, larm_setting_table[i].name) < edit_distance(name, nearest->name))
            nearest = &larm_setting_table[i];
    }
    return nearest;
}

const struct larm_setting *larm_setting_suggest(const char *entry)
{
    const size_t length = strcspn(entry, "=");
    char name[LONGEST_NAME + 1] = "";

    if (entry[length] == '\0' || entry[length + 1] == '\0')
        return NULL;
    memcpy(name, entry, larm_min(length, LONGEST_NAME));
    const bool has_prefix = strncmp(name, PREFIX, strlen(PREFIX)) == 0;

    if (has_prefix && is_known(name))
        return NULL;
    for (char *c = name; *c; c++) {
        if (*c >= 'a' && *c <= 'z')
            *c = (char)(*c - 'a' + 'A');
    }
    const struct larm_setting *nearest = nearest_to(name);

    /* Outside our prefix, only a slip such as armci_stats or AMRCI_STATS is our business. */
    return has_prefix || edit_distance(name, nearest->name) <= 2 ? nearest : NULL;
}

void larm_settings_warn_unknown(void)
{
    static bool warned; /* a program may call Init many times, but never from two threads at once */

    if (warned || !environ)
        return;
    for (char **entry = environ; *entry; entry++) {
        const struct larm_setting *nearest = larm_setting_suggest(*entry);

        if (!nearest)
            continue;
        larm_warn(
            "%.*s is not a setting, and is ignored; the nearest is %s (armci-info lists them all)",
            (int)larm_min(strcspn(*entry, "="), 200), *entry, nearest->name);
        warned = true;
    }
}
