/* Settings to and from text. Nothing here reads the environment or depends on the locale. */
#include <inttypes.h>
#include <stdio.h>
#include <string.h>

#include "base/clock.h"
#include "base/settings_table.h"

_Static_assert(sizeof larm_settings.transport == sizeof(int) &&
                   sizeof larm_settings.log_level == sizeof(int),
               "choices are stored as int");

/* The part of a value that is still to be read. */
struct span {
    const char *start;
    const char *end;
};

/* Largest first, ending with a scale of 0. The first spelling is the one that we print. */
struct unit {
    uint64_t scale;
    const char *spellings[7];
};

static const struct unit size_units[] = {
    {(uint64_t)1 << 40, {"TiB", "t", "tb", "ti"}},
    {LARM_GIB, {"GiB", "g", "gb", "gi"}},
    {LARM_MIB, {"MiB", "m", "mb", "mi"}},
    {LARM_KIB, {"KiB", "k", "kb", "ki"}},
    {1, {"B", "", "byte", "bytes"}},
    {0, {NULL}},
};

static const struct unit time_units[] = {
    {86400 * LARM_SECOND, {"d", "day", "days"}},
    {3600 * LARM_SECOND, {"h", "hr", "hrs", "hour", "hours"}},
    {60 * LARM_SECOND, {"min", "m", "mins", "minute", "minutes"}},
    {LARM_SECOND, {"s", "", "sec", "secs", "second", "seconds"}},
    {LARM_MILLISECOND, {"ms", "msec", "millisecond", "milliseconds"}},
    {LARM_MICROSECOND, {"us", "usec"}},
    {1, {"ns"}},
    {0, {NULL}},
};

static const char *const yes_words[] = {"yes", "y", "on", "true", "1", NULL};
static const char *const no_words[] = {"no", "n", "off", "false", "0", NULL};

static struct span span_of(const char *text)
{
    return (struct span){text, text + strlen(text)};
}

static size_t length_of(struct span text)
{
    return (size_t)(text.end - text.start);
}

static int lower(char c)
{
    return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* Consumes word, in any letter case, if text starts with it. */
static bool take(struct span *text, const char *word)
{
    const size_t length = strlen(word);

    if (length_of(*text) < length)
        return false;
    for (size_t i = 0; i < length; i++) {
        if (lower(text->start[i]) != lower(word[i]))
            return false;
    }
    text->start += length;
    return true;
}

static bool is(struct span text, const char *word)
{
    return take(&text, word) && length_of(text) == 0;
}

static bool take_last(struct span *text, const char *word)
{
    const size_t length = strlen(word);

    if (length_of(*text) < length || !is((struct span){text->end - length, text->end}, word))
        return false;
    text->end -= length;
    return true;
}

static bool is_one_of(struct span text, const char *const *words)
{
    for (; *words; words++) {
        if (is(text, *words))
            return true;
    }
    return false;
}

static struct span trim(struct span text)
{
    /* Scripts edited on Windows bring \r, and text pasted from a web page no-break spaces. */
    static const char *const blanks[] = {" ", "\t", "\r", "\n", "\xc2\xa0"};
    size_t before;

    do {
        before = length_of(text);
        for (size_t i = 0; i < LARM_COUNT_OF(blanks); i++) {
            take(&text, blanks[i]);
            take_last(&text, blanks[i]);
        }
    } while (length_of(text) != before);
    return text;
}

/* Also drops the quotes that environment files and schedulers leave in. */
static struct span unwrap(struct span text)
{
    text = trim(text);
    while (length_of(text) >= 2 && (*text.start == '"' || *text.start == '\'') &&
           text.end[-1] == *text.start)
        text = trim((struct span){text.start + 1, text.end - 1});
    return text;
}

static bool take_digit(struct span *text, unsigned base, unsigned *digit)
{
    const int c = length_of(*text) > 0 ? lower(*text->start) : 0;

    if (c >= '0' && c <= '9')
        *digit = (unsigned)(c - '0');
    else if (base == 16 && c >= 'a' && c <= 'f')
        *digit = (unsigned)(c - 'a' + 10);
    else
        return false;
    text->start++;
    return true;
}

/* False if there are no digits, or too many. */
static bool take_digits(struct span *text, unsigned base, uint64_t *value)
{
    const char *start = text->start;
    unsigned digit;

    for (*value = 0; take_digit(text, base, &digit);) {
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit, value))
            return false;
    }
    return text->start != start;
}

static bool in_range(const struct larm_setting *setting, uint64_t value)
{
    return value >= setting->least && value <= setting->most;
}

static bool parse_integer(const struct larm_setting *setting, struct span text, int *value)
{
    uint64_t number;

    take(&text, "+");
    const unsigned base = take(&text, "0x") ? 16 : 10;

    if (!take_digits(&text, base, &number) || length_of(text) > 0 || !in_range(setting, number))
        return false;
    *value = (int)number;
    return true;
}

