/* What the plug-in offers to the program that loads it, under the name "plugin". */
#ifndef TESTING_LAUNCH_PLUGIN_H
#define TESTING_LAUNCH_PLUGIN_H

struct plugin {
    void (*start)(const void *comm); /* points to an MPI_Comm, or is NULL for all ranks */
    int (*count_ranks)(void);
    int (*stop)(void);
};

#endif
