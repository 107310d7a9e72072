// Between libsluice and a front: the auditor or the stand-in, which put thunks before the driver's functions.
// It is private, and any change needs a new version.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "thunk_layout.h"

#ifdef __cplusplus
extern "C" {
#endif

/// A call in progress on x86-64, as a thunk has saved it. The caller's stack arguments follow it.
struct sluice_frame {
    uint64_t registers[6];
    /// What the caller gets, if the call is not passed on.
    uint64_t result;
    uint64_t vector_registers_and_padding[18];
    uint64_t return_address;
};

struct sluice_export {
    const char* name;
    /// The driver's own code. Null if it has none of that name.
    void* address;
};

struct sluice_front {
    const char* thunks;
    /// What the first `count` thunks stand for. The rest are spare, for cuGetProcAddress to hand out.
    struct sluice_export* functions;
    size_t count;
    /// The path that the driver was loaded by.
    const char* driver;
    /// Fills in the above, for the library of that name or, with null, for NVIDIA's. Returns why the shim is
    /// not in front of it, or null. It is called once, while no other thread can use the loader.
    const char* (*open)(const char* library);
    /// Whether the process has another driver, which may lie behind this one and be reached past it.
    bool (*has_rival)(void);
    /// When the front was loaded. If not, that number may be one of the program's files by now.
    bool had_standard_error;
};

/// Returns the function that the thunk is to jump to with the caller's arguments, or null to return at once.
typedef void* (*sluice_dispatch_type)(uint32_t thunk, struct sluice_frame* frame);

/// Null if the front is to pass calls straight on. Any thread may call it, and more than once.
__attribute__((visibility("default"))) sluice_dispatch_type sluice_private_shim_v2(
    struct sluice_front* front);

/// Whoever asked for the shim has been loaded. Says so if that is too late.
__attribute__((visibility("default"))) void sluice_private_shim_arrive_v1(void);

#ifdef __cplusplus
}
#endif
