#include "objects.h"

#include <fcntl.h>

#include "bare.h"

Elf64_Dyn* dynamic_entry(const struct link_map* library, Elf64_Sxword tag) {
    for (Elf64_Dyn* entry = library->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == tag) return entry;
    }
    return NULL;
}

const void* dynamic_table(const struct link_map* library, Elf64_Sxword tag) {
    const Elf64_Dyn* const entry = dynamic_entry(library, tag);
    if (entry == NULL) return NULL;
    // The loader turns offsets into addresses only where the section is writable.
    const Elf64_Addr place = entry->d_un.d_ptr;
    return (const void*)(place < (Elf64_Addr)1 << 31 && place < library->l_addr ? library->l_addr + place
                                                                                : place);
}

/// Only the hash tables tell.
static size_t symbol_count(const struct link_map* library) {
    const Elf64_Word* table = dynamic_table(library, DT_HASH);
    if (table != NULL) return table[1];
    table = dynamic_table(library, DT_GNU_HASH);
    if (table == NULL) return 0;
    const Elf64_Word bucket_count = table[0];
    const Elf64_Word first_hashed = table[1];
    const Elf64_Word* const buckets = table + 4 + 2 * (size_t)table[2];
    const Elf64_Word* const chains = buckets + bucket_count;
    size_t last = 0;
    for (size_t bucket = 0; bucket != bucket_count; ++bucket)
        last = buckets[bucket] > last ? buckets[bucket] : last;
    if (last < first_hashed) return first_hashed;
    while ((chains[last - first_hashed] & 1) == 0) ++last;
    return last + 1;
}

struct sluice_symbols symbols_of(const struct link_map* library) {
    return (struct sluice_symbols){dynamic_table(library, DT_SYMTAB), symbol_count(library),
                                   dynamic_table(library, DT_STRTAB)};
}

void* own_symbol(const struct link_map* library, const char* name) {
    const struct sluice_symbols symbols = symbols_of(library);
    for (const Elf64_Sym* symbol = symbols.all; symbol != symbols.all + symbols.count; ++symbol) {
        if (symbol->st_shndx != SHN_UNDEF && is_equal(symbols.names + symbol->st_name, name))
            return (void*)(library->l_addr + symbol->st_value);
    }
    return NULL;
}

// The headers need not be mapped, so they are read from the file.
Elf64_Phdr segment_of(const struct link_map* library, Elf64_Word type) {
    enum { most_segments = 32 };
    Elf64_Ehdr header;
    Elf64_Phdr segments[most_segments];
    long bytes = 0;
    const long file = system_call(SYS_open, (long)library->l_name, O_RDONLY | O_CLOEXEC, 0, 0);
    if (file < 0) return (Elf64_Phdr){0};
    if (system_call(SYS_pread64, file, (long)&header, sizeof header, 0) == sizeof header)
        bytes = system_call(SYS_pread64, file, (long)segments, sizeof segments, (long)header.e_phoff);
    system_call(SYS_close, file, 0, 0, 0);
    for (long index = 0; index < bytes / (long)sizeof *segments && index < header.e_phnum; ++index) {
        if (segments[index].p_type == type) return segments[index];
    }
    return (Elf64_Phdr){0};
}

const char* soname_of(const struct link_map* library) {
    const Elf64_Dyn* const entry = dynamic_entry(library, DT_SONAME);
    return entry != NULL ? (const char*)dynamic_table(library, DT_STRTAB) + entry->d_un.d_val : "";
}

bool is_driver_name(const char* name) {
    const char* const version = after(name, "libcuda.so");
    return version != NULL && (*version == '\0' || *version == '.');
}

bool is_named_as_driver(const struct link_map* library) {
    return is_driver_name(file_name_of(library->l_name)) || is_driver_name(soname_of(library));
}

bool is_stand_in(const struct link_map* library) { return own_symbol(library, "sluice_stand_in") != NULL; }
