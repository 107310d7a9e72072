#include "restart.h"

#include <fcntl.h>
#include <linux/prctl.h>
#include <sys/stat.h>

#include "bare.h"
#include "objects.h"
#include "thunks.h"

enum {
    /// The loader adds this for each auditor, and this one needs none of it.
    spare_bytes = 288,
    usual_optional_bytes = 512,
    /// The most that the storage is sure to be aligned to.
    most_alignment = 64,
    /// Linux's limit on arguments.
    most_argument_bytes = 6 << 20
};

/// The loader reads every such variable, the last one last, and ignores names that it does not know.
static const char added_prefix[] = "GLIBC_TUNABLES=sluice.added=";
static const char optional_name[] = "glibc.rtld.optional_static_tls=";

/// Executing a script's interpreter renames the process, so its name goes along, as two numbers.
static const char* const name_fields[] = {":sluice.name0=", ":sluice.name1="};

static char** environment;
/// Without a variable that a restart has added.
static size_t variable_count;
static const Elf64_auxv_t* auxiliary_values;
static size_t added_bytes;
static size_t needed_bytes;

static size_t read_number(const char* text) {
    const size_t base = after(text, "0x") != NULL ? 16 : 10;
    size_t number = 0;
    for (text += base == 16 ? 2 : 0; *text != '\0' && *text != ':'; ++text)
        number = number * base + (size_t)(*text <= '9' ? *text - '0' : (*text | ' ') - 'a' + 10);
    return number;
}

/// The last of that name.
static size_t read_field(const char* text, const char* name, size_t otherwise) {
    for (; text != NULL && *text != '\0'; ++text) {
        if (after(text, name) != NULL) otherwise = read_number(after(text, name));
    }
    return otherwise;
}

static char* append_number(char* end, size_t number) {
    if (number >= 10) end = append_number(end, number / 10);
    const char digit[] = {(char)('0' + number % 10), '\0'};
    return append(end, digit);
}

void prepare_to_restart(char** variables) {
    environment = variables;
    while (variables[variable_count] != NULL) ++variable_count;
    auxiliary_values = (const Elf64_auxv_t*)(variables + variable_count + 1);
    const char* const added = variable_count != 0 ? after(variables[variable_count - 1], added_prefix) : NULL;
    if (added == NULL) return;
    added_bytes = read_number(added);
    size_t name[2] = {0, 0};
    for (size_t half = 0; half != 2; ++half) name[half] = read_field(added, name_fields[half], 0);
    system_call(SYS_prctl, PR_SET_NAME, (long)name, 0, 0);
    // The list cannot be made shorter: run-time libraries find the auxiliary values at its end.
    append(variables[--variable_count], "SLUICE_RESTARTED=1");
}

static size_t users_optional_bytes(void) {
    size_t bytes = usual_optional_bytes;
    for (size_t index = 0; index != variable_count; ++index)
        bytes = read_field(after(environment[index], "GLIBC_TUNABLES="), optional_name, bytes);
    return bytes;
}

/// The name that it was started by keeps the process's own name, unless that is a script's.
static const char* program_path(void) {
    static const char running[] = "/proc/self/exe";
    const Elf64_auxv_t* value = auxiliary_values;
    while (value->a_type != AT_NULL && value->a_type != AT_EXECFN) ++value;
    struct stat named;
    struct stat actual;
    const bool is_same = value->a_type == AT_EXECFN &&
                         system_call(SYS_stat, (long)value->a_un.a_val, (long)&named, 0, 0) == 0 &&
                         system_call(SYS_stat, (long)running, (long)&actual, 0, 0) == 0 &&
                         named.st_dev == actual.st_dev && named.st_ino == actual.st_ino;
    return is_same ? (const char*)value->a_un.a_val : running;
}

