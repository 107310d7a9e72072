// With an auditor, the loader sizes static thread-local storage before it has seen the program's libraries,
// and refuses to start if they need more: jemalloc, tcmalloc and ThreadSanitizer do. The auditor then
// executes the program again with that much reserved. None of the program's code has run by then.
#pragma once

#include <link.h>

/// Also hides from the program, and from its children, what an earlier restart added to its environment.
void prepare_to_restart(char** variables);

/// For each library that is loaded with the program.
void restart_if_storage_lacks(const struct link_map* library);
