/* Sizes and counts that have broken other ARMCIs. limits.test sets the scene for each. */
#include <limits.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include "support/common.h"
#include "support/process.h"

#define GIB ((size_t)1 << 30)

static size_t memory_in(const char *field)
{
    FILE *file = fopen("/proc/meminfo", "re");
    size_t kib = 0;
    char line[128];

    REQUIRE(file);
    while (fgets(line, sizeof line, file))
        if (strncmp(line, field, strlen(field)) == 0)
            kib = strtoul(line + strlen(field), NULL, 10);
    fclose(file);
    return kib * KIB;
}

/* Collective: a block on the last rank alone, or NULL if the machine is too small for the case. */
static void **allocate_large(size_t bytes, size_t needed_in_all)
{
    void **table = zeroed((size_t)nproc, sizeof *table);
    int enough = memory_in("MemAvailable:") > needed_in_all + GIB;

    armci_msg_igop(&enough, 1, "min");
    if (enough) {
        REQUIRE(ARMCI_Malloc(table, me == nproc - 1 ? (armci_size_t)bytes : 0) == 0);
        return table;
    }
    skip_case("too little memory is free");
    free(table);
    return NULL;
}

static void a_gibibyte_with_a_small_dev_shm(void)
{
    void **blocks = allocate_large(GIB, GIB);
    struct statvfs shm;

    if (!blocks)
        return;
    CHECK(statvfs("/dev/shm", &shm) == 0 && shm.f_blocks * shm.f_frsize <= (size_t)64 * MIB);
    if (me == nproc - 1)
        memset(blocks[me], 1, GIB);
    ARMCI_Barrier();
    CHECK_EQ(ARMCI_GetValueInt(at(blocks[nproc - 1], GIB - sizeof(int)), nproc - 1), 0x01010101);
    release(blocks);
}

static void more_than_the_node_has(void)
{
    const size_t total = memory_in("MemTotal:") + memory_in("SwapTotal:");
    void **table = zeroed((size_t)nproc, sizeof *table);

    CHECK(ARMCI_Malloc(table, me == nproc - 1 ? (armci_size_t)total : MIB) != 0);
    free(table);
    release(allocate(MIB));
}

static void the_most_that_can_be_asked_for(void)
{
    void **table = zeroed((size_t)nproc, sizeof *table);

    CHECK(ARMCI_Malloc(table, me == 0 ? LONG_MAX : 0) != 0);
    free(table);
}

/* Run under a limit that TEST_TOO_MANY_MIB on every rank exceeds, though one share may fit. */
static void more_than_the_job_may_have(void)
{
    void **table = zeroed((size_t)nproc, sizeof *table);

    CHECK(ARMCI_Malloc(table, knob("TEST_TOO_MANY_MIB", 0) * MIB) != 0);
    free(table);
    release(allocate((size_t)16 * MIB));
}

/* Run with a heap that holds one such block but not two: a neighbour's Free must be waited for. */
static void neighbours_take_turns_at_most_of_the_heap(void)
{
    void **table = zeroed((size_t)nproc, sizeof *table);

    for (int round = 0; round < 10; round++)
        if (CHECK_EQ(ARMCI_Malloc(table, me == round % nproc ? 300L * MIB : 0), 0))
            ARMCI_Free(table[me]);
    free(table);
}

static void many_allocations_need_no_descriptors_or_mappings(void)
{
    const int count = scaled(2000);
    void ***tables = zeroed((size_t)count, sizeof *tables);
    const int proc = far_partner();
    struct rlimit limit;

    CHECK(getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur <= 256);
    release(allocate(8));

    const long descriptors = open_descriptors();
    const long mappings = memory_mappings();

    for (int i = 0; i < count; i++) {
        tables[i] = zeroed((size_t)nproc, sizeof(void *));
        REQUIRE(ARMCI_Malloc(tables[i], 100 + i % 1000) == 0);
        *(int *)tables[i][me] = i + me;
    }
    CHECK_EQ(open_descriptors(), descriptors);
    CHECK_THAT(memory_mappings() <= mappings + 16, "%ld mappings became %ld", mappings,
               memory_mappings());
    ARMCI_Barrier();
    for (int i = 0; i < count; i++)
        CHECK_EQ(ARMCI_GetValueInt(tables[i][proc], proc), i + proc);
    /* Left for Finalize, which must cope with that many too. */
    for (int i = 0; i < count; i++)
        free(tables[i]);
    free(tables);
}