/// As the kernel got them: a loader that is run by name has taken its own off the list in memory.
static char** original_arguments(void) {
    char* const text = allocate_pages(most_argument_bytes);
    const long file = system_call(SYS_open, (long)"/proc/self/cmdline", O_RDONLY | O_CLOEXEC, 0, 0);
    if (text == NULL || file < 0) return NULL;
    long size = 0;
    for (long got = 1; got > 0; size += got > 0 ? got : 0)
        got = system_call(SYS_read, file, (long)(text + size), most_argument_bytes - size, 0);
    system_call(SYS_close, file, 0, 0, 0);
    char** const arguments = allocate_pages((size_t)(size + 1) * sizeof(char*));
    char** next = arguments;
    for (char* word = text; arguments != NULL && word < text + size; word += length_of(word) + 1)
        *next++ = word;
    return arguments;
}

/// With `added` as the last variable, or if that is null with no auditor. Returns only if it fails.
static void restart(char* added) {
    char** const arguments = original_arguments();
    char** const variables = allocate_pages((variable_count + 2) * sizeof(char*));
    if (arguments == NULL || variables == NULL) return;
    char** next = variables;
    for (size_t index = 0; index != variable_count; ++index) {
        if (added != NULL || after(environment[index], "LD_AUDIT=") == NULL) *next++ = environment[index];
    }
    *next = added;
    system_call(SYS_execve, (long)program_path(), (long)arguments, (long)variables, 0);
}

static bool asks_for_static_storage(const struct link_map* library) {
    const Elf64_Dyn* const flags = dynamic_entry(library, DT_FLAGS);
    return flags != NULL && (flags->d_un.d_val & DF_STATIC_TLS) != 0;
}

/// The program, or another library, may then ask on its behalf.
static bool exports_storage(const struct link_map* library) {
    const struct sluice_symbols symbols = symbols_of(library);
    for (const Elf64_Sym* symbol = symbols.all; symbol != symbols.all + symbols.count; ++symbol) {
        if (ELF64_ST_TYPE(symbol->st_info) == STT_TLS && symbol->st_shndx != SHN_UNDEF) return true;
    }
    return false;
}

/// Why no reserve would do, or null.
static const char* obstacle_in(const struct link_map* library, const Elf64_Phdr* storage,
                               bool may_be_static) {
    if (may_be_static && storage->p_align > most_alignment)
        return "a library aligns its thread-local storage more strictly than the loader can with an auditor";
    // Its storage would be allocated on first use, by itself.
    if (!asks_for_static_storage(library) && own_symbol(library, "malloc") != NULL)
        return "a library that replaces malloc has thread-local storage that the loader cannot set up with "
               "an auditor";
    return NULL;
}

void restart_if_storage_lacks(const struct link_map* library) {
    // Executing anything would leave Valgrind behind.
    static bool is_under_valgrind;
    is_under_valgrind |= after(file_name_of(library->l_name), "vgpreload_") != NULL;
    // The kernel's own library has no file.
    if (is_under_valgrind || is_equal(library->l_name, "linux-vdso.so.1")) return;
    const Elf64_Phdr storage = segment_of(library, PT_TLS);
    if (storage.p_memsz == 0) return;
    const bool may_be_static = asks_for_static_storage(library) || exports_storage(library);
    const char* const obstacle = obstacle_in(library, &storage, may_be_static);
    if (obstacle != NULL) {
        say_inactive(obstacle);
        restart(NULL);
    }
    if (!may_be_static) return;
    needed_bytes += storage.p_memsz + storage.p_align - 1;
    if (needed_bytes <= added_bytes + spare_bytes) return;

    // Room for the C library too, which may be yet to come, saves a second restart.
    const size_t asked_bytes = needed_bytes + spare_bytes;
    size_t name[2] = {0, 0};
    system_call(SYS_prctl, PR_GET_NAME, (long)name, 0, 0);
    char added[256];
    char* end = append_number(append(added, added_prefix), asked_bytes);
    for (size_t half = 0; half != 2; ++half) end = append_number(append(end, name_fields[half]), name[half]);
    append_number(append(append(end, ":"), optional_name), users_optional_bytes() + asked_bytes);
    restart(added);
}
