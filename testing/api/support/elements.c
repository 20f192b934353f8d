#include "elements.h"

#include "common.h"

union number {
    unsigned int i;
    unsigned long l;
    float f[2];
    double d[2];
    struct element element;
};

size_t element_size(int type)
{
    return part_size(type) * (type == ARMCI_ACC_CPL || type == ARMCI_ACC_DCP ? 2 : 1);
}

size_t part_size(int type)
{
    static const size_t sizes[ACC_TYPES] = {
        [ARMCI_ACC_INT] = sizeof(int),   [ARMCI_ACC_LNG] = sizeof(long),
        [ARMCI_ACC_FLT] = sizeof(float), [ARMCI_ACC_DBL] = sizeof(double),
        [ARMCI_ACC_CPL] = sizeof(float), [ARMCI_ACC_DCP] = sizeof(double)};

    return sizes[type];
}

struct element make_element(int type, long real, long imaginary)
{
    union number number = {.d = {(double)real, (double)imaginary}};

    if (type == ARMCI_ACC_INT) {
        number.i = (unsigned int)real;
    } else if (type == ARMCI_ACC_LNG) {
        number.l = (unsigned long)real;
    } else if (type == ARMCI_ACC_FLT || type == ARMCI_ACC_CPL) {
        number.f[0] = (float)real;
        number.f[1] = (float)imaginary;
    }
    return number.element;
}

void fill_elements(int type, void *buffer, size_t bytes, struct element value)
{
    const size_t size = element_size(type);

    for (size_t offset = 0; offset < bytes; offset += size)
        memcpy(at(buffer, offset), &value, size);
}

static void add_product(int type, const union number *a, const union number *b, union number *sum)
{
    switch (type) {
    case ARMCI_ACC_INT:
        sum->i += a->i * b->i;
        break;
    case ARMCI_ACC_LNG:
        sum->l += a->l * b->l;
        break;
    case ARMCI_ACC_FLT:
        sum->f[0] += a->f[0] * b->f[0];
        break;
    case ARMCI_ACC_DBL:
        sum->d[0] += a->d[0] * b->d[0];
        break;
    case ARMCI_ACC_CPL:
        sum->f[0] += a->f[0] * b->f[0] - a->f[1] * b->f[1];
        sum->f[1] += a->f[0] * b->f[1] + a->f[1] * b->f[0];
        break;
    default:
        sum->d[0] += a->d[0] * b->d[0] - a->d[1] * b->d[1];
        sum->d[1] += a->d[0] * b->d[1] + a->d[1] * b->d[0];
        break;
    }
}

/* Constant sizes let the compiler make each copy one move. */
static void copy_element(void *to, const void *from, size_t size)
{
    if (size == 4)
        memcpy(to, from, 4);
    else if (size == 8)
        memcpy(to, from, 8);
    else
        memcpy(to, from, 16);
}

void plain_accumulate(int type, const struct element *scale, const void *src, void *dst,
                      size_t bytes)
{
    const union number factor = {.element = *scale};
    const size_t size = element_size(type);
    union number term = {.d = {0}};
    union number sum = {.d = {0}};

    for (size_t offset = 0; offset < bytes; offset += size) {
        copy_element(&term, (const char *)src + offset, size);
        copy_element(&sum, at(dst, offset), size);
        add_product(type, &factor, &term, &sum);
        copy_element(at(dst, offset), &sum, size);
    }
}
