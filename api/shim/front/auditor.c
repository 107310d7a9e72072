// The front of `sluice run`. The loader shows an auditor (LD_AUDIT) each library before anything can use it.
// This one covers the driver that the loader has chosen, and takes over no name.
#include <linux/limits.h>

#include "bare.h"
#include "objects.h"
#include "restart.h"
#include "thunks.h"

#define SLUICE_FOR_THE_LOADER __attribute__((visibility("default")))

static char folder[PATH_MAX];
static char stand_in[PATH_MAX + sizeof "/libcuda.so.1"];
/// Whether SLUICE_DRIVER names a library, which only the stand-in can put in the place of NVIDIA's.
static bool is_driver_chosen;

// The loader's lock guards these, except for the atomic one.
static bool is_starting;
/// The program's library that has dlmopen: libc, or libdl before glibc 2.34.
static const struct link_map* loader_libraries[2];
static const struct link_map* asker;
static const struct link_map* driver;
static bool is_behind_a_wrapper;
static bool has_stood_down;
static bool is_attached;
static _Atomic bool has_met_a_rival;

static const char* open_driver(const char* library) {
    (void)library;
    is_attached = true;
    return NULL;
}

static bool has_rival(void) { return has_met_a_rival; }

struct sluice_front front = {
    .thunks = sluice_thunks, .functions = thunk_functions, .open = open_driver, .has_rival = has_rival};

sluice_dispatch_type attach(void) {
    for (size_t index = 0; index != 2; ++index) {
        if (loader_libraries[index] == NULL) continue;
        void* (*const open)(Lmid_t, const char*, int) =
            __extension__ own_symbol(loader_libraries[index], "dlmopen");
        void* (*const find)(void*, const char*) = __extension__ own_symbol(loader_libraries[index], "dlsym");
        if (open == NULL || find == NULL) continue;
        void* const library = load_sluice(open, find, folder);
        if (library == NULL) return NULL;
        sluice_dispatch_type (*const introduce)(struct sluice_front*) =
            __extension__ find(library, "sluice_private_shim_v2");
        return introduce(&front);
    }
    say_inactive("the program cannot load libraries");
    return NULL;
}

static void meet_driver(const struct link_map* library) {
    if (has_stood_down) return;
    if (is_stand_in(library) || is_covered(library)) {
        // Another front has it.
        has_stood_down = driver == NULL;
        return;
    }
    // A driver that loads another is a wrapper, as on WSL2, and every route ends at the one inside.
    if (driver != NULL && (asker != driver || is_attached)) {
        if (!is_behind_a_wrapper || asker == driver) has_met_a_rival = true;
        return;
    }
    is_behind_a_wrapper = driver != NULL;
    driver = library;
    front.driver = library->l_name;
    first_served_thunk = front.count;
    const char* const obstacle = cover(library);
    if (obstacle != NULL) say_inactive(obstacle);
}

/// As libsluice reads settings: in any letter case, and with spaces or quotes around.
static bool names_a_driver(const char* variable) {
    char plain[sizeof "sluice_driver=cuda" + 1];
    size_t length = 0;
    for (; *variable != '\0' && length != sizeof plain - 1; ++variable) {
        if ((unsigned char)*variable <= ' ' || *variable == '"' || *variable == '\'') continue;
        plain[length++] = (char)(*variable >= 'A' && *variable <= 'Z' ? *variable - 'A' + 'a' : *variable);
    }
    plain[length] = '\0';
    const char* const value = after(plain, "sluice_driver=");
    return value != NULL && *value != '\0' && !is_equal(value, "cuda");
}

/// Finds this library among those that LD_AUDIT lists.
static void find_folder(const char* list) {
    for (const char* start = list; *list != '\0' && folder[0] == '\0'; ++list) {
        if (*list == ':') start = list + 1;
        const char* const rest = after(list, "/" SLUICE_AUDITOR);
        if (rest == NULL || (*rest != ':' && *rest != '\0') || list - start >= PATH_MAX) continue;
        for (char* end = folder; start != list;) *end++ = *start++;
    }
}

__attribute__((constructor)) static void read_environment(int count, char** arguments, char** variables) {
    (void)count, (void)arguments;
    prepare_to_restart(variables);
    for (char** variable = variables; *variable != NULL; ++variable) {
        const char* const auditors = after(*variable, "LD_AUDIT=");
        if (auditors != NULL) find_folder(auditors);
        is_driver_chosen |= names_a_driver(*variable);
    }
    append(append(stand_in, folder), "/libcuda.so.1");
}

SLUICE_FOR_THE_LOADER unsigned la_version(unsigned version) {
    return version < LAV_CURRENT ? version : LAV_CURRENT;
}

// A cookie starts as the address of its library's link_map.
SLUICE_FOR_THE_LOADER char* la_objsearch(const char* name, uintptr_t* cookie, unsigned flag) {
    if (flag != LA_SER_ORIG) return (char*)name;
    asker = (const struct link_map*)*cookie;
    return is_driver_chosen && is_driver_name(name) ? stand_in : (char*)name;
}

SLUICE_FOR_THE_LOADER unsigned la_objopen(struct link_map* library, Lmid_t space, uintptr_t* cookie) {
    (void)cookie;
    if (space != LM_ID_BASE) return 0;
    if (library->l_prev == NULL) {
        is_starting = true;
        return 0;
    }
    if (is_starting) restart_if_storage_lacks(library);
    if (is_equal(soname_of(library), "libc.so.6")) loader_libraries[0] = library;
    if (is_equal(soname_of(library), "libdl.so.2")) loader_libraries[1] = library;
    if (is_named_as_driver(library)) meet_driver(library);
    return 0;
}

SLUICE_FOR_THE_LOADER void la_activity(uintptr_t* cookie, unsigned flag) {
    (void)cookie;
    if (flag == LA_ACT_CONSISTENT) is_starting = false;
}

// Once attached, libsluice keeps the driver loaded. Until then a program may probe for it, and unload it.
SLUICE_FOR_THE_LOADER unsigned la_objclose(uintptr_t* cookie) {
    const struct link_map* const library = (const struct link_map*)*cookie;
    if (library == loader_libraries[1]) loader_libraries[1] = NULL;
    if (library != driver || is_attached) return 0;
    driver = NULL;
    front.count = first_served_thunk;
    return 0;
}
