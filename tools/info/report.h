/* Where the results of a check go: text, JSON, or text and a file of JSON. Only rank 0 writes. */
#ifndef LARM_TOOLS_INFO_REPORT_H
#define LARM_TOOLS_INFO_REPORT_H

#include "base/json.h"

struct report {
    bool has_text;
    bool has_json;
    const char *path; /* of the JSON, or NULL for standard output */
    struct larm_json json;
};

/* Opens the object that every JSON of armci-info's is, and names its format. */
void begin_json(struct larm_json *json, const char *format);

/* Collective. False on every rank, after a message, if the file cannot be written. */
bool report_begin(struct report *report, const char *format);
/*
 * Between sections: lets what there is so far be seen, and leaves a file that is whole JSON, since
 * a fault of the network may end the job at any moment.
 */
void report_save(struct report *report);
/* False, after a message, if the file was not written. */
bool report_end(struct report *report);

/* Whether the caller should print text, and where it should write JSON, or NULL. */
bool prints_text(const struct report *report);
struct larm_json *json_of(struct report *report);

#endif
