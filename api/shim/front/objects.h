// Reads the libraries that the loader has mapped.
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stddef.h>

struct sluice_symbols {
    const Elf64_Sym* all;
    size_t count;
    const char* names;
};

/// Null if the library has no such entry.
Elf64_Dyn* dynamic_entry(const struct link_map* library, Elf64_Sxword tag);
/// What the entry points to.
const void* dynamic_table(const struct link_map* library, Elf64_Sxword tag);

struct sluice_symbols symbols_of(const struct link_map* library);
/// Null if the library itself does not define it.
void* own_symbol(const struct link_map* library, const char* name);

/// The first of that type. One that is absent, or cannot be read, is all zeros.
Elf64_Phdr segment_of(const struct link_map* library, Elf64_Word type);

/// Empty if it has none.
const char* soname_of(const struct link_map* library);
bool is_driver_name(const char* name);
/// By its file's name or its soname. The stand-in is one too.
bool is_named_as_driver(const struct link_map* library);
bool is_stand_in(const struct link_map* library);
