/*
 * The settings parser. The first byte chooses a setting and the rest is its text. A refused value
 * changes nothing; an accepted one changes its own member only, is in range, and can be printed
 * and read back.
 */
#include "base/settings_table.h"
#include "fuzz/fuzz.h"
#include "net/tcp/address.h"

static void check_range(const struct larm_setting *setting, const char *member)
{
    struct larm_port_range ports;
    uint64_t amount;
    int number;

    switch (setting->type) {
    case LARM_SETTING_INTEGER:
        memcpy(&number, member, sizeof number);
        if (number == LARM_AUTO)
            MUST(strcmp(setting->default_text, "auto") == 0);
        else
            MUST((uint64_t)number >= setting->least && (uint64_t)number <= setting->most);
        break;
    case LARM_SETTING_SIZE:
    case LARM_SETTING_DURATION:
        memcpy(&amount, member, sizeof amount);
        MUST(amount <= setting->most);
        MUST(amount >= setting->least ||
             (amount == 0 && strcmp(setting->default_text, "auto") == 0));
        break;
    case LARM_SETTING_PORTS:
        memcpy(&ports, member, sizeof ports);
        MUST(ports.first <= ports.last && (ports.first > 0 || ports.last == 0));
        break;
    case LARM_SETTING_TEXT:
    case LARM_SETTING_REPORT:
        MUST(memchr(member, '\0', setting->size));
        break;
    default:
        break;
    }
}

static void check_setting(const struct larm_setting *setting, const char *text)
{
    static const struct larm_settings blank;
    static struct larm_settings parsed;
    static struct larm_settings again;
    char *member = (char *)&parsed + setting->offset;

    memset(&parsed, 0, sizeof parsed);
    memset(&again, 0, sizeof again);
    if (larm_setting_parse(setting, text, &parsed)) {
        check_range(setting, member);
        const struct larm_setting_text value = larm_setting_value(setting, &parsed);
        MUST(larm_setting_parse(setting, value.text, &again));
        MUST(memcmp(member, (char *)&again + setting->offset, setting->size) == 0);
        memset(member, 0, setting->size);
    }
    MUST(memcmp((const char *)&parsed, (const char *)&blank, sizeof blank) == 0);
}

/* ARMCI_TCP_INTERFACE has a grammar of its own. */
static void check_interface_choice(const char *text)
{
    struct larm_tcp_interface interfaces[] = {
        {.name = "lo", .ip = IN6ADDR_LOOPBACK_INIT, .prefix = 128, .loopback = true},
        {.name = "eth0", .ip.s6_addr = {[10] = 0xff, 0xff, 10, 0, 0, 1}, .prefix = 120},
        {.name = "ib0", .ip.s6_addr = {0xfd, [15] = 1}, .prefix = 64}};
    const struct larm_tcp_host host = {.interfaces = interfaces,
                                       .count = (int)LARM_COUNT_OF(interfaces)};
    struct larm_tcp_places places;
    char why[128] = "";

    if (!larm_tcp_choose(&host, text, false, &places, why, sizeof why)) {
        MUST(strstr(why, "ARMCI_TCP_INTERFACE"));
        return;
    }
    MUST(places.count == 1 || places.count == 2);
    for (int i = 0; i < places.count; i++)
        MUST(!IN6_IS_ADDR_LOOPBACK(&places.at[i].ip));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fuzz_input input = {data, size};
    size_t choice = fuzz_number(&input, 1) % (larm_setting_count + 2);
    char *text = fuzz_rest(&input, 1);

    if (choice < larm_setting_count) {
        check_setting(&larm_setting_table[choice], text);
    } else if (choice == larm_setting_count) {
        check_interface_choice(text);
    } else {
        const struct larm_setting *nearest = larm_setting_suggest(text);

        MUST(!nearest || (size_t)(nearest - larm_setting_table) < larm_setting_count);
    }
    free(text);
    return 0;
}
