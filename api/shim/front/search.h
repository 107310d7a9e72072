// The stand-in has taken the driver's name, so the loader will not search for it. This repeats its search.
#pragma once

#include <link.h>

/// Opens the first libcuda.so.1 that is no stand-in, of those that the loader would have tried for `asker`.
/// Null if there is none.
struct link_map* open_nvidia_driver(struct link_map* asker);
