/* The version, and what the library was built with. */
#include <armcix.h>
#include <hwloc.h>
#include <pmix.h>

#include "net/net.h"
#include "tools/info/host.h"

static const struct {
    const char *name;
    const char *value;
} options[] = {
#ifdef __clang__
    {"compiler", __VERSION__},
#else
    {"compiler", "GCC " __VERSION__},
#endif
#ifdef HAVE_MPI
    {"mpi", LARM_MPI_ORIGIN},
#else
    {"mpi", "no"},
#endif
#ifdef HAVE_VERBS
    {"verbs", "yes"},
#else
    {"verbs", "no"},
#endif
#ifdef HAVE_OFI
    {"libfabric", "yes"},
#else
    {"libfabric", "no"},
#endif
#ifdef HAVE_AVX2
    {"avx2", "yes"},
#else
    {"avx2", "no"},
#endif
    {"hwloc", HWLOC_VERSION},
};

void print_build(void)
{
    printf("Longarm %s, wire version %d\n\nBuild\n", ARMCIX_Version(), LARM_WIRE_VERSION);
    for (size_t i = 0; i < LARM_COUNT_OF(options); i++)
        printf("  %-10s %s\n", options[i].name, options[i].value);
    printf("  %-10s %s\n", "pmix", PMIx_Get_version());
}

void write_build(struct larm_json *json)
{
    larm_json_open(json, "build", '{');
    larm_json_integer(json, "wire_version", LARM_WIRE_VERSION);
    for (size_t i = 0; i < LARM_COUNT_OF(options); i++)
        larm_json_text(json, options[i].name, options[i].value);
    larm_json_text(json, "pmix", PMIx_Get_version());
    larm_json_close(json, '}');
}
