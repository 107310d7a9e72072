#include "search.h"

#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "objects.h"

static const char driver_name[] = "libcuda.so.1";

static struct link_map* try_path(const char* path) {
    struct link_map* const library = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    if (library == NULL || !is_stand_in(library)) return library;
    dlclose(library);
    return NULL;
}

static struct link_map* try_folders(const Dl_serpath* folder, const Dl_serpath* end) {
    struct link_map* found = NULL;
    for (char* path = NULL; found == NULL && folder != end; ++folder) {
        if (asprintf(&path, "%s/%s", folder->dls_name, driver_name) < 0) break;
        found = try_path(path);
        free(path);
    }
    return found;
}

/// Its entries are in the order of priority, which is how a container's compatibility library comes first.
static struct link_map* try_cache(void) {
    static const char magic[] = "glibc-ld.so.cache1.1";
    struct {
        uint32_t flags, name, path, unused[3];
    } entry;
    enum { count_at = 20, entries_at = 48, x86_64_flags = 0x303 };
    char* cache = NULL;
    size_t size = 0;
    FILE* const file = fopen("/etc/ld.so.cache", "rbe");
    if (file == NULL) return NULL;
    const long end = fseek(file, 0, SEEK_END) == 0 ? ftell(file) : 0;
    if (end > 0 && fseek(file, 0, SEEK_SET) == 0 && (cache = calloc((size_t)end + 1, 1)) != NULL)
        size = fread(cache, 1, (size_t)end, file);
    fclose(file);

    // A table in an older format may come before it.
    const char* const table = size != 0 ? memmem(cache, size, magic, sizeof magic - 1) : NULL;
    size = table != NULL ? size - (size_t)(table - cache) : 0;
    uint32_t count = 0;
    if (size >= entries_at) memcpy(&count, table + count_at, sizeof count);
    struct link_map* found = NULL;
    for (size_t at = entries_at; found == NULL && count-- != 0 && at + sizeof entry <= size;
         at += sizeof entry) {
        memcpy(&entry, table + at, sizeof entry);
        if (entry.flags == x86_64_flags && entry.name < size && entry.path < size &&
            strcmp(table + entry.name, driver_name) == 0) {
            found = try_path(table + entry.path);
        }
    }
    free(cache);
    return found;
}

/// The list ends with the system's folders, which come after the cache. They are in pairs, as /lib and
/// /usr/lib.
static const Dl_serpath* first_system_folder(const Dl_serpath* first, const Dl_serpath* end) {
    while (end - first >= 2 && strncmp(end[-1].dls_name, "/usr", 4) == 0 &&
           strcmp(end[-1].dls_name + 4, end[-2].dls_name) == 0) {
        end -= 2;
    }
    return end;
}

struct link_map* open_nvidia_driver(struct link_map* asker) {
    // Its rpath, LD_LIBRARY_PATH, its runpath and the system's folders.
    Dl_serinfo sizes;
    Dl_serinfo* const list = dlinfo(asker, RTLD_DI_SERINFOSIZE, &sizes) == 0 ? malloc(sizes.dls_size) : NULL;
    if (list == NULL) return NULL;
    *list = sizes;
    const Dl_serpath* const first = list->dls_serpath;
    const Dl_serpath* const end = first + (dlinfo(asker, RTLD_DI_SERINFO, list) == 0 ? list->dls_cnt : 0);
    const Dl_serpath* const system = first_system_folder(first, end);
    struct link_map* found = try_folders(first, system);
    if (found == NULL) found = try_cache();
    if (found == NULL) found = try_folders(system, end);
    free(list);
    return found;
}
