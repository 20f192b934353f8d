#include "node/servers.h"

#include <stdlib.h>

#include "base/system.h"

#define MOST_RANKS_PER_SERVER 32
/* With fewer in the average NUMA domain, a server for each would cost more than it saves. */
#define LEAST_RANKS_PER_NUMA 12

enum level { BY_NUMA, BY_PACKAGE, BY_NODE };

/* A run of the order: the ranks of one NUMA domain, package or node. */
struct part {
    int first;
    int size;
    int servers;
};

struct division {
    const struct larm_locality *localities;
    int count;
    int *order; /* the ranks, by package, then NUMA domain, then index */
    struct part *parts;
    int part_count;
};

static int compare_localities(const struct larm_locality *a, const struct larm_locality *b,
                              enum level level)
{
    if (level != BY_NODE && a->package != b->package)
        return a->package - b->package;
    return level == BY_NUMA ? a->numa - b->numa : 0;
}

static int compare_ranks(const void *a, const void *b, void *division)
{
    const struct larm_locality *localities = ((const struct division *)division)->localities;
    const int one = *(const int *)a;
    const int other = *(const int *)b;
    const int difference = compare_localities(&localities[one], &localities[other], BY_NUMA);

    return difference != 0 ? difference : one - other;
}

static void divide(struct division *d, enum level level)
{
    d->part_count = 0;
    for (int i = 0; i < d->count; i++) {
        if (i == 0 || compare_localities(&d->localities[d->order[i - 1]],
                                         &d->localities[d->order[i]], level) != 0)
            d->parts[d->part_count++] = (struct part){.first = i, .servers = 1};
        d->parts[d->part_count - 1].size++;
    }
}

static struct division divide_by_numa(const struct larm_locality *localities, int count)
{
    struct division d = {.localities = localities,
                         .count = count,
                         .order = larm_calloc((size_t)count, sizeof *d.order),
                         .parts = larm_calloc((size_t)count, sizeof *d.parts)};

    for (int i = 0; i < count; i++)
        d.order[i] = i;
    qsort_r(d.order, (size_t)count, sizeof *d.order, compare_ranks, &d);
    divide(&d, BY_NUMA);
    return d;
}

static void release(const struct division *d)
{
    free(d->parts);
    free(d->order);
}

int larm_servers_needed(const struct larm_locality *localities, int count)
{
    struct division d = divide_by_numa(localities, count);
    int servers = 0;

    if (count < d.part_count * LEAST_RANKS_PER_NUMA)
        divide(&d, BY_PACKAGE);
    for (int i = 0; i < d.part_count; i++)
        servers += (d.parts[i].size + MOST_RANKS_PER_SERVER - 1) / MOST_RANKS_PER_SERVER;
    for (int i = 0; i < count; i++)
        if (localities[i].packages > servers)
            servers = localities[i].packages;
    release(&d);
    return servers;
}

static struct part *busiest_part(const struct division *d)
{
    struct part *busiest = d->parts;

    for (struct part *part = d->parts + 1; part < d->parts + d->part_count; part++)
        if ((int64_t)part->size * busiest->servers > (int64_t)busiest->size * part->servers)
            busiest = part;
    return busiest;
}

/* Where the slice begins, when the part is cut into nearly equal ones. */
static int start_of(const struct part *part, int slice)
{
    return part->first + (int)(((int64_t)slice * part->size + part->servers - 1) / part->servers);
}

static void serve_slice(const int *ranks, int count, int *served_by)
{
    int first = ranks[0];

    for (int i = 1; i < count; i++)
        if (ranks[i] < first)
            first = ranks[i];
    for (int i = 0; i < count; i++)
        served_by[ranks[i]] = first;
}

void larm_servers_choose(const struct larm_locality *localities, int count, int servers,
                         int *served_by)
{
    struct division d = divide_by_numa(localities, count);

    if (d.part_count > servers)
        divide(&d, BY_PACKAGE);
    if (d.part_count > servers)
        divide(&d, BY_NODE);
    for (int placed = d.part_count; placed < servers && placed < count; placed++)
        busiest_part(&d)->servers++;
    for (const struct part *part = d.parts; part < d.parts + d.part_count; part++)
        for (int slice = 0; slice < part->servers; slice++)
            serve_slice(&d.order[start_of(part, slice)],
                        start_of(part, slice + 1) - start_of(part, slice), served_by);
    release(&d);
}
