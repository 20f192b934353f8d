/* Host names and arguments may hold any bytes, but JSON and HTML only well-formed UTF-8. */
#ifndef LARM_BASE_UTF8_H
#define LARM_BASE_UTF8_H

#include <stddef.h>

#define LARM_UTF8_REPLACEMENT "\xef\xbf\xbd"

/* The length of the character that starts text, or 0 if it is malformed. */
static inline size_t larm_utf8_length(const char *text)
{
    static const unsigned long shortest[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char lead = (unsigned char)text[0];

    if (lead < 0x80)
        return 1;
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;
    const size_t length = lead < 0xe0 ? 2 : lead < 0xf0 ? 3 : 4;
    unsigned long code = lead & (0x7fU >> length);

    for (size_t i = 1; i < length; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | ((unsigned char)text[i] & 0x3fU);
    }
    if (code < shortest[length] || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff))
        return 0;
    return length;
}

#endif
