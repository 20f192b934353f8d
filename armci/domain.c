/* Domains, which must be equal blocks of consecutive ranks because Global Arrays assumes so. */
#include "api.h"

static int domain_size(const char *call, armci_domain_t domain)
{
    const int size = larm_core_domain_size(call);

    larm_check_range(call, "domain", domain, ARMCI_DOMAIN_SMP, ARMCI_DOMAIN_SMP);
    return size;
}

static int domain_of(const char *call, armci_domain_t domain, int proc)
{
    const int size = domain_size(call, domain);

    larm_check_rank(call, "proc", proc);
    return proc / size;
}

static int own_domain(const char *call, armci_domain_t domain)
{
    const int size = domain_size(call, domain);

    return larm_core_place().rank / size;
}

static int shares_domain(const char *call, armci_domain_t domain, int proc)
{
    return domain_of(call, domain, proc) == own_domain(call, domain);
}

/* As in classic ARMCI, a negative id stands for the caller's domain. */
static int check_id(const char *call, armci_domain_t domain, int id)
{
    if (id < 0)
        return own_domain(call, domain);
    const int size = domain_size(call, domain);

    larm_check_range(call, "id", id, 0, larm_core_place().size / size - 1);
    return id;
}

int armci_domain_count(armci_domain_t domain)
{
    const int size = domain_size(__func__, domain);

    return larm_core_place().size / size;
}

int armci_domain_nprocs(armci_domain_t domain, int id)
{
    check_id(__func__, domain, id);
    return domain_size(__func__, domain);
}

int armci_domain_id(armci_domain_t domain, int proc)
{
    return domain_of(__func__, domain, proc);
}

int armci_domain_my_id(armci_domain_t domain)
{
    return own_domain(__func__, domain);
}

int armci_domain_glob_proc_id(armci_domain_t domain, int id, int local_proc)
{
    const int size = domain_size(__func__, domain);
    const int first = check_id(__func__, domain, id) * size;

    larm_check_range(__func__, "local_proc", local_proc, 0, size - 1);
    return first + local_proc;
}

int armci_domain_same_id(armci_domain_t domain, int proc)
{
    return shares_domain(__func__, domain, proc);
}

int armci_sameclusnode(int proc)
{
    return shares_domain(__func__, ARMCI_DOMAIN_SMP, proc);
}

int ARMCI_Same_node(int proc)
{
    return shares_domain(__func__, ARMCI_DOMAIN_SMP, proc);
}
