#include "tools/info/problems.h"

#include <stdarg.h>
#include <string.h>

#include "tools/info/text.h"

static void insert(struct problems *problems, const struct problem *problem)
{
    for (int i = 0; i < problems->count; i++) {
        if (strcmp(problems->list[i].text, problem->text) == 0) {
            problems->list[i].ranks += problem->ranks;
            return;
        }
    }
    if (problems->count < MOST_PROBLEMS) {
        problems->list[problems->count++] = *problem;
        return;
    }
    problems->left_out++;
    /* An error takes the place of the last warning. */
    for (int i = MOST_PROBLEMS - 1; problem->severity == ERROR && i >= 0; i--) {
        if (problems->list[i].severity == WARNING) {
            problems->list[i] = *problem;
            return;
        }
    }
}

void add_problem(struct problems *problems, enum severity severity, const char *remedy,
                 const char *format, ...)
{
    struct problem problem = {.severity = severity, .rank = -1};
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(problem.text, sizeof problem.text, format, arguments);
    va_end(arguments);
    snprintf(problem.remedy, sizeof problem.remedy, "%s", remedy ? remedy : "");

    /* The library's messages end in a semicolon and their remedy. */
    char *semicolon = remedy ? NULL : strstr(problem.text, "; ");

    if (semicolon) {
        snprintf(problem.remedy, sizeof problem.remedy, "%s", semicolon + 2);
        *semicolon = '\0';
    }
    problems->errors += severity == ERROR;
    insert(problems, &problem);
}

void merge_problems(struct problems *all, const struct problems *found, int rank, const char *host)
{
    all->errors += found->errors;
    all->left_out += found->left_out;
    for (int i = 0; i < found->count; i++) {
        struct problem problem = found->list[i];

        problem.rank = rank;
        problem.ranks = 1;
        snprintf(problem.host, sizeof problem.host, "%s", host);
        insert(all, &problem);
    }
}

static const char *severity_name(enum severity severity)
{
    return severity == ERROR ? "error" : "warning";
}

void print_problems(const struct problems *problems)
{
    printf(problems->count == 0 ? "\nNo problems found.\n" : "\nProblems\n");
    for (int i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->list[i];

        print_wrapped(2, "%s: %s", severity_name(problem->severity), problem->text);
        if (problem->ranks == 1)
            print_wrapped(4, "seen by rank %d on %s", problem->rank, problem->host);
        else if (problem->ranks > 1)
            print_wrapped(4, "seen by rank %d on %s, and %d more", problem->rank, problem->host,
                          problem->ranks - 1);
        if (problem->remedy[0])
            print_wrapped(4, "remedy: %s", problem->remedy);
    }
    if (problems->left_out > 0)
        printf("  and %d more\n", problems->left_out);
}

void write_problems(const struct problems *problems, struct larm_json *json)
{
    larm_json_open(json, "problems", '[');
    for (int i = 0; i < problems->count; i++) {
        const struct problem *problem = &problems->list[i];

        larm_json_open(json, NULL, '{');
        larm_json_text(json, "severity", severity_name(problem->severity));
        larm_json_text(json, "text", problem->text);
        larm_json_text(json, "remedy", problem->remedy);
        if (problem->ranks > 0) {
            larm_json_integer(json, "rank", problem->rank);
            larm_json_text(json, "host", problem->host);
            larm_json_integer(json, "ranks", problem->ranks);
        }
        larm_json_close(json, '}');
    }
    larm_json_close(json, ']');
    larm_json_integer(json, "problems_left_out", problems->left_out);
    larm_json_bool(json, "ok", problems->errors == 0);
}
