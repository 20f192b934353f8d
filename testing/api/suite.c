/* Every case of the public API in one program, since starting a job can cost more than its cases.
 */
#include "ranks.h"

#define FAMILIES(X)                                                                                \
    X(identity)                                                                                    \
    X(transfer) X(model) X(order) X(atomic) X(handles) X(flags) X(completion) X(mutexes) X(memory) \
        X(groups) X(messages) X(collectives) X(reductions)

#define DECLARE(name) extern const struct test_family name##_family;
#define ADDRESS(name) &name##_family,

FAMILIES(DECLARE)

int main(int argc, char **argv)
{
    static const struct test_family *const families[] = {FAMILIES(ADDRESS)};

    return ranks_main(argc, argv, families, COUNT_OF(families));
}
