/* The table behind settings.h, and the pure functions that read and write its values as text. */
#ifndef LARM_BASE_SETTINGS_TABLE_H
#define LARM_BASE_SETTINGS_TABLE_H

#include "base/settings.h"

enum larm_setting_type {
    LARM_SETTING_SWITCH,   /* bool */
    LARM_SETTING_CHOICE,   /* an enum, numbered like choices */
    LARM_SETTING_INTEGER,  /* int */
    LARM_SETTING_SIZE,     /* uint64_t, in bytes */
    LARM_SETTING_DURATION, /* uint64_t, in nanoseconds */
    LARM_SETTING_PORTS,    /* struct larm_port_range */
    LARM_SETTING_TEXT,     /* char[]; this and those after it are text, the others scalars */
    LARM_SETTING_REPORT    /* char[], a file name that tells the report's format */
};

struct larm_setting {
    const char *name;
    const char *default_text; /* if "auto", users may say so too */
    const char *help;
    const char *const *choices; /* ends with NULL */
    size_t offset;              /* of the member in struct larm_settings */
    size_t size;
    uint64_t least; /* a duration may be "never" if this is 0 */
    uint64_t most;
    enum larm_setting_type type;
    bool hexadecimal; /* how an integer is shown */
    bool must_agree;  /* between all ranks of a job */
};

extern LARM_HIDDEN const struct larm_setting larm_setting_table[];
extern LARM_HIDDEN const size_t larm_setting_count;

/* Returned by value so that its text can be a printf argument. */
struct larm_setting_text {
    char text[sizeof larm_settings.profile];
};

/*
 * Stores text's value in the setting's member, or the default if text is NULL or blank. Returns
 * false, and changes nothing, if the value is not allowed.
 */
bool larm_setting_parse(const struct larm_setting *setting, const char *text,
                        struct larm_settings *settings);
/* The member's exact value, in a form that larm_setting_parse reads. */
struct larm_setting_text larm_setting_value(const struct larm_setting *setting,
                                            const struct larm_settings *settings);
/* What users may write, as in "auto or a whole number from 1 to 255". */
struct larm_setting_text larm_setting_allowed(const struct larm_setting *setting);

/*
 * Judges an entry of the environment, NAME=VALUE. If it is set, looks meant for us and is not
 * known, returns the setting with the nearest name. Otherwise NULL.
 */
const struct larm_setting *larm_setting_suggest(const char *entry);

enum larm_report_format { LARM_REPORT_NONE, LARM_REPORT_JSON, LARM_REPORT_HTML };
enum larm_report_format larm_report_format(const char *file_name);

#endif
