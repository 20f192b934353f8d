/* Settings to and from text. Nothing here reads the environment or depends on the locale. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "base/settings_table.h"
#include "base/system.h"

#define DIGITS "0123456789"

/* Each list runs from the largest unit down to 1. The first name is the one that we print. */
struct unit {
    uint64_t scale;
    const char *names[7];
};

static const struct unit no_units[] = {{1, {""}}};
static const struct unit size_units[] = {{1024 * LARM_GIB, {"TiB", "t", "tb", "ti"}},
                                         {LARM_GIB, {"GiB", "g", "gb", "gi"}},
                                         {LARM_MIB, {"MiB", "m", "mb", "mi"}},
                                         {LARM_KIB, {"KiB", "k", "kb", "ki"}},
                                         {1, {"B", "", "byte", "bytes"}}};
static const struct unit time_units[] = {
    {86400 * LARM_SECOND, {"d", "day", "days"}},
    {3600 * LARM_SECOND, {"h", "hr", "hrs", "hour", "hours"}},
    {60 * LARM_SECOND, {"min", "m", "mins", "minute", "minutes"}},
    {LARM_SECOND, {"s", "", "sec", "secs", "second", "seconds"}},
    {LARM_MILLISECOND, {"ms", "msec", "millisecond", "milliseconds"}},
    {LARM_MICROSECOND, {"us", "usec"}},
    {1, {"ns"}}};

/* What users may write for each type. Those with units have a range too. */
static const struct {
    const char *noun;
    const struct unit *units;
    const char *examples;
} kinds[] = {
    [LARM_SETTING_SWITCH] = {.noun = "yes or no (also on, off, true, false, 1, 0)"},
    [LARM_SETTING_CHOICE] = {.noun = ""},
    [LARM_SETTING_INTEGER] = {"a whole number", no_units, ""},
    [LARM_SETTING_SIZE] = {"a size", size_units, ""},
    [LARM_SETTING_DURATION] = {"a time", time_units, ", like 30, 500ms or 5min"},
    [LARM_SETTING_PORTS] = {"ports", no_units, ", like 50000 or 50000-50015"},
    [LARM_SETTING_TEXT] = {.noun = ""},
    [LARM_SETTING_REPORT] = {.noun = "a file name that ends in .json or .html"},
};

static const char *const yes_words[] = {"yes", "y", "on", "true", "1", NULL};
static const char *const no_words[] = {"no", "n", "off", "false", "0", NULL};

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

static bool is(const char *text, const char *word)
{
    for (; *text && lower(*text) == lower(*word); word++)
        text++;
    return *text == *word;
}

static bool is_one_of(const char *text, const char *const *words)
{
    while (*words && !is(text, *words))
        words++;
    return *words != NULL;
}

/* Scripts edited on Windows bring \r, and text pasted from a web page no-break spaces. */
static size_t blank_bytes(const char *text)
{
    return strncmp(text, "\xc2\xa0", 2) == 0 ? 2 : *text && strchr(" \t\r\n", *text);
}

static char *skip_blanks(char *text)
{
    while (blank_bytes(text) > 0)
        text += blank_bytes(text);
    return text;
}

/* Drops blanks at both ends, and the quotes that environment files and schedulers leave in. */
static char *unwrap(char *text)
{
    for (;; text++) {
        char *end = text = skip_blanks(text);

        while (*skip_blanks(end))
            end = skip_blanks(end) + 1;
        *end = '\0';
        if (end - text < 2 || !strchr("\"'", *text) || end[-1] != *text)
            return text;
        end[-1] = '\0';
    }
}

/* A number, as in "+4", "0x7f" or "1.5 GiB". Fractions are exact, and then rounded down. */
static bool parse_number(const struct larm_setting *setting, char *text, uint64_t *value)
{
    const struct unit *unit = kinds[setting->type].units;
    const bool is_whole = unit == no_units;
    uint64_t fraction = 0;
    char *point;

    text += *text == '+';
    if (strspn(text + (*text == '.'), DIGITS) == 0)
        return false;
    *value = strtoull(text, &point, is_whole && lower(text[1]) == 'x' ? 16 : 10);
    char *end = *point == '.' && !is_whole ? point + 1 + strspn(point + 1, DIGITS) : point;

    for (; !is_one_of(skip_blanks(end), unit->names); unit++)
        if (unit->scale == 1)
            return false;
    while (--end > point)
        fraction = (fraction + (uint64_t)(*end - '0') * unit->scale) / 10;
    return !__builtin_mul_overflow(*value, unit->scale, value) &&
           !__builtin_add_overflow(*value, fraction, value) && *value >= setting->least &&
           *value <= setting->most;
}

/* One port, or two with "-", ":" or ".." between them. */
static bool parse_ports(const struct larm_setting *setting, char *text, uint64_t *value)
{
    char *split = text + strcspn(text, "-:.");
    char *second = *split ? skip_blanks(split + 1 + (strncmp(split, "..", 2) == 0)) : text;
    uint64_t last;

    if (*split == '.' && split[1] != '.')
        return false;
    *split = '\0';
    if (!parse_number(setting, text, value) || !parse_number(setting, second, &last) ||
        *value > last)
        return false;
    *value |= last << 16;
    return true;
}

