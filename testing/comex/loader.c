/*
 * Takes its arguments as steps: "global FILE" and "local FILE" open a library in that scope, and
 * "init" calls the first one's ARMCI_Init and ARMCI_Finalize.
 */
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#include "tap.h"

static void call(void *library, const char *name)
{
    void (*function)(void);

    *(void **)&function = dlsym(library, name);
    REQUIRE(function);
    function();
}

int main(int argc, char **argv)
{
    void *first = NULL;

    for (int i = 1; i < argc; i++) {
        if (strcmp(argv[i], "init") == 0) {
            call(first, "ARMCI_Init");
            call(first, "ARMCI_Finalize");
            continue;
        }
        const int scope = strcmp(argv[i], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
        void *library = dlopen(argv[++i], RTLD_NOW | scope);

        REQUIRE(library);
        first = first ? first : library;
    }
    return EXIT_SUCCESS;
}
