/* Settings as people type them, misspelt names, and the fatal messages. */
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/settings_table.h"
#include "tap.h"

static const struct larm_setting *find(const char *name)
{
    size_t i = 0;

    while (i < larm_setting_count &&
           strcmp(larm_setting_table[i].name + strlen("ARMCI_"), name) != 0)
        i++;
    REQUIRE(i < larm_setting_count);
    return &larm_setting_table[i];
}

/* A NULL value means that the text is refused. */
static const struct {
    const char *name;
    const char *text;
    const char *value;
} spellings[] = {
    {"STATS", "1", "yes"},
    {"STATS", " On\r", "yes"},
    {"STATS", "TRUE", "yes"},
    {"STATS", "'Yes'", "yes"},
    {"STATS", "0", "no"},
    {"STATS", "off", "no"},
    {"STATS", "False", "no"},
    {"STATS", " \t", "no"},
    {"STATS", "2", NULL},
    {"STATS", "yess", NULL},
    {"STATS", "auto", NULL},
    {"TRANSPORT", "TCP", "tcp"},
    {"TRANSPORT", "\" Verbs \"", "verbs"},
    {"TRANSPORT", "\"\"", "auto"},
    {"TRANSPORT", "tcp\xc2\xa0", "tcp"},
    {"TRANSPORT", "tc", NULL},
    {"TRANSPORT", "\"tcp", NULL},
    {"TRANSPORT", "tcp,verbs", NULL},
    {"TRANSPORT", "warn", NULL},
    {"LOG_LEVEL", "WARN", "warning"},
    {"RANKS_PER_NODE", " +4 ", "4"},
    {"RANKS_PER_NODE", "010", "10"},
    {"RANKS_PER_NODE", "Auto", "auto"},
    {"RANKS_PER_NODE", "0", NULL},
    {"RANKS_PER_NODE", "-1", NULL},
    {"RANKS_PER_NODE", "2.5", NULL},
    {"RANKS_PER_NODE", "4 2", NULL},
    {"RANKS_PER_NODE", "2147483648", NULL},
    {"RANKS_PER_NODE", "18446744073709551617", NULL},
    {"VERBS_PKEY", "0X80fF", "0x80ff"},
    {"VERBS_PKEY", "0x", NULL},
    {"VERBS_PKEY", "80ff", NULL},
    {"VERBS_QUEUE_DEPTH", "4", "4"},
    {"VERBS_QUEUE_DEPTH", "3", NULL},
    {"VERBS_POOL_SIZE", "4096k", "4 MiB"},
    {"VERBS_POOL_SIZE", "4097 KiB", "4097 KiB"},
    {"VERBS_POOL_SIZE", "1G", "1 GiB"},
    {"VERBS_POOL_SIZE", "64 mb", "64 MiB"},
    {"VERBS_POOL_SIZE", "1.5GiB", "1536 MiB"},
    {"VERBS_POOL_SIZE", "4194304", "4 MiB"},
    {"VERBS_POOL_SIZE", "1,5G", NULL},
    {"VERBS_POOL_SIZE", "64", NULL},
    {"VERBS_POOL_SIZE", "G", NULL},
    {"VERBS_POOL_SIZE", "1e7", NULL},
    {"VERBS_POOL_SIZE", "17179869185G", NULL},
    {"TIMEOUT", "2", "2 s"},
    {"TIMEOUT", "500ms", "500 ms"},
    {"TIMEOUT", ".25", "250 ms"},
    {"TIMEOUT", "5 Minutes", "5 min"},
    {"TIMEOUT", "1.5h", "90 min"},
    {"TIMEOUT", "0", NULL},
    {"TIMEOUT", "never", NULL},
    {"TIMEOUT", "5:00", NULL},
    {"TIMEOUT", "2 fortnights", NULL},
    {"STALL_TIME", "0", "never"},
    {"STALL_TIME", "Off", "never"},
    {"STALL_TIME", "1", "1 s"},
    {"STALL_TIME", ".", NULL},
    {"STALL_TIME", "s", NULL},
    {"TCP_PORTS", "5000", "5000-5000"},
    {"TCP_PORTS", "5000 - 5009", "5000-5009"},
    {"TCP_PORTS", "5000:5009", "5000-5009"},
    {"TCP_PORTS", "5009-5000", NULL},
    {"TCP_PORTS", "5000-", NULL},
    {"TCP_PORTS", "65535-65536", NULL},
    {"TCP_PORTS", "5000,5002", NULL},
    {"VERBS_DEVICE", " roceP1s0 ", "roceP1s0"},
    {"VERBS_DEVICE", "AUTO", "auto"},
    {"PROFILE", " My Run.JSON ", "My Run.JSON"},
    {"PROFILE", "a/b.html", "a/b.html"},
    {"PROFILE", "off", ""},
    {"PROFILE", "1", NULL},
    {"PROFILE", "run.txt", NULL},
};

