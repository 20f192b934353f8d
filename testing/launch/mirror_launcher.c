#include "launch/mirror_launcher.h"

#include <pmix.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tap.h"

#define MAX_VALUES 16
#define MAX_VALUE_BYTES 4096

struct value {
    char key[64];
    pmix_scope_t scope;
    size_t bytes;
    char data[MAX_VALUE_BYTES];
};

static struct store {
    pthread_barrier_t fence;
    struct value by_rank[][MAX_VALUES];
} * store;

static int host_size;
static int job_size;
static int own_rank;
static size_t values_put;
static struct mirror_traffic traffic;

static size_t store_bytes(void)
{
    return sizeof *store + (size_t)host_size * sizeof *store->by_rank;
}

void mirror_open(int hosts, int ranks_per_host)
{
    pthread_barrierattr_t shared;

    host_size = ranks_per_host;
    job_size = hosts * ranks_per_host;
    store = mmap(NULL, store_bytes(), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    REQUIRE(store != MAP_FAILED && pthread_barrierattr_init(&shared) == 0 &&
            pthread_barrierattr_setpshared(&shared, PTHREAD_PROCESS_SHARED) == 0 &&
            pthread_barrier_init(&store->fence, &shared, (unsigned)host_size) == 0 &&
            pthread_barrierattr_destroy(&shared) == 0);
}

void mirror_close(void)
{
    REQUIRE(munmap(store, store_bytes()) == 0);
}

void mirror_become(int rank)
{
    own_rank = rank;
    REQUIRE(setenv("PMIX_NAMESPACE", "mirror", 1) == 0);
}

struct mirror_traffic mirror_traffic(void)
{
    return traffic;
}

void mirror_barrier(void)
{
    const int result = pthread_barrier_wait(&store->fence);

    REQUIRE(result == 0 || result == PTHREAD_BARRIER_SERIAL_THREAD);
}

pmix_status_t PMIx_Init(pmix_proc_t *proc, pmix_info_t info[], size_t ninfo)
{
    (void)info, (void)ninfo;
    *proc = (pmix_proc_t){"mirror", (pmix_rank_t)own_rank};
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Register_event_handler(pmix_status_t codes[], size_t ncodes, pmix_info_t info[],
                                          size_t ninfo, pmix_notification_fn_t evhdlr,
                                          pmix_hdlr_reg_cbfunc_t cbfunc, void *cbdata)
{
    (void)codes, (void)ncodes, (void)info, (void)ninfo, (void)evhdlr, (void)cbfunc, (void)cbdata;
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Put(pmix_scope_t scope, const char key[], pmix_value_t *val)
{
    REQUIRE(values_put < MAX_VALUES && val->data.bo.size <= MAX_VALUE_BYTES);
    struct value *value = &store->by_rank[own_rank][values_put++];

    value->scope = scope;
    value->bytes = val->data.bo.size;
    memcpy(value->data, val->data.bo.bytes, value->bytes);
    snprintf(value->key, sizeof value->key, "%s", key);
    traffic.far_puts += scope != PMIX_LOCAL;
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Commit(void)
{
    return PMIX_SUCCESS;
}

pmix_status_t PMIx_Fence_nb(const pmix_proc_t procs[], size_t nprocs, const pmix_info_t info[],
                            size_t ninfo, pmix_op_cbfunc_t cbfunc, void *cbdata)
{
    (void)procs, (void)nprocs, (void)info, (void)ninfo, (void)cbfunc, (void)cbdata;
    traffic.fences++;
    mirror_barrier();
    return PMIX_OPERATION_SUCCEEDED;
}

static pmix_status_t give(pmix_value_t value, pmix_value_t **result)
{
    *result = malloc(sizeof value);
    REQUIRE(*result);
    **result = value;
    return PMIX_SUCCESS;
}

static char *list_host(void)
{
    const size_t capacity = 12 * (size_t)host_size;
    char *list = malloc(capacity);
    size_t used = 0;

    REQUIRE(list);
    for (int rank = 0; rank < host_size; rank++)
        used += (size_t)snprintf(list + used, capacity - used, "%s%d", rank ? "," : "", rank);
    return list;
}

pmix_status_t PMIx_Get(const pmix_proc_t *proc, const char key[], const pmix_info_t info[],
                       size_t ninfo, pmix_value_t **val)
{
    (void)info, (void)ninfo;
    if (strcmp(key, PMIX_JOB_SIZE) == 0)
        return give((pmix_value_t){PMIX_UINT32, .data.uint32 = (uint32_t)job_size}, val);
    if (strcmp(key, PMIX_LOCAL_PEERS) == 0)
        return give((pmix_value_t){PMIX_STRING, .data.string = list_host()}, val);

    const bool is_far = proc->rank >= (pmix_rank_t)host_size;

    for (size_t i = 0; i < MAX_VALUES; i++) {
        const struct value *value = &store->by_rank[proc->rank % (pmix_rank_t)host_size][i];

        if (strcmp(value->key, key) != 0 || (is_far && value->scope == PMIX_LOCAL))
            continue;
        char *copy = malloc(value->bytes);

        REQUIRE(copy);
        memcpy(copy, value->data, value->bytes);
        traffic.far_gets += is_far;
        traffic.far_bytes_got += is_far ? value->bytes : 0;
        return give((pmix_value_t){PMIX_BYTE_OBJECT, .data.bo = {copy, value->bytes}}, val);
    }
    return PMIX_ERR_NOT_FOUND;
}
