// Where the thunks lead. Nothing of Sluice is loaded before the first call, so a process that makes none pays
// for none of it.
#include "thunks.h"

#include <cuda.h>
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/limits.h>
#include <stdatomic.h>

#include "bare.h"

_Static_assert(offsetof(struct sluice_frame, result) == 48 &&
                   offsetof(struct sluice_frame, return_address) == 200,
               "thunks.S lays the frame out");

struct sluice_export thunk_functions[SLUICE_THUNK_COUNT];
size_t first_served_thunk;

static void* pass_on(uint32_t thunk, struct sluice_frame* frame) {
    void* const address = thunk_functions[thunk].address;
    if (address == NULL)
        frame->result = front.driver != NULL ? CUDA_ERROR_NOT_SUPPORTED : CUDA_ERROR_NO_DEVICE;
    return address;
}

__attribute__((used)) void* sluice_dispatch(uint32_t thunk, struct sluice_frame* frame) {
    static _Atomic(sluice_dispatch_type) attached;
    if (thunk < first_served_thunk) return pass_on(thunk, frame);
    sluice_dispatch_type dispatch = attached;
    if (dispatch == NULL) {
        dispatch = attach();
        attached = dispatch = dispatch != NULL ? dispatch : pass_on;
    }
    return dispatch(thunk, frame);
}

void* load_sluice(void* (*open)(Lmid_t, const char*, int), void* (*find)(void*, const char*),
                  const char* folder) {
    // A program that has brought its own copy shares that copy's workers.
    void* library = open(LM_ID_BASE, SLUICE_SONAME, RTLD_NOW | RTLD_NOLOAD);
    if (library != NULL && find(library, "sluice_private_shim_v2") != NULL) return library;
    char path[PATH_MAX + sizeof "/../" SLUICE_SONAME];
    append(append(path, folder), "/../" SLUICE_SONAME);
    // All its names begin with sluice_, and a program can then look for sluice_shim_is_active.
    library = open(LM_ID_BASE, path, RTLD_NOW | RTLD_GLOBAL);
    if (library != NULL && find(library, "sluice_private_shim_v2") != NULL) return library;
    say_inactive(SLUICE_SONAME " is missing from the folder above the shim's, or is of another version");
    return NULL;
}

__attribute__((constructor(101))) static void look_for_standard_error(void) {
    front.had_standard_error = system_call(SYS_fcntl, 2, F_GETFD, 0, 0) >= 0;
}

void say_inactive(const char* reason) {
    if (!front.had_standard_error) return;
    const char* const parts[] = {"sluice: the shim is not active: ", reason, "\n"};
    for (size_t index = 0; index != sizeof parts / sizeof *parts; ++index)
        system_call(SYS_write, 2, (long)parts[index], (long)length_of(parts[index]), 0);
}