static void values_are_read_as_typed(void)
{
    for (size_t i = 0; i < COUNT_OF(spellings); i++) {
        const struct larm_setting *setting = find(spellings[i].name);
        const char *wanted = spellings[i].value ? spellings[i].value : setting->default_text;
        struct larm_settings settings = {0};

        REQUIRE(larm_setting_parse(setting, NULL, &settings));
        CHECK_THAT(larm_setting_parse(setting, spellings[i].text, &settings) ==
                       !!spellings[i].value,
                   "%s=%s is %s", setting->name, spellings[i].text,
                   spellings[i].value ? "refused" : "taken");
        const struct larm_setting_text value = larm_setting_value(setting, &settings);

        CHECK_TEXT(value.text, wanted);
    }
}

static void long_text_is_refused_not_cut(void)
{
    struct larm_settings settings = {0};
    char text[sizeof settings.verbs_device + 1] = "";

    memset(text, 'x', sizeof text - 1);
    CHECK(!larm_setting_parse(find("VERBS_DEVICE"), text, &settings));
    CHECK(larm_setting_parse(find("VERBS_DEVICE"), text + 1, &settings));
    CHECK_TEXT(settings.verbs_device, text + 1);
}

static void the_table_is_whole(void)
{
    struct larm_settings_digest digest;
    size_t shared = 0;

    for (size_t i = 0; i < larm_setting_count; i++) {
        const struct larm_setting *setting = &larm_setting_table[i];
        struct larm_settings settings = {0};

        CHECK(larm_setting_parse(setting, NULL, &settings));
        const struct larm_setting_text value = larm_setting_value(setting, &settings);

        CHECK_TEXT(value.text, setting->default_text);
        CHECK(setting->help[strlen(setting->help) - 1] == '.');
        for (size_t j = 0; j < i; j++)
            CHECK(larm_setting_table[j].offset != setting->offset);
        shared += setting->must_agree;
    }
    CHECK(shared <= COUNT_OF(digest.values));
}

static void set(const char *name, const char *value)
{
    REQUIRE(setenv(name, value, 1) == 0);
}

static void load_fills_the_members(void)
{
    REQUIRE(clearenv() == 0);
    set("ARMCI_TRANSPORT", "tcp");
    set("ARMCI_TCP_PORTS", "7000-7003");
    set("ARMCI_VERBS_POOL_SIZE", "3M");
    set("ARMCI_LOG_LEVEL", "info");
    larm_settings_load();
    CHECK_EQ(larm_settings.transport, LARM_TRANSPORT_TCP);
    CHECK_EQ(larm_settings.tcp_ports.first, 7000);
    CHECK_EQ(larm_settings.tcp_ports.last, 7003);
    CHECK_EQ(larm_settings.verbs_pool_size, 3 * LARM_MIB);
    CHECK(larm_log_enabled(LARM_LOG_INFO) && !larm_log_enabled(LARM_LOG_DEBUG));

    REQUIRE(clearenv() == 0);
    larm_settings_load();
    CHECK_EQ(larm_settings.transport, LARM_TRANSPORT_AUTO);
    CHECK_EQ(larm_settings.ranks_per_node, LARM_AUTO);
    CHECK_EQ(larm_settings.tcp_ports.first, 0);
    CHECK_EQ(larm_settings.timeout, 20 * LARM_SECOND);
    CHECK_EQ(larm_settings.stall_time, 300 * LARM_SECOND);
    CHECK_TEXT(larm_settings.verbs_device, "");
    CHECK(!larm_log_enabled(LARM_LOG_INFO));
}

