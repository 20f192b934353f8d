/* What the libFuzzer targets share. */
#ifndef TESTING_FUZZ_FUZZ_H
#define TESTING_FUZZ_FUZZ_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define MUST(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))

static inline _Noreturn void fuzz_fail(const char *file, int line, const char *condition)
{
    fprintf(stderr, "%s:%d: must hold: %s\n", file, line, condition);
    abort();
}

/* The part of the input not yet used. Past its end it reads as zeros. */
struct fuzz_input {
    const uint8_t *data;
    size_t size;
};

static inline void fuzz_bytes(struct fuzz_input *input, void *out, size_t bytes)
{
    size_t taken = bytes < input->size ? bytes : input->size;

    memset(out, 0, bytes);
    if (taken > 0)
        memcpy(out, input->data, taken);
    input->data += taken;
    input->size -= taken;
}

/* A number of up to 8 bytes. */
static inline uint64_t fuzz_number(struct fuzz_input *input, size_t bytes)
{
    uint8_t digits[8];
    uint64_t value = 0;

    fuzz_bytes(input, digits, bytes);
    while (bytes-- > 0)
        value = value << 8 | digits[bytes];
    return value;
}

/* The rest of the input, in an allocation of its exact size plus padding zeros. */
static inline void *fuzz_rest(struct fuzz_input *input, size_t padding)
{
    size_t bytes = input->size + padding;
    void *copy = malloc(bytes > 0 ? bytes : 1);

    MUST(copy);
    fuzz_bytes(input, copy, bytes);
    return copy;
}

#endif
