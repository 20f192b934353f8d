/*
 * What the program's own code, with the library linked into it, has taken and not given back. The
 * linker's --wrap sends only its calls here. So the counts are exact, whatever malloc's arenas and
 * caches, the launcher's library or a sanitizer do to the rest of the process.
 */
#ifndef TESTING_API_LEDGER_H
#define TESTING_API_LEDGER_H

struct holdings {
    long blocks; /* from malloc and its kin */
    long block_bytes;
    long mapped_bytes;
    long threads; /* neither joined nor detached */
};

struct holdings ledger_holdings(void);

#endif
