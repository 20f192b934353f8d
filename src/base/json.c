#include "base/json.h"

#include <inttypes.h>

#include "base/utf8.h"

static void write_string(FILE *out, const char *text)
{
    fputc('"', out);
    while (*text) {
        const size_t length = larm_utf8_length(text);

        if (length == 0)
            fputs(LARM_UTF8_REPLACEMENT, out);
        else if (*text == '"' || *text == '\\')
            fprintf(out, "\\%c", *text);
        else if ((unsigned char)*text < ' ')
            fprintf(out, "\\u%04x", (unsigned)*text);
        else
            fprintf(out, "%.*s", (int)length, text);
        text += larm_max(length, 1);
    }
    fputc('"', out);
}

static void new_line(const struct larm_json *json)
{
    fprintf(json->out, "\n%*s", 2 * json->depth, "");
}

static void begin_value(struct larm_json *json, const char *key)
{
    if (json->has_member)
        fputs(json->line_depth ? ", " : ",", json->out);
    if (json->depth > 0 && !json->line_depth)
        new_line(json);
    if (key) {
        write_string(json->out, key);
        fputs(": ", json->out);
    }
    json->has_member = true;
}

void larm_json_open(struct larm_json *json, const char *key, char bracket)
{
    begin_value(json, key);
    fputc(bracket, json->out);
    json->depth++;
    json->has_member = false;
}

void larm_json_open_line(struct larm_json *json, const char *key, char bracket)
{
    larm_json_open(json, key, bracket);
    if (!json->line_depth)
        json->line_depth = json->depth;
}

void larm_json_close(struct larm_json *json, char bracket)
{
    json->depth--;
    if (json->has_member && !json->line_depth)
        new_line(json);
    if (json->line_depth > json->depth)
        json->line_depth = 0;
    fputc(bracket, json->out);
    if (json->depth == 0)
        fputc('\n', json->out);
    json->has_member = true;
}

void larm_json_text(struct larm_json *json, const char *key, const char *text)
{
    begin_value(json, key);
    if (text)
        write_string(json->out, text);
    else
        fputs("null", json->out);
}

void larm_json_count(struct larm_json *json, const char *key, uint64_t count)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRIu64, count);
}

void larm_json_integer(struct larm_json *json, const char *key, int64_t integer)
{
    begin_value(json, key);
    fprintf(json->out, "%" PRId64, integer);
}

void larm_json_bool(struct larm_json *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->out);
}
