/* What one process can tell without joining a job: the build, devices, limits and settings. */
#ifndef LARM_TOOLS_INFO_HOST_H
#define LARM_TOOLS_INFO_HOST_H

#include "tools/info/problems.h"

void print_build(void);
void write_build(struct larm_json *json);

/* These read larm_settings. */
void print_devices(void);
void write_devices(struct larm_json *json);
/* Returns the number of usable devices. */
int examine_devices(struct problems *problems);
void examine_interfaces(struct problems *problems);

void print_providers(void);
void write_providers(struct larm_json *json);
/* Returns whether a job would try libfabric. */
bool examine_providers(struct problems *problems);

void print_limits(void);
void write_limits(struct larm_json *json);
/* Locked memory matters only if verbs is asked for, or could be chosen for a usable device. */
void examine_limits(struct problems *problems, bool has_device);

/* Fills larm_settings as the library would, except that a bad value only becomes a problem. */
void examine_settings(struct problems *problems);
/* Looks for misspelt names. */
void examine_variables(struct problems *problems);
void print_settings(void);
void write_settings(struct larm_json *json);

#endif