/* The decimal fraction with these digits, times scale, rounded down. */
static uint64_t scale_fraction(struct span digits, uint64_t scale)
{
    uint64_t value = 0;

    while (digits.end > digits.start)
        value = (value + (uint64_t)(*--digits.end - '0') * scale) / 10;
    return value;
}

/* A number with an optional fraction and unit, as in "1.5 GiB". */
static bool parse_quantity(const struct larm_setting *setting, struct span text,
                           const struct unit *unit, uint64_t *value)
{
    struct span fraction = {text.start, text.start};
    uint64_t number = 0;
    unsigned digit;

    take(&text, "+");
    const bool bare_fraction = length_of(text) > 0 && *text.start == '.';

    if (!bare_fraction && !take_digits(&text, 10, &number))
        return false;
    if (take(&text, ".")) {
        fraction = (struct span){text.start, text.start};
        while (take_digit(&text, 10, &digit))
            fraction.end++;
    }
    if (bare_fraction && length_of(fraction) == 0)
        return false;
    while (unit->scale != 0 && !is_one_of(trim(text), unit->spellings))
        unit++;
    if (unit->scale == 0 || __builtin_mul_overflow(number, unit->scale, &number) ||
        __builtin_add_overflow(number, scale_fraction(fraction, unit->scale), &number) ||
        !in_range(setting, number))
        return false;
    *value = number;
    return true;
}

static bool parse_duration(const struct larm_setting *setting, struct span text, uint64_t *value)
{
    if (setting->least == 0 && (is(text, "never") || is_one_of(text, no_words)))
        text = span_of("0");
    return parse_quantity(setting, text, time_units, value);
}

static bool parse_ports(const struct larm_setting *setting, struct span text,
                        struct larm_port_range *range)
{
    uint64_t first;
    uint64_t last;

    if (!take_digits(&text, 10, &first))
        return false;
    last = first;
    text = trim(text);
    if (take(&text, "-") || take(&text, ":") || take(&text, "..")) {
        text = trim(text);
        if (!take_digits(&text, 10, &last))
            return false;
    }
    if (length_of(text) > 0 || first > last || !in_range(setting, first) ||
        !in_range(setting, last))
        return false;
    *range = (struct larm_port_range){(uint16_t)first, (uint16_t)last};
    return true;
}

static bool parse_switch(struct span text, bool *value)
{
    if (!is_one_of(text, yes_words) && !is_one_of(text, no_words))
        return false;
    *value = is_one_of(text, yes_words);
    return true;
}

static bool parse_choice(const struct larm_setting *setting, struct span text, void *member)
{
    if (is(text, "warn"))
        text = span_of("warning");
    for (int i = 0; setting->choices[i]; i++) {
        if (is(text, setting->choices[i])) {
            memcpy(member, &i, sizeof i);
            return true;
        }
    }
    return false;
}

static bool parse_text(const struct larm_setting *setting, struct span text, char *value)
{
    if (length_of(text) >= setting->size)
        return false;
    memset(value, 0, setting->size);
    memcpy(value, text.start, length_of(text));
    return true;
}

static enum larm_report_format format_of(struct span name)
{
    if (take_last(&name, ".json"))
        return LARM_REPORT_JSON;
    if (take_last(&name, ".html") || take_last(&name, ".htm"))
        return LARM_REPORT_HTML;
    return LARM_REPORT_NONE;
}

enum larm_report_format larm_report_format(const char *file_name)
{
    return format_of(span_of(file_name));
}

static bool parse_report(const struct larm_setting *setting, struct span text, char *value)
{
    if (length_of(text) == 0 || is_one_of(text, no_words))
        return parse_text(setting, span_of(""), value);
    return format_of(text) != LARM_REPORT_NONE && parse_text(setting, text, value);
}

static bool allows_auto(const struct larm_setting *setting)
{
    return setting->type != LARM_SETTING_CHOICE && strcmp(setting->default_text, "auto") == 0;
}

/* LARM_AUTO in an int, and zeros in anything else. */
static void store_auto(const struct larm_setting *setting, void *member)
{
    if (setting->type == LARM_SETTING_INTEGER)
        *(int *)member = LARM_AUTO;
    else
        memset(member, 0, setting->size);
}

bool larm_setting_parse(const struct larm_setting *setting, const char *text,
                        struct larm_settings *settings)
{
    void *member = (char *)settings + setting->offset;
    struct span value = unwrap(span_of(text ? text : ""));

    if (length_of(value) == 0)
        value = span_of(setting->default_text);
    if (allows_auto(setting) && is(value, "auto")) {
        store_auto(setting, member);
        return true;
    }
    switch (setting->type) {
    case LARM_SETTING_SWITCH:
        return parse_switch(value, member);
    case LARM_SETTING_CHOICE:
        return parse_choice(setting, value, member);
    case LARM_SETTING_INTEGER:
        return parse_integer(setting, value, member);
    case LARM_SETTING_SIZE:
        return parse_quantity(setting, value, size_units, member);
    case LARM_SETTING_DURATION:
        return parse_duration(setting, value, member);
    case LARM_SETTING_PORTS:
        return parse_ports(setting, value, member);
    case LARM_SETTING_TEXT:
        return parse_text(setting, value, member);
    case LARM_SETTING_REPORT:
        return parse_report(setting, value, member);
    }
    return false;
}

