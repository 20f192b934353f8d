/*
 * Counts the words of a long text in a hash table that is spread over the ranks, and notes where
 * each word last occurs. A rank that has finished its own pages steals others'.
 *
 *     hash_table [PAGES_PER_RANK]
 */
#include <armcix.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

#define PAGE_WORDS 2048
#define REPEATS 4 /* of each word in the text */

struct entry {
    int64_t word; /* 0 if it is free */
    int64_t count;
    int64_t last_place;
};

struct shard {
    int64_t next_page;
    struct entry entries[];
};

struct occurrence {
    int64_t word;
    int64_t place;
    int owner;
    uint64_t slot;
};

static int me, ranks;
static int64_t pages_per_rank, vocabulary;
static uint64_t slots; /* in each shard; a power of two */
static void **shards;

static void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count, size);

    if (!memory) {
        ARMCI_Error("out of memory", 1);
        abort();
    }
    return memory;
}

static struct occurrence read_word(int64_t place)
{
    const int64_t word = 1 + place % vocabulary;
    uint64_t hash = (uint64_t)word * 0x9e3779b97f4a7c15U;

    hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93U;
    return (struct occurrence){word, place, (int)((hash >> 32) * (uint64_t)ranks >> 32),
                               (hash ^ hash >> 29) & (slots - 1)};
}

/* Sorted by owner, so that each owner's words can share a request. */
static void read_page(int64_t page, struct occurrence *sorted)
{
    static struct occurrence unsorted[PAGE_WORDS];
    int *starts = allocate((size_t)ranks + 1, sizeof *starts);

    for (int i = 0; i < PAGE_WORDS; i++) {
        unsorted[i] = read_word(page * PAGE_WORDS + i);
        starts[unsorted[i].owner + 1]++;
    }
    for (int rank = 0; rank < ranks; rank++)
        starts[rank + 1] += starts[rank];
    for (int i = 0; i < PAGE_WORDS; i++)
        sorted[starts[unsorted[i].owner]++] = unsorted[i];
    free(starts);
}

/* Starts op on one field of each occurrence's entry, with one call for each owner. */
static void update(int op, size_t field, const struct occurrence *list, int count,
                   const int64_t *operands, int64_t *old)
{
    static const int64_t zeroes[PAGE_WORDS];
    static void *remotes[PAGE_WORDS];

    for (int first = 0, end = 0; first < count; first = end) {
        const int owner = list[first].owner;
        struct shard *shard = shards[owner];

        for (; end < count && list[end].owner == owner; end++)
            remotes[end] = (char *)&shard->entries[list[end].slot] + field;
        ARMCIX_NbAtomicV(op, ARMCI_ACC_LNG, remotes + first, operands + first, zeroes,
                         old ? old + first : NULL, end - first, owner, NULL);
    }
}

static void enter_page(int64_t page)
{
    static struct occurrence homeless[PAGE_WORDS], placed[PAGE_WORDS];
    static int64_t values[PAGE_WORDS], ones[PAGE_WORDS], found[PAGE_WORDS];

    read_page(page, homeless);
    for (int count = PAGE_WORDS; count > 0;) {
        int left = 0, done = 0;

        /* Each word claims its slot if that is free. If another word has it, it tries the next. */
        for (int i = 0; i < count; i++)
            values[i] = homeless[i].word;
        update(ARMCIX_OP_COMPARE_SWAP, offsetof(struct entry, word), homeless, count, values,
               found);
        ARMCI_WaitAll();
        for (int i = 0; i < count; i++) {
            if (found[i] == 0 || found[i] == homeless[i].word) {
                ones[done] = 1;
                values[done] = homeless[i].place;
                placed[done++] = homeless[i];
            } else {
                homeless[i].slot = (homeless[i].slot + 1) & (slots - 1);
                homeless[left++] = homeless[i];
            }
        }
        /* These fetch nothing, so nobody waits for them. */
        update(ARMCIX_OP_ADD, offsetof(struct entry, count), placed, done, ones, NULL);
        update(ARMCIX_OP_MAX, offsetof(struct entry, last_place), placed, done, values, NULL);
        count = left;
    }
}

static void enter_pages_of(int rank)
{
    struct shard *shard = shards[rank];
    int64_t page;

    while ((page = ARMCIX_Atomic(ARMCIX_OP_ADD, ARMCI_ACC_LNG, &shard->next_page, 1, 0, rank)) <
           pages_per_rank)
        enter_page(rank * pages_per_rank + page);
}

/* Over all shards. */
static long count_right_entries(void)
{
    const struct shard *own = shards[me];
    long right = 0;

    for (const struct entry *entry = own->entries; entry < own->entries + slots; entry++)
        right += entry->count == REPEATS &&
                 entry->last_place == entry->word - 1 + (REPEATS - 1) * vocabulary;
    armci_msg_lgop(&right, 1, "+");
    return right;
}

int main(int argc, char **argv)
{
    ARMCI_Init();
    me = armci_msg_me();
    ranks = armci_msg_nproc();
    pages_per_rank = argc > 1 ? strtol(argv[1], NULL, 10) : 16;
    if (pages_per_rank < 1 || pages_per_rank > 1000000)
        ARMCI_Error("give a number of pages from 1 to 1000000", 1);
    vocabulary = ranks * pages_per_rank * PAGE_WORDS / REPEATS;
    for (slots = 1; slots < 2 * (uint64_t)(vocabulary / ranks);)
        slots *= 2;
    shards = allocate((size_t)ranks, sizeof *shards);
    if (ARMCI_Malloc(shards, (armci_size_t)(sizeof(struct shard) + slots * sizeof(struct entry))))
        ARMCI_Error("out of memory", 1);

    struct shard *own = shards[me];

    own->next_page = 0;
    for (uint64_t slot = 0; slot < slots; slot++)
        own->entries[slot] = (struct entry){0, 0, 0};
    ARMCI_Barrier();

    const double start = armci_timer();

    for (int step = 0; step < ranks; step++)
        enter_pages_of((me + step) % ranks);
    ARMCI_Barrier();

    const double seconds = armci_timer() - start;
    const long right = count_right_entries();

    if (me == 0) {
        printf("hash_table: %ld of %ld words are right\n", right, (long)vocabulary);
        fprintf(stderr, "hash_table: %.1f ns for each occurrence, on each rank\n",
                1e9 * seconds / (double)(pages_per_rank * PAGE_WORDS));
    }
    ARMCI_Free(own);
    free(shards);
    ARMCI_Finalize();
    return right != vocabulary;
}
