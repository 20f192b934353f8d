/* plugin_host SCENE PLUGIN RANKS: a job that has the library only through a plug-in. */
#include <armci_config.h>
#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

#if LONGARM_HAVE_MPI
#include <mpi.h>
#endif

#include "launch/plugin.h"
#include "tap.h"

static const char *path;
static long ranks;
static void *module;
static const struct plugin *plugin;

static void load_and_start(const void *comm)
{
    module = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    REQUIRE(module);
    plugin = dlsym(module, "plugin");
    REQUIRE(plugin);
    plugin->start(comm);
    REQUIRE(plugin->count_ranks() == ranks);
}

static void use_twice(const void *comm)
{
    for (int i = 0; i < 2; i++) {
        load_and_start(comm);
        REQUIRE(plugin->stop() == 0 && dlclose(module) == 0);
    }
}

static void without_mpi(void)
{
    use_twice(NULL);
}

#if LONGARM_HAVE_MPI
static void with_mpi(void)
{
    REQUIRE(MPI_Init(NULL, NULL) == MPI_SUCCESS);
    use_twice(NULL);
    REQUIRE(!dlopen(path, RTLD_NOW | RTLD_NOLOAD));
    REQUIRE(MPI_Finalize() == MPI_SUCCESS);
}

static int callbacks;

static int on_deletion(MPI_Comm comm, int key, void *stops, void *state)
{
    (void)comm, (void)key, (void)state;
    callbacks++;
    return stops ? plugin->stop() : MPI_SUCCESS;
}

static void add_callback(void *stops)
{
    int key;

    REQUIRE(MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_deletion, &key, NULL) == MPI_SUCCESS);
    REQUIRE(MPI_Comm_set_attr(MPI_COMM_SELF, key, stops) == MPI_SUCCESS);
    REQUIRE(MPI_Comm_free_keyval(&key) == MPI_SUCCESS);
}

/* As libraries do that clean up when MPI ends. */
static void stopped_by_a_callback(void)
{
    REQUIRE(MPI_Init(NULL, NULL) == MPI_SUCCESS);
    add_callback(NULL);
    load_and_start(NULL);
    add_callback(&callbacks);
    REQUIRE(MPI_Finalize() == MPI_SUCCESS && callbacks == 2);
}

#endif

#if LARM_MPI_SESSIONS
static void in_a_session(void)
{
    MPI_Session session;
    MPI_Group all;
    MPI_Comm comm;

    REQUIRE(MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session) == MPI_SUCCESS);
    REQUIRE(MPI_Group_from_session_pset(session, "mpi://WORLD", &all) == MPI_SUCCESS);
    REQUIRE(MPI_Comm_create_from_group(all, "host", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm) ==
            MPI_SUCCESS);
    use_twice(&comm);
    REQUIRE(MPI_Comm_free(&comm) == MPI_SUCCESS && MPI_Group_free(&all) == MPI_SUCCESS);
    REQUIRE(MPI_Session_finalize(&session) == MPI_SUCCESS);
}
#endif

static const struct {
    const char *name;
    void (*play)(void);
} scenes[] = {
    {"pmix", without_mpi},
#if LONGARM_HAVE_MPI
    {"mpi", with_mpi},
    {"callback", stopped_by_a_callback},
#endif
#if LARM_MPI_SESSIONS
    {"session", in_a_session},
#endif
};

int main(int argc, char **argv)
{
    size_t scene = 0;

    REQUIRE(argc == 4);
    path = argv[2];
    ranks = strtol(argv[3], NULL, 10);
    while (scene < COUNT_OF(scenes) && strcmp(scenes[scene].name, argv[1]) != 0)
        scene++;
    REQUIRE(scene < COUNT_OF(scenes));
    scenes[scene].play();
    return EXIT_SUCCESS;
}
