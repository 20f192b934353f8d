#include "tools/info/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define SCREEN_WIDTH 100

void print_wrapped(int indent, const char *format, ...)
{
    char text[8192];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (const char *line = text; *line;) {
        size_t length = strlen(line);

        while (length > (size_t)(SCREEN_WIDTH - indent) && memrchr(line, ' ', length))
            length = (size_t)((const char *)memrchr(line, ' ', length) - line);
        printf("%*s%.*s\n", indent, "", (int)length, line);
        line += length + strspn(line + length, " ");
    }
}
