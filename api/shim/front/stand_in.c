// The front for a process that has no auditor: a library with the driver's soname and names, which is
// preloaded or linked. On its first call it loads the driver and covers it, for those that open it by another
// name.
#include <dlfcn.h>
#include <linux/limits.h>
#include <string.h>
#include <sys/mman.h>

#include "objects.h"
#include "search.h"
#include "thunks.h"

/// How Sluice tells this library from the real driver.
__attribute__((visibility("default"))) const int sluice_stand_in = 1;

static const char* const names[] = {
#define SLUICE_EXPORT(name) #name,
#include "exports.inc"
#undef SLUICE_EXPORT
};

static struct link_map* _Atomic driver;

static struct link_map* own_library(void) {
    Dl_info unused;
    void* library = NULL;
    dladdr1(&front, &unused, &library, RTLD_DL_LINKMAP);
    return library;
}

struct sluice_search {
    bool (*matches)(const struct link_map* library);
    struct link_map* found;
};

/// The list of libraries is locked for as long as this runs.
static int search_libraries(struct dl_phdr_info* unused, size_t size, void* given) {
    (void)unused, (void)size;
    struct sluice_search* const search = given;
    search->found = _r_debug.r_map;
    while (search->found != NULL && !search->matches(search->found)) search->found = search->found->l_next;
    return 1;
}

static struct link_map* find_library(bool (*matches)(const struct link_map* library)) {
    struct sluice_search search = {matches, NULL};
    dl_iterate_phdr(search_libraries, &search);
    return search.found;
}

static bool is_other_driver(const struct link_map* library) {
    return library != driver && is_named_as_driver(library) && !is_stand_in(library);
}

static bool links_the_driver(const struct link_map* library) {
    const char* const strings = dynamic_table(library, DT_STRTAB);
    for (const Elf64_Dyn* entry = library->l_ld; entry != NULL && entry->d_tag != DT_NULL; ++entry) {
        if (entry->d_tag == DT_NEEDED && is_driver_name(strings + entry->d_un.d_val)) return true;
    }
    return false;
}

/// The loader has made part of a relocated library read-only.
static const char* cover_relocated(void) {
    enum { page_bytes = 4096 };
    const Elf64_Phdr locked = segment_of(driver, PT_GNU_RELRO);
    const Elf64_Addr start = (driver->l_addr + locked.p_vaddr) / page_bytes * page_bytes;
    const Elf64_Addr end = (driver->l_addr + locked.p_vaddr + locked.p_memsz) / page_bytes * page_bytes;
    if (mprotect((void*)start, end - start, PROT_READ | PROT_WRITE) != 0)
        return "the driver's memory is sealed";
    const char* const obstacle = cover(driver);
    mprotect((void*)start, end - start, PROT_READ);
    return obstacle;
}

static void use_driver(struct link_map* library) {
    front.count = sizeof names / sizeof *names;
    for (size_t index = 0; index != front.count; ++index)
        thunk_functions[index] =
            (struct sluice_export){names[index], library ? dlsym(library, names[index]) : NULL};
    front.driver = library != NULL ? library->l_name : NULL;
    driver = library;
}

/// Returns why there is none that can be covered, or null.
static const char* load_driver(const char* chosen) {
    const struct link_map* const earlier = find_library(is_other_driver);
    if (earlier != NULL) {
        use_driver(dlopen(earlier->l_name, RTLD_LAZY | RTLD_NOLOAD));
        return "the real driver was loaded first; start the program with sluice run";
    }
    struct link_map* library = chosen != NULL ? dlopen(chosen, RTLD_NOW | RTLD_LOCAL) : NULL;
    // NOLINTNEXTLINE(concurrency-mt-unsafe): glibc keeps this message per thread.
    if (chosen != NULL && library == NULL) return dlerror();
    if (library == NULL || is_stand_in(library)) {
        struct link_map* const asker = find_library(links_the_driver);
        library = open_nvidia_driver(asker != NULL ? asker : _r_debug.r_map);
    }
    use_driver(library);
    return library != NULL ? NULL : "NVIDIA's libcuda.so.1 was not found";
}

static const char* open_driver(const char* chosen) {
    const char* const obstacle = load_driver(chosen);
    return obstacle != NULL ? obstacle : cover_relocated();
}

static bool has_rival(void) { return find_library(is_other_driver) != NULL; }

struct sluice_front front = {
    .thunks = sluice_thunks, .functions = thunk_functions, .open = open_driver, .has_rival = has_rival};

static void* sluice_library(void) {
    char folder[PATH_MAX];
    return dlinfo(own_library(), RTLD_DI_ORIGIN, folder) == 0 ? load_sluice(dlmopen, dlsym, folder) : NULL;
}

sluice_dispatch_type attach(void) {
    // An auditor that has covered the driver is the process's front.
    const struct link_map* const earlier = find_library(is_other_driver);
    void* const library = earlier != NULL && is_covered(earlier) ? NULL : sluice_library();
    if (library == NULL) {
        if (driver == NULL) load_driver(NULL);
        return NULL;
    }
    sluice_dispatch_type (*const introduce)(struct sluice_front*) =
        __extension__ dlsym(library, "sluice_private_shim_v2");
    return introduce(&front);
}

/// A driver that came first gets the calls, so there may be no first call at which to say so.
__attribute__((constructor)) static void check_arrival(void) {
    if (find_library(is_other_driver) != NULL) attach();
}