struct quantity_text {
    char text[32];
};

/* In the largest unit that divides value. */
static struct quantity_text quantity_text(uint64_t value, const struct unit *unit, const char *zero)
{
    struct quantity_text result;

    while (value % unit->scale != 0)
        unit++;
    if (value == 0)
        snprintf(result.text, sizeof result.text, "%s", zero);
    else
        snprintf(result.text, sizeof result.text, "%" PRIu64 " %s", value / unit->scale,
                 unit->spellings[0]);
    return result;
}

static struct quantity_text integer_text(const struct larm_setting *setting, int value)
{
    struct quantity_text result = {"auto"};

    if (value != LARM_AUTO)
        snprintf(result.text, sizeof result.text, setting->hexadecimal ? "%#x" : "%d", value);
    return result;
}

static struct quantity_text ports_text(const struct larm_port_range *range)
{
    struct quantity_text result = {"auto"};

    if (range->first != 0)
        snprintf(result.text, sizeof result.text, "%d-%d", range->first, range->last);
    return result;
}

static void append(struct larm_setting_text *result, const char *text)
{
    const size_t used = strlen(result->text);

    snprintf(result->text + used, sizeof result->text - used, "%s", text);
}

struct larm_setting_text larm_setting_value(const struct larm_setting *setting,
                                            const struct larm_settings *settings)
{
    const void *member = (const char *)settings + setting->offset;
    struct larm_setting_text result = {""};
    int choice;

    switch (setting->type) {
    case LARM_SETTING_SWITCH:
        append(&result, *(const bool *)member ? "yes" : "no");
        break;
    case LARM_SETTING_CHOICE:
        memcpy(&choice, member, sizeof choice);
        append(&result, setting->choices[choice]);
        break;
    case LARM_SETTING_INTEGER:
        append(&result, integer_text(setting, *(const int *)member).text);
        break;
    case LARM_SETTING_SIZE:
        append(&result, quantity_text(*(const uint64_t *)member, size_units, "auto").text);
        break;
    case LARM_SETTING_DURATION:
        append(&result, quantity_text(*(const uint64_t *)member, time_units, "never").text);
        break;
    case LARM_SETTING_PORTS:
        append(&result, ports_text(member).text);
        break;
    case LARM_SETTING_TEXT:
    case LARM_SETTING_REPORT:
        append(&result, *(const char *)member ? member : setting->default_text);
        break;
    }
    return result;
}

static void append_choices(struct larm_setting_text *result, const char *const *choices)
{
    for (; *choices; choices++) {
        append(result, *choices);
        if (choices[1])
            append(result, choices[2] ? ", " : " or ");
    }
}

static void append_range(struct larm_setting_text *result, const char *what,
                         struct quantity_text least, struct quantity_text most)
{
    append(result, what);
    append(result, " from ");
    append(result, least.text);
    append(result, " to ");
    append(result, most.text);
}

struct larm_setting_text larm_setting_allowed(const struct larm_setting *setting)
{
    struct larm_setting_text result = {""};

    if (allows_auto(setting))
        append(&result, "auto or ");
    switch (setting->type) {
    case LARM_SETTING_SWITCH:
        append(&result, "yes or no (also on, off, true, false, 1, 0)");
        break;
    case LARM_SETTING_CHOICE:
        append_choices(&result, setting->choices);
        break;
    case LARM_SETTING_INTEGER:
        append_range(&result, "a whole number", integer_text(setting, (int)setting->least),
                     integer_text(setting, (int)setting->most));
        break;
    case LARM_SETTING_SIZE:
        append_range(&result, "a size", quantity_text(setting->least, size_units, "0"),
                     quantity_text(setting->most, size_units, "0"));
        break;
    case LARM_SETTING_DURATION:
        append_range(&result, setting->least == 0 ? "never or a time" : "a time",
                     quantity_text(setting->least, time_units, "0"),
                     quantity_text(setting->most, time_units, "0"));
        append(&result, ", like 30, 500ms or 5min");
        break;
    case LARM_SETTING_PORTS:
        append_range(&result, "ports", integer_text(setting, (int)setting->least),
                     integer_text(setting, (int)setting->most));
        append(&result, ", like 50000 or 50000-50015");
        break;
    case LARM_SETTING_TEXT:
        append(&result, "up to ");
        append(&result, integer_text(setting, (int)setting->size - 1).text);
        append(&result, " characters");
        break;
    case LARM_SETTING_REPORT:
        append(&result, "a file name that ends in .json or .html");
        break;
    }
    return result;
}
