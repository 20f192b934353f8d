/* Writes JSON. Start from {.out = stream}; errors are left in the stream. */
#ifndef LARM_BASE_JSON_H
#define LARM_BASE_JSON_H

#include <stdio.h>

#include "base/util.h"

struct larm_json {
    FILE *out;
    int depth;
    int line_depth; /* of the outermost container that stays on one line, or 0 */
    bool has_member;
};

/* key names a member of an object, and is NULL elsewhere. bracket is one of {[ or ]}. */
void larm_json_open(struct larm_json *json, const char *key, char bracket);
void larm_json_open_line(struct larm_json *json, const char *key, char bracket);
void larm_json_close(struct larm_json *json, char bracket);

/* Malformed UTF-8 is replaced. NULL gives null. */
void larm_json_text(struct larm_json *json, const char *key, const char *text);
void larm_json_count(struct larm_json *json, const char *key, uint64_t count);
void larm_json_integer(struct larm_json *json, const char *key, int64_t integer);
void larm_json_bool(struct larm_json *json, const char *key, bool value);

#endif
