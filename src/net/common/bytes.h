/* Little-endian fields at any alignment. */
#ifndef LARM_NET_COMMON_BYTES_H
#define LARM_NET_COMMON_BYTES_H

#include "base/util.h"

static inline uint64_t larm_net_load(const unsigned char *field, size_t bytes)
{
    uint64_t value = 0;

    for (size_t i = 0; i < bytes; i++)
        value |= (uint64_t)field[i] << (8 * i);
    return value;
}

static inline void larm_net_store(unsigned char *field, size_t bytes, uint64_t value)
{
    for (size_t i = 0; i < bytes; i++)
        field[i] = (unsigned char)(value >> (8 * i));
}

#endif
