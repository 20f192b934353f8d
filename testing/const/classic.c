/*
 * What programs write that depends on the functions' exact types, with those of release 1.0.0. This
 * is only compiled, as C and as C++.
 */
#include <armcix.h>

#undef ARMCI_INIT_HANDLE

#ifdef __cplusplus
/* Unlike a pointer of a given type, these fail if the name is overloaded. */
#define DEDUCE(name)                                                                               \
    auto deduced_##name = name;                                                                    \
    decltype(&(name)) declared_##name = identity(name);

template <typename Function> static Function identity(Function function)
{
    return function;
}

extern "C" {
#else
#define DEDUCE(name) __typeof__(name) *deduced_##name = name;
#endif

/* NOLINTBEGIN(bugprone-macro-parentheses,readability-redundant-declaration): they are the test */
#define FUNCTION(result, name, ...)                                                                \
    result name(__VA_ARGS__);                                                                      \
    result (*pointer_to_##name)(__VA_ARGS__) = name;                                               \
    DEDUCE(name)
#define PROFILED(prefix, result, name, ...)                                                        \
    FUNCTION(result, name, __VA_ARGS__) FUNCTION(result, prefix##name, __VA_ARGS__)
#include "release-1.0/functions.def"
/* NOLINTEND(bugprone-macro-parentheses,readability-redundant-declaration) */

int ARMCI_AccS(int type, void *scale, void *src, int src_stride[], void *dst, int dst_stride[],
               int count[], int levels, int proc)
{
    return PARMCI_AccS(type, scale, src, src_stride, dst, dst_stride, count, levels, proc);
}

/* Unlike all of the above, this fails if the name is a macro that calls something else. */
static const struct {
    int (*ARMCI_Put)(void *, void *, int, int);
} real = {PARMCI_Put};

int ARMCI_Put(void *src, void *dst, int bytes, int proc)
{
    return real.ARMCI_Put(src, dst, bytes, proc);
}

int ARMCI_PutV(armci_giov_t *iov, int iov_len, int proc)
{
    void **sources = iov->src_ptr_array;

    iov->src_ptr_array = sources;
    return PARMCI_PutV(iov, iov_len, proc);
}

#ifdef __cplusplus
}
#endif
