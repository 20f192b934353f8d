/* The six accumulate types in plain arithmetic, at any alignment. */
#ifndef TESTING_API_ELEMENTS_H
#define TESTING_API_ELEMENTS_H

#include <stddef.h>

enum { ACC_TYPES = 6 };

/* Room for one element of any type. */
struct element {
    double parts[2];
};

size_t element_size(int type);
/* The size of a real element, or of half a complex one. */
size_t part_size(int type);
/* Real types drop the imaginary part. */
struct element make_element(int type, long real, long imaginary);
void fill_elements(int type, void *buffer, size_t bytes, struct element value);
/* dst += scale * src. Integers wrap. */
void plain_accumulate(int type, const struct element *scale, const void *src, void *dst,
                      size_t bytes);

#endif
