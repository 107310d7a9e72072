// The loader keeps one copy of a library, whatever names it is opened by, and finds its symbols through one
// pointer in its dynamic section. So a copy of the symbol table, with thunks for functions, catches every
// route.
#include "bare.h"
#include "objects.h"
#include "thunks.h"

/// In the size of a table's first symbol, which is otherwise zero and never read.
static const Elf64_Xword covered_mark = 0x536c75696365;

static bool is_cuda_function(const struct sluice_symbols* symbols, size_t index) {
    const Elf64_Sym* const symbol = &symbols->all[index];
    const char* const rest = after(symbols->names + symbol->st_name, "cu");
    const int type = ELF64_ST_TYPE(symbol->st_info);
    return symbol->st_shndx != SHN_UNDEF && (type == STT_FUNC || type == STT_GNU_IFUNC) && rest != NULL &&
           *rest >= 'A' && *rest <= 'Z';
}

/// Its own calls would then come to the thunks, the worker's among them. NVIDIA's driver has no such
/// relocation.
static bool binds_own_functions(const struct link_map* driver, const struct sluice_symbols* symbols,
                                Elf64_Sxword table_tag, Elf64_Sxword size_tag) {
    const Elf64_Rela* const relocations = dynamic_table(driver, table_tag);
    const Elf64_Dyn* const bytes = dynamic_entry(driver, size_tag);
    const size_t count = relocations != NULL && bytes != NULL ? bytes->d_un.d_val / sizeof *relocations : 0;
    for (size_t index = 0; index != count; ++index) {
        const size_t symbol = ELF64_R_SYM(relocations[index].r_info);
        if (symbol != 0 && symbol < symbols->count && is_cuda_function(symbols, symbol)) return true;
    }
    return false;
}

bool is_covered(const struct link_map* driver) {
    const struct sluice_symbols symbols = symbols_of(driver);
    return symbols.count != 0 && symbols.all[0].st_size == covered_mark;
}

const char* cover(const struct link_map* driver) {
    const struct sluice_symbols symbols = symbols_of(driver);
    size_t functions = 0;
    for (size_t index = 0; index != symbols.count; ++index) {
        if (!is_cuda_function(&symbols, index)) continue;
        if (ELF64_ST_TYPE(symbols.all[index].st_info) != STT_FUNC) return "the driver has indirect functions";
        ++functions;
    }
    if (functions == 0) return NULL;
    if (front.count + functions > SLUICE_THUNK_COUNT / 2) return "the driver has too many functions";
    if (binds_own_functions(driver, &symbols, DT_RELA, DT_RELASZ) ||
        binds_own_functions(driver, &symbols, DT_JMPREL, DT_PLTRELSZ)) {
        return "the driver is a wrapper that calls its own exported functions";
    }
    if ((segment_of(driver, PT_DYNAMIC).p_flags & PF_W) == 0)
        return "the driver's dynamic section is read-only";
    Elf64_Sym* const copy = allocate_pages(symbols.count * sizeof *copy);
    if (copy == NULL) return "there is no memory";

    for (size_t index = 0; index != symbols.count; ++index) {
        copy[index] = symbols.all[index];
        if (!is_cuda_function(&symbols, index)) continue;
        thunk_functions[front.count] = (struct sluice_export){symbols.names + copy[index].st_name,
                                                              (void*)(driver->l_addr + copy[index].st_value)};
        copy[index].st_value =
            (Elf64_Addr)(sluice_thunks + front.count++ * SLUICE_THUNK_BYTES) - driver->l_addr;
        copy[index].st_size = SLUICE_THUNK_BYTES;
    }
    copy[0].st_size = covered_mark;
    __atomic_store_n(&dynamic_entry(driver, DT_SYMTAB)->d_un.d_ptr, (Elf64_Addr)copy, __ATOMIC_SEQ_CST);
    return NULL;
}
