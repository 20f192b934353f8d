#include "base/loaded.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

/* The head of a DT_GNU_HASH section. The filter, the buckets and the chains follow it. */
struct hash_table {
    uint32_t buckets;
    uint32_t first_symbol; /* that has a place in the chains */
    uint32_t filter_words;
    uint32_t filter_shift;
    Elf64_Xword filter[];
};

struct search {
    const char *symbol;
    char *file;
    size_t capacity;
};

static const char *name_or_program(const char *name)
{
    return name && *name ? name : program_invocation_name;
}

const char *larm_own_file(void)
{
    static const char here;
    Dl_info module;

    return name_or_program(dladdr(&here, &module) ? module.dli_fname : NULL);
}

/* The table that the dynamic section gives for tag, or NULL. */
static const void *table_of(const struct dl_phdr_info *module, Elf64_Sxword tag)
{
    const uintptr_t base = module->dlpi_addr;

    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        if (module->dlpi_phdr[i].p_type != PT_DYNAMIC)
            continue;
        for (const Elf64_Dyn *entry = (const void *)(base + module->dlpi_phdr[i].p_vaddr);
             entry->d_tag != DT_NULL; entry++)
            /* The linker adds the base only where it may write. */
            if (entry->d_tag == tag)
                return (const void *)(entry->d_un.d_ptr + (entry->d_un.d_ptr < base ? base : 0));
    }
    return NULL;
}

static bool exports(const struct dl_phdr_info *module, const char *symbol)
{
    const struct hash_table *table = table_of(module, DT_GNU_HASH);
    const Elf64_Sym *symbols = table_of(module, DT_SYMTAB);
    const char *names = table_of(module, DT_STRTAB);
    uint32_t hash = 5381;

    if (!table || !symbols || !names || table->buckets == 0)
        return false;
    for (const char *letter = symbol; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;

    const uint32_t *buckets = (const void *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->buckets;

    for (uint32_t i = buckets[hash % table->buckets]; i != 0; i++) {
        if (symbols[i].st_shndx != SHN_UNDEF && strcmp(names + symbols[i].st_name, symbol) == 0)
            return true;
        /* The low bit ends a chain. */
        if (chains[i - table->first_symbol] & 1)
            break;
    }
    return false;
}

static int look_in(struct dl_phdr_info *module, size_t size, void *argument)
{
    const struct search *search = argument;

    (void)size;
    if (!exports(module, search->symbol))
        return 0;
    snprintf(search->file, search->capacity, "%s", name_or_program(module->dlpi_name));
    return 1;
}

bool larm_find_definition(const char *symbol, char *file, size_t capacity)
{
    return dl_iterate_phdr(look_in, &(struct search){symbol, file, capacity}) != 0;
}
