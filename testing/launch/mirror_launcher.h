/*
 * Takes the place of PMIx for the ranks of one host, which are forks of one process. The job has
 * many such hosts, of consecutive ranks, and every other host's ranks seem to put what ours do.
 */
#ifndef TESTING_LAUNCH_MIRROR_LAUNCHER_H
#define TESTING_LAUNCH_MIRROR_LAUNCHER_H

#include <stddef.h>

/* Of the calling rank. Far values are those that other hosts can get, or that came from one. */
struct mirror_traffic {
    size_t fences;
    size_t far_puts;
    size_t far_gets;
    size_t far_bytes_got;
};

/* Before the forks, and after they have all ended. */
void mirror_open(int hosts, int ranks_per_host);
void mirror_close(void);

/* In each fork. The host is the job's first. */
void mirror_become(int rank);
struct mirror_traffic mirror_traffic(void);
/* Among the forks. */
void mirror_barrier(void);

#endif
