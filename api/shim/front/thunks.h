// What the auditor and the stand-in share.
#pragma once

#include <link.h>

#include "protocol.h"

/// Each front defines it.
extern struct sluice_front front;

extern const char sluice_thunks[];
extern struct sluice_export thunk_functions[SLUICE_THUNK_COUNT];
/// Thunks before this one belong to a library that turned out to be a wrapper, and pass calls straight on.
extern size_t first_served_thunk;

/// Each front defines it: loads libsluice, if it should and can, and introduces the front.
sluice_dispatch_type attach(void);

/// Loads libsluice by the given calls of the program's own C library. `folder` is the front's.
void* load_sluice(void* (*open)(Lmid_t, const char*, int), void* (*find)(void*, const char*),
                  const char* folder);

/// Makes every later lookup of the driver's functions find thunks instead, by whatever handle or relocation.
/// Its dynamic section must be writable. Returns why that cannot be done, or null.
const char* cover(const struct link_map* driver);
bool is_covered(const struct link_map* driver);

void say_inactive(const char* reason);