enum { ROW_BYTES = 4 * MIB, ROWS = 1026, PITCH = ROW_BYTES + 64 };

/* One source row, repeated by a stride of 0, so that only the target needs gigabytes. */
static void write_over_4_gib(void *remote, int proc)
{
    int *row = zeroed(ROW_BYTES, 1);
    int found[ROWS];
    int two = 2;

    row[0] = 7;
    row[ROW_BYTES / sizeof(int) - 1] = 9;
    CHECK_EQ(ARMCI_PutS(row, (int[]){0}, remote, (int[]){PITCH}, (int[]){ROW_BYTES, ROWS}, 1, proc),
             0);
    ARMCI_AccS(ARMCI_ACC_INT, &two, row, (int[]){0}, remote, (int[]){PITCH}, (int[]){4, ROWS}, 1,
               proc);
    for (size_t end = 0; end < 2; end++) {
        ARMCI_GetS(at(remote, end * (ROW_BYTES - sizeof(int))), (int[]){PITCH}, found, (int[]){4},
                   (int[]){4, ROWS}, 1, proc);
        for (int i = 0; i < ROWS; i++)
            CHECK_EQ(found[i], end ? 9 : 21);
    }
    free(row);
}

/* Gigabytes of address space that are all the same few pages. */
static void *repeating_buffer(size_t bytes, size_t period)
{
    const int file = memfd_create("repeating", MFD_CLOEXEC);
    void *buffer = mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

    REQUIRE(file >= 0 && ftruncate(file, (off_t)period) == 0 && buffer != MAP_FAILED);
    for (size_t offset = 0; offset < bytes; offset += period)
        REQUIRE(mmap(at(buffer, offset), period, PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_FIXED | MAP_POPULATE, file, 0) != MAP_FAILED);
    close(file);
    return buffer;
}

static void put_over_4_gib_at_once(void *remote, int proc)
{
    const size_t period = (size_t)8 * MIB;
    const size_t bytes = 4 * GIB + period;
    void *source = repeating_buffer(bytes, period);
    void *found = zeroed(period, 1);

    fill(source, period, 1);
    CHECK_EQ(ARMCIX_Put(source, remote, bytes, proc), 0);
    for (size_t offset = 0; offset < bytes; offset += GIB) {
        ARMCIX_Get(at(remote, offset), found, period, proc);
        CHECK(is_filled(found, period, 1));
    }
    free(found);
    munmap(source, bytes);
}

static void sizes_and_offsets_past_32_bits(void)
{
    const size_t bytes = 5 * GIB;
    void **blocks = allocate_large(bytes, bytes);
    const int proc = nproc - 1;

    if (!blocks)
        return;

    long *last = at(blocks[proc], bytes - sizeof(long));
    long *alias = at(blocks[proc], bytes - sizeof(long) - 4 * GIB);

    if (me == 0) {
        write_over_4_gib(blocks[proc], proc);
        put_over_4_gib_at_once(blocks[proc], proc);
        ARMCI_PutValueLong(1, alias, proc);
        ARMCI_PutValueLong(40, last, proc);
        CHECK_EQ(ARMCIX_Fetch_add64(last, 2, proc), 40);
    }
    ARMCI_Barrier();
    if (me == proc)
        CHECK(*last == 42 && *alias == 1);
    release(blocks);
}

FAMILY(limits, CASE(a_gibibyte_with_a_small_dev_shm, BY_NAME),
       CASE(more_than_the_node_has, BY_NAME), CASE(the_most_that_can_be_asked_for, BY_NAME),
       CASE(more_than_the_job_may_have, BY_NAME),
       CASE(neighbours_take_turns_at_most_of_the_heap, BY_NAME),
       CASE(many_allocations_need_no_descriptors_or_mappings, BY_NAME),
       CASE(sizes_and_offsets_past_32_bits, BY_NAME));
