/* The calling process as the kernel sees it. */
#ifndef TESTING_API_PROCESS_H
#define TESTING_API_PROCESS_H

#include <stdbool.h>

long open_descriptors(void);
long running_threads(void);
/* Whether every thread but the caller is asleep at this moment. */
bool other_threads_sleep(void);
long memory_mappings(void);
/* Those whose line in /proc/self/maps has name in it. */
long mappings_of(const char *name);
long mapped_bytes(const char *name);
/* A size in /proc/self/status, such as "VmSize:". */
long status_bytes(const char *field);
/* Resident bytes that are the process's alone. Under a sanitizer, bytes held from malloc. */
long private_bytes(void);
/* Bytes held from malloc. */
long malloc_bytes(void);

/* Stops the whole process, with the library's thread, and goes on by itself afterwards. */
void freeze_ms(long milliseconds);

#endif
