/* What armci-info found wrong, each with its remedy. */
#ifndef LARM_TOOLS_INFO_PROBLEMS_H
#define LARM_TOOLS_INFO_PROBLEMS_H

#include "base/json.h"

#define MOST_PROBLEMS 32
#define DAMAGE_REMEDY                                                                              \
    "do not compute on these nodes; try another ARMCI_TRANSPORT, and report it to the site and "   \
    "to Longarm's maintainers"

/* An error stops jobs or spoils their results, and makes the exit status non-zero. */
enum severity { WARNING, ERROR };

struct problem {
    enum severity severity;
    int rank;  /* the first that found it, or -1 outside a job */
    int ranks; /* how many did */
    char host[64];
    char text[512];
    char remedy[256];
};

/* Holds no pointers, so that ranks can send it. */
struct problems {
    int count;
    int errors;   /* those left out included */
    int left_out; /* for want of room */
    struct problem list[MOST_PROBLEMS];
};

/* remedy is NULL if the text includes it. */
void add_problem(struct problems *problems, enum severity severity, const char *remedy,
                 const char *format, ...) LARM_PRINTF(4, 5);
/* Adds what a rank found. The same problem on many ranks is listed once. */
void merge_problems(struct problems *all, const struct problems *found, int rank, const char *host);

void print_problems(const struct problems *problems);
void write_problems(const struct problems *problems, struct larm_json *json);

#endif