static void misspellings_get_the_nearest_name(void)
{
    static const char *const cases[][2] = {
        {"ARMCI_STAT=1", "ARMCI_STATS"},
        {"ARMCI_TRANSPROT=tcp", "ARMCI_TRANSPORT"},
        {"ARMCI_TIME_OUT=5", "ARMCI_TIMEOUT"},
        {"ARMCI_DEVICE=a", "ARMCI_VERBS_DEVICE"},
        {"ARMCI_TCP_PORT=1", "ARMCI_TCP_PORTS"},
        {"armci_stats=1", "ARMCI_STATS"},
        {"ARMCI_Stats=1", "ARMCI_STATS"},
        {"AMRCI_STATS=1", "ARMCI_STATS"},
        {"ARMCI_STATS=1", "none"},
        {"ARMCI_STAT=", "none"},
        {"ARMCI_DEFAULT_SHMMAX=8192", "none"},
        {"ARMCI_IOV_METHOD=AUTO", "none"},
        {"ARMCI_NETWORK=MPI-PR", "none"},
        {"ARMCI_OPENIB_DEVICE=mlx4_0", "none"},
        {"ARMCI_VERBOSE=1", "none"},
        {"COMEX_MAX_NB_OUTSTANDING=16", "none"},
        {"armci_dir=/opt", "none"},
        {"PATH=/bin", "none"},
        {"", "none"},
        {"=", "none"},
    };

    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        const struct larm_setting *nearest = larm_setting_suggest(cases[i][0]);

        CHECK_TEXT(nearest ? nearest->name : "none", cases[i][1]);
    }
    CHECK(larm_setting_suggest(
        "ARMCI_A_NAME_THAT_GOES_ON_AND_ON_FOR_MUCH_LONGER_THAN_ANY_OF_OURS_EVER_WILL=1"));
}

struct outcome {
    int status;
    char errors[4096];
};

static struct outcome run_in_child(void (*body)(void))
{
    struct outcome outcome = {0};
    int ends[2];

    REQUIRE(clearenv() == 0 && pipe(ends) == 0);
    const pid_t child = fork();

    REQUIRE(child >= 0);
    if (child == 0) {
        /* What stdout has buffered is the parent's to print. */
        REQUIRE(dup2(ends[1], STDERR_FILENO) >= 0 && close(STDOUT_FILENO) == 0);
        body();
        _exit(0);
    }
    REQUIRE(close(ends[1]) == 0 && waitpid(child, &outcome.status, 0) == child);
    REQUIRE(read(ends[0], outcome.errors, sizeof outcome.errors - 1) >= 0 && close(ends[0]) == 0);
    return outcome;
}

static void load_a_bad_value(void)
{
    set("ARMCI_TRANSPORT", "pigeon");
    larm_settings_load();
}

static void a_bad_value_names_what_is_allowed(void)
{
    const struct outcome outcome = run_in_child(load_a_bad_value);

    CHECK(outcome.status != 0);
    CHECK(strstr(outcome.errors,
                 "ARMCI_TRANSPORT: \"pigeon\" is not allowed; use auto, verbs, tcp or ofi"));
}

static void warn_twice(void)
{
    set("ARMCI_STAT", "1");
    set("ARMCI_DEFAULT_SHMMAX", "4096");
    larm_settings_warn_unknown();
    larm_settings_warn_unknown();
}

static void an_unknown_variable_draws_one_warning(void)
{
    const struct outcome outcome = run_in_child(warn_twice);

    CHECK_EQ(outcome.status, 0);
    CHECK(strstr(outcome.errors, "ARMCI_STAT is not a setting") &&
          strstr(outcome.errors, "is ARMCI_STATS"));
    CHECK(strchr(outcome.errors, '\n') == strrchr(outcome.errors, '\n'));
}

static void compare_ranks(const char *name, const char *theirs, const char *ours)
{
    set(name, theirs);
    larm_settings_load();
    const struct larm_settings_digest digest = larm_settings_digest();

    set(name, ours);
    larm_settings_load();
    larm_settings_check_digest(&digest, 7);
}

static void differ_harmlessly(void)
{
    compare_ranks("ARMCI_STATS", "1", "Yes");
    compare_ranks("ARMCI_PROFILE", "a.json", "b.json");
    compare_ranks("ARMCI_VERBS_DEVICE", "mlx5_0", "mlx5_1");
}

static void differ_in_servers(void)
{
    compare_ranks("ARMCI_SERVERS_PER_NODE", "1", "2");
}

static void differ_in_profile(void)
{
    compare_ranks("ARMCI_PROFILE", "", "a.json");
}

static void ranks_must_agree(void)
{
    const struct outcome servers = run_in_child(differ_in_servers);

    CHECK(servers.status != 0);
    CHECK(strstr(servers.errors, "ARMCI_SERVERS_PER_NODE: it is \"2\" here but differs on rank 7"));
    CHECK(run_in_child(differ_in_profile).status != 0);
    CHECK_EQ(run_in_child(differ_harmlessly).status, 0);
}

int main(void)
{
    TAP_RUN(values_are_read_as_typed);
    TAP_RUN(long_text_is_refused_not_cut);
    TAP_RUN(the_table_is_whole);
    TAP_RUN(load_fills_the_members);
    TAP_RUN(misspellings_get_the_nearest_name);
    TAP_RUN(a_bad_value_names_what_is_allowed);
    TAP_RUN(an_unknown_variable_draws_one_warning);
    TAP_RUN(ranks_must_agree);
    return tap_done();
}
