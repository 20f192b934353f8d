#include "node/budget.h"

#include <stdio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/settings.h"
#include "node/spinlock.h"

static uint64_t page_tables_at_start;

void larm_budget_start(void)
{
    page_tables_at_start = larm_page_table_bytes("");
}

/* Relaxed, here and below: as with the memory itself, whoever checks last sees all. */
void larm_budget_count_small_pages(int64_t bytes)
{
    atomic_fetch_add_explicit(&larm_segment.state->small_page_bytes, (uint64_t)bytes,
                              memory_order_relaxed);
}

/* Those that the host has gained since the start are taken to be the heap's. */
static uint64_t page_tables_to_come(void)
{
    const uint64_t pages =
        atomic_load_explicit(&larm_segment.state->small_page_bytes, memory_order_relaxed) /
        (uint64_t)getpagesize();
    const uint64_t most = pages * sizeof(uint64_t) * (uint64_t)larm_topology.local_size;

    if (most == 0 || larm_settings.overcommits_page_tables)
        return 0;
    const uint64_t now = larm_page_table_bytes("");

    return most - larm_min(now - larm_min(page_tables_at_start, now), most);
}

bool larm_budget_covers_page_tables(char why[LARM_WHY_BYTES])
{
    const uint64_t needed = page_tables_to_come();
    const uint64_t left = larm_capacity("").available;

    if (needed > left)
        snprintf(why, LARM_WHY_BYTES,
                 "the heap has small pages, for which the node's %d ranks may need %s more of page "
                 "tables where %s would be left; use more nodes, or huge pages, or set "
                 "ARMCI_OVERCOMMIT_PAGE_TABLES",
                 larm_topology.local_size, larm_size_text(needed).text, larm_size_text(left).text);
    return needed <= left;
}

static struct larm_capacity node_capacity(void)
{
    struct larm_capacity capacity = larm_capacity("");

    capacity.set_aside = larm_min(page_tables_to_come(), capacity.available);
    capacity.available -= capacity.set_aside;
    return capacity;
}

/* The page map, the stripes' locks and the program itself need some too. */
static struct larm_capacity less_margin(struct larm_capacity capacity)
{
    capacity.available -= capacity.available / 32;
    return capacity;
}

static bool is_within(uint64_t bytes, struct larm_capacity left, char why[LARM_WHY_BYTES])
{
    if (bytes > left.available)
        larm_explain_shortage(left, why);
    return bytes <= left.available;
}

bool larm_budget_allows(uint64_t bytes, char why[LARM_WHY_BYTES])
{
    return is_within(bytes, less_margin(node_capacity()), why);
}

/* There is one for each rank, so the caller finds one vacant. */
static struct larm_budget *binding_budget_locked(const struct larm_numa_nodes *nodes)
{
    struct larm_budget *vacant = larm_segment.binding_budgets;
    uint64_t binding = 0;

    for (size_t i = 0; i < LARM_COUNT_OF(nodes->bits); i++)
        binding = larm_mix(binding, nodes->bits[i]);
    for (int i = 0; i < larm_topology.local_size; i++) {
        struct larm_budget *budget = &larm_segment.binding_budgets[i];

        if (budget->commits == 0)
            vacant = budget;
        else if (budget->binding == binding)
            return budget;
    }
    *vacant = (struct larm_budget){.left = less_margin(larm_numa_capacity("", nodes)),
                                   .binding = binding};
    return vacant;
}

/* Commits under way may have taken none of their memory yet. */
static void renew(struct larm_budget *budget, struct larm_capacity measured)
{
    struct larm_capacity left = less_margin(measured);

    left.available -= larm_min(budget->drawn, left.available);
    if (left.available > budget->left.available)
        budget->left = left;
}

static void draw(struct larm_budget *budget, uint64_t bytes)
{
    budget->left.available -= bytes;
    budget->drawn += bytes;
    budget->commits++;
}

static void settle(struct larm_budget *budget, uint64_t bytes)
{
    budget->drawn -= bytes;
    budget->commits--;
}

bool larm_budget_begin(struct larm_commit *commit, uint64_t bytes, char why[LARM_WHY_BYTES])
{
    struct larm_node_state *state = larm_segment.state;
    struct larm_numa_nodes nodes = larm_numa_policy();
    const bool is_bound = larm_numa_is_bound("", &nodes);

    larm_spinlock_acquire(&state->budget_lock);
    if (state->budget.commits == 0)
        state->budget.left = less_margin(node_capacity());
    else if (bytes > state->budget.left.available)
        renew(&state->budget, node_capacity());
    *commit = (struct larm_commit){&state->budget, is_bound ? binding_budget_locked(&nodes) : NULL,
                                   bytes};
    if (is_bound && commit->binding->commits > 0 && bytes > commit->binding->left.available)
        renew(commit->binding, larm_numa_capacity("", &nodes));

    const bool fits = is_within(bytes, commit->node->left, why) &&
                      (!is_bound || is_within(bytes, commit->binding->left, why));

    if (fits)
        draw(commit->node, bytes);
    if (fits && is_bound)
        draw(commit->binding, bytes);
    larm_spinlock_release(&state->budget_lock);
    return fits;
}

void larm_budget_end(const struct larm_commit *commit)
{
    larm_spinlock_acquire(&larm_segment.state->budget_lock);
    settle(commit->node, commit->bytes);
    if (commit->binding)
        settle(commit->binding, commit->bytes);
    larm_spinlock_release(&larm_segment.state->budget_lock);
}
