/* Sections of the page that are drawn. html.c has their style. */
#ifndef LARM_REPORT_CHARTS_H
#define LARM_REPORT_CHARTS_H

#include "report/summary.h"

/* colour is a class of the style's. */
void larm_html_key(FILE *out, const char *colour, const char *name);
void larm_html_sizes(const struct larm_report *report, FILE *out);
void larm_html_traffic(const struct larm_report *report, FILE *out);

#endif
