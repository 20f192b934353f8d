/* Every setting with its value, default and meaning. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/settings_table.h"
#include "tools/info/host.h"
#include "tools/info/text.h"

void examine_settings(struct problems *problems)
{
    for (size_t i = 0; i < larm_setting_count; i++) {
        const struct larm_setting *setting = &larm_setting_table[i];
        const char *text = getenv(setting->name);

        if (larm_setting_parse(setting, text, &larm_settings))
            continue;
        add_problem(problems, ERROR, NULL, "%s has a value that is not allowed; use %s",
                    setting->name, larm_setting_allowed(setting).text);
        larm_setting_parse(setting, NULL, &larm_settings);
    }
}

void examine_variables(struct problems *problems)
{
    for (char **entry = environ; *entry; entry++) {
        const struct larm_setting *nearest = larm_setting_suggest(*entry);

        if (nearest)
            add_problem(problems, WARNING, NULL,
                        "%.*s is not a setting; unset it, or use %s if you meant that",
                        (int)larm_min(strcspn(*entry, "="), 200), *entry, nearest->name);
    }
}

static bool is_allowed(const struct larm_setting *setting)
{
    struct larm_settings scratch;

    return larm_setting_parse(setting, getenv(setting->name), &scratch);
}

static const char *or_none(const char *text)
{
    return text[0] ? text : "none";
}

void print_settings(void)
{
    printf("\nSettings\n");
    for (size_t i = 0; i < larm_setting_count; i++) {
        const struct larm_setting *setting = &larm_setting_table[i];
        const struct larm_setting_text value = larm_setting_value(setting, &larm_settings);

        if (!is_allowed(setting))
            printf("  %s = \"%s\" (not allowed; default %s)\n", setting->name,
                   getenv(setting->name), or_none(setting->default_text));
        else if (strcmp(value.text, setting->default_text) == 0)
            printf("  %s = %s (default)\n", setting->name, or_none(value.text));
        else
            printf("  %s = %s (default %s)\n", setting->name, value.text,
                   or_none(setting->default_text));
        print_wrapped(6, "%s Takes %s.%s", setting->help, larm_setting_allowed(setting).text,
                      setting->must_agree ? " All ranks must agree." : "");
    }
}

void write_settings(struct larm_json *json)
{
    larm_json_open(json, "settings", '{');
    for (size_t i = 0; i < larm_setting_count; i++) {
        const struct larm_setting *setting = &larm_setting_table[i];
        const struct larm_setting_text value = larm_setting_value(setting, &larm_settings);

        larm_json_open(json, setting->name, '{');
        larm_json_text(json, "value", is_allowed(setting) ? value.text : NULL);
        larm_json_text(json, "environment", getenv(setting->name));
        larm_json_text(json, "default", setting->default_text);
        larm_json_text(json, "allowed", larm_setting_allowed(setting).text);
        larm_json_bool(json, "must_agree", setting->must_agree);
        larm_json_text(json, "meaning", setting->help);
        larm_json_close(json, '}');
    }
    larm_json_close(json, '}');
}
