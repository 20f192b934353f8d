/* A survey and its verdict as problems, as text and as JSON. */
#ifndef LARM_TOOLS_INFO_DEEP_LINK_REPORT_H
#define LARM_TOOLS_INFO_DEEP_LINK_REPORT_H

#include "tools/info/deep/verdict.h"
#include "tools/info/problems.h"

void examine_links(const struct survey *survey, const struct verdict *verdict,
                   struct problems *problems);
void print_links(const struct survey *survey, const struct verdict *verdict, int streams);
void write_links(const struct survey *survey, const struct verdict *verdict, int streams,
                 struct larm_json *json);

#endif
