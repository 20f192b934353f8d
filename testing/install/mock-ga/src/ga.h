#ifndef MOCK_GA_H
#define MOCK_GA_H

#ifdef __cplusplus
extern "C" {
#endif

/* Collective. Counts the ranks with accumulates. */
long mock_ga_count_ranks(void);

#ifdef __cplusplus
}
#endif

#endif