static bool allows(const struct larm_setting *setting, const char *word)
{
    if (is(word, "never"))
        return setting->type == LARM_SETTING_DURATION && setting->least == 0;
    return is(word, "auto") && is(setting->default_text, "auto") && !setting->choices;
}

static bool parse_scalar(const struct larm_setting *setting, char *text, uint64_t *value)
{
    *value = 0;
    if (allows(setting, text) || (allows(setting, "never") && is_one_of(text, no_words))) {
        *value = setting->type == LARM_SETTING_INTEGER ? (uint64_t)LARM_AUTO : 0;
        return true;
    }
    if (setting->type == LARM_SETTING_SWITCH)
        return (*value = is_one_of(text, yes_words)) || is_one_of(text, no_words);
    if (setting->type != LARM_SETTING_CHOICE)
        return (setting->type == LARM_SETTING_PORTS ? parse_ports : parse_number)(setting, text,
                                                                                  value);
    while (setting->choices[*value] &&
           !is(is(text, "warn") ? "warning" : text, setting->choices[*value]))
        ++*value;
    return setting->choices[*value] != NULL;
}

enum larm_report_format larm_report_format(const char *file_name)
{
    const char *dot = strrchr(file_name, '.');

    if (dot && is(dot, ".json"))
        return LARM_REPORT_JSON;
    return dot && (is(dot, ".html") || is(dot, ".htm")) ? LARM_REPORT_HTML : LARM_REPORT_NONE;
}

static bool parse_text(const struct larm_setting *setting, const char *text, char *member)
{
    const bool is_report = setting->type == LARM_SETTING_REPORT;

    if (allows(setting, text) || (is_report && is_one_of(text, no_words)))
        text = "";
    if (strlen(text) >= setting->size ||
        (is_report && *text && larm_report_format(text) == LARM_REPORT_NONE))
        return false;
    strncpy(member, text, setting->size);
    return true;
}

bool larm_setting_parse(const struct larm_setting *setting, const char *text,
                        struct larm_settings *settings)
{
    char *member = (char *)settings + setting->offset;
    const size_t room = strlen(text ? text : "") + strlen(setting->default_text) + 1;
    char *copy = larm_malloc(room);
    uint64_t value;
    bool valid;

    snprintf(copy, room, "%s", text ? text : "");
    char *bare = unwrap(copy);

    if (*bare == '\0')
        snprintf(bare = copy, room, "%s", setting->default_text);
    /* The low bytes of a scalar come first on every machine that the library builds for. */
    if (setting->type >= LARM_SETTING_TEXT)
        valid = parse_text(setting, bare, member);
    else if ((valid = parse_scalar(setting, bare, &value)))
        memcpy(member, &value, setting->size);
    free(copy);
    return valid;
}

#define APPEND(out, ...)                                                                           \
    snprintf(strchr((out)->text, '\0'), sizeof(out)->text - strlen((out)->text), __VA_ARGS__)

/* In the largest unit that divides value. */
static void append_number(struct larm_setting_text *out, const struct larm_setting *setting,
                          uint64_t value)
{
    const struct unit *unit = kinds[setting->type].units;

    while (value % unit->scale != 0)
        unit++;
    if (value == 0 || unit == no_units)
        APPEND(out, setting->hexadecimal ? "%#" PRIx64 : "%" PRIu64, value);
    else
        APPEND(out, "%" PRIu64 " %s", value / unit->scale, unit->names[0]);
}

struct larm_setting_text larm_setting_value(const struct larm_setting *setting,
                                            const struct larm_settings *settings)
{
    const char *member = (const char *)settings + setting->offset;
    struct larm_setting_text out = {""};
    uint64_t value = 0;

    memcpy(&value, member, larm_min(setting->size, sizeof value));
    if (setting->type >= LARM_SETTING_TEXT)
        APPEND(&out, "%s", *member ? member : setting->default_text);
    else if (setting->type == LARM_SETTING_SWITCH)
        APPEND(&out, "%s", value ? "yes" : "no");
    else if (setting->type == LARM_SETTING_CHOICE)
        APPEND(&out, "%s", setting->choices[value]);
    else if (value == (setting->type == LARM_SETTING_INTEGER ? (unsigned)LARM_AUTO : 0))
        APPEND(&out, "%s", allows(setting, "never") ? "never" : "auto");
    else if (setting->type == LARM_SETTING_PORTS)
        APPEND(&out, "%" PRIu64 "-%" PRIu64, value & UINT16_MAX, value >> 16);
    else
        append_number(&out, setting, value);
    return out;
}

struct larm_setting_text larm_setting_allowed(const struct larm_setting *setting)
{
    struct larm_setting_text out = {""};

    APPEND(&out, "%s%s%s", allows(setting, "auto") ? "auto or " : "",
           allows(setting, "never") ? "never or " : "", kinds[setting->type].noun);
    for (const char *const *choice = setting->choices; choice && *choice; choice++)
        APPEND(&out, "%s%s", *choice, !choice[1] ? "" : choice[2] ? ", " : " or ");
    if (setting->type == LARM_SETTING_TEXT)
        APPEND(&out, "up to %zu characters", setting->size - 1);
    if (kinds[setting->type].units) {
        APPEND(&out, " from ");
        append_number(&out, setting, setting->least);
        APPEND(&out, " to ");
        append_number(&out, setting, setting->most);
        APPEND(&out, "%s", kinds[setting->type].examples);
    }
    return out;
}
