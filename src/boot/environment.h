/* What launchers say of a job through the environment. */
#ifndef LARM_BOOT_ENVIRONMENT_H
#define LARM_BOOT_ENVIRONMENT_H

struct larm_launch_trace {
    const char *launcher; /* its name for messages, or NULL if none left a trace */
    const char *variable; /* the one that gave it away */
    int rank;
    int size; /* 1 with no launcher, and 0 if the launcher does not say */
};

struct larm_launch_trace larm_launch_trace(void);

/* The variable's value, or otherwise unless that is a whole number from 0 to INT_MAX. */
int larm_environment_count(const char *name, int otherwise);

#endif
