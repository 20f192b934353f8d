/* All that the rig and the contract test need to know about one transport and its world. */
#ifndef TESTING_NET_FIXTURE_H
#define TESTING_NET_FIXTURE_H

#include "net/net.h"

struct fixture {
    const struct larm_net_ops *ops;
    /* The clock that arm's times are on. */
    uint64_t (*now)(void);
    /*
     * Lets time pass until one of these armed endpoints would be woken, and returns true, or until
     * the deadline. There may be none, and the deadline may have passed.
     */
    bool (*await)(const struct larm_transport *sleepers, size_t count, uint64_t deadline);

    /* The rest is optional. */

    /* In place of the one in ops. The job's key is the same for every device of a case. */
    struct larm_net_device *(*open_device)(const struct larm_net_job *job, char *why,
                                           size_t capacity);
    /* Before each case, and after it has closed its devices. */
    void (*begin)(void);
    void (*end)(void);
    /* Before the rig calls into an endpoint of that role. */
    void (*enter)(enum larm_net_role role);
    /* How often the library has asked for heap memory. */
    uint64_t (*allocations)(void);
    bool has_threads;       /* a second thread may call into the transport */
    unsigned more_messages; /* for the long streams, where messages are cheap */
};

#endif
