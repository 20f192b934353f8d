#include "common.h"

#include <errno.h>
#include <sched.h>
#include <time.h>

enum { SPIN_LIMIT_SECONDS = 120 };

void *zeroed(size_t count, size_t size)
{
    void *memory = calloc(count ? count : 1, size);

    REQUIRE(memory);
    return memory;
}

void **allocate(size_t bytes)
{
    void **table = zeroed((size_t)nproc, sizeof *table);

    REQUIRE(ARMCI_Malloc(table, (armci_size_t)bytes) == 0);
    if (bytes > 0)
        memset(table[me], 0, bytes);
    ARMCI_Barrier();
    return table;
}

void release(void **table)
{
    REQUIRE(ARMCI_Free(table[me]) == 0);
    free(table);
}

int far_partner(void)
{
    int *crossings = zeroed((size_t)nproc, sizeof *crossings);
    int best = 1 % nproc;

    for (int places = 0; places < nproc; places++)
        crossings[places] = !is_near(rank_after(places));
    armci_msg_igop(crossings, nproc, "+");
    for (int places = 0; places < nproc; places++)
        if (crossings[places] > crossings[best])
            best = places;
    free(crossings);
    return rank_after(best);
}

static uint64_t pattern_word(size_t offset, int label)
{
    const uint64_t bits = (offset + ((uint64_t)label << 40) + 1) * 0x9e3779b97f4a7c15U;

    return bits ^ (bits >> 37);
}

void fill(void *buffer, size_t bytes, int label)
{
    for (size_t offset = 0; offset < bytes; offset += sizeof(uint64_t)) {
        const uint64_t word = pattern_word(offset, label);

        if (bytes - offset >= sizeof word)
            memcpy(at(buffer, offset), &word, sizeof word);
        else
            memcpy(at(buffer, offset), &word, bytes - offset);
    }
}

bool is_filled(const void *buffer, size_t bytes, int label)
{
    const size_t whole = bytes - bytes % sizeof(uint64_t);
    uint64_t word;

    /* From the end, which is the part that an unfinished transfer lacks. */
    for (size_t offset = whole; offset > 0;) {
        offset -= sizeof word;
        memcpy(&word, (const char *)buffer + offset, sizeof word);
        if (word != pattern_word(offset, label))
            return false;
    }
    word = pattern_word(whole, label);
    return memcmp((const char *)buffer + whole, &word, bytes - whole) == 0;
}

bool is_all(const void *buffer, size_t bytes, unsigned char value)
{
    const unsigned char *first = buffer;

    return bytes == 0 || (*first == value && memcmp(first, first + 1, bytes - 1) == 0);
}

size_t random_below(uint64_t *state, size_t limit)
{
    REQUIRE(limit > 0);
    return tap_random(state) % limit;
}

size_t random_size(uint64_t *state, size_t limit)
{
    const size_t bits = 64 - (size_t)__builtin_clzll(limit | 1);
    const size_t power = (size_t)1 << random_below(state, bits);

    /* Protocols change at and just below powers of two. */
    if (one_in(state, 4))
        return smaller(power + 1 - random_below(state, smaller(power, 64) + 1), limit);
    return smaller(power + random_below(state, power), limit);
}

bool one_in(uint64_t *state, size_t odds)
{
    return random_below(state, odds) == 0;
}

ARMCI_Group ring_group(int first, int step, int size)
{
    int *ranks = zeroed((size_t)size, sizeof *ranks);
    ARMCI_Group group;

    for (int i = 0; i < size; i++)
        ranks[i] = ((first + i * step) % nproc + nproc) % nproc;
    ARMCI_Group_create(size, ranks, &group);
    free(ranks);
    return group;
}

ARMCI_Group random_group(uint64_t *state)
{
    int *ranks = zeroed((size_t)nproc, sizeof *ranks);
    ARMCI_Group group;

    for (int i = 0; i < nproc; i++) {
        const size_t other = random_below(state, (size_t)i + 1);

        ranks[i] = ranks[other];
        ranks[other] = i;
    }
    ARMCI_Group_create(1 + (int)random_below(state, (size_t)nproc), ranks, &group);
    free(ranks);
    return group;
}

ARMCI_Group world_group(void)
{
    ARMCI_Group group;

    ARMCI_Group_get_world(&group);
    return group;
}

int rank_in(ARMCI_Group *group)
{
    int rank;

    ARMCI_Group_rank(group, &rank);
    return rank;
}

int size_of(ARMCI_Group *group)
{
    int size;

    ARMCI_Group_size(group, &size);
    return size;
}

uint64_t counter(const char *name)
{
    uint64_t value = 0;

    if (ARMCIX_Counter(name, &value) != 0)
        CHECK_THAT(false, "there is no counter %s", name);
    return value;
}

long knob(const char *name, long otherwise)
{
    const char *text = getenv(name);

    return text && *text ? strtol(text, NULL, 10) : otherwise;
}

void sleep_ms(long milliseconds)
{
    struct timespec left = {milliseconds / 1000, milliseconds % 1000 * 1000000};

    while (nanosleep(&left, &left) != 0)
        REQUIRE(errno == EINTR);
}

void spin_until(const int *flag, int value)
{
    const time_t deadline = time(NULL) + SPIN_LIMIT_SECONDS;

    /* Acquire: the caller must see the data that was stored before the flag. */
    for (int spins = 0; __atomic_load_n(flag, __ATOMIC_ACQUIRE) < value; spins++) {
        REQUIRE(time(NULL) < deadline);
        if (spins < 100)
            sched_yield();
        else
            nanosleep(&(struct timespec){0, 50000}, NULL);
    }
}
