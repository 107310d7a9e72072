// For platforms that have no shim.
#include <sluice/sluice.h>

#include "shim_hooks.hpp"

void sluice::shim::forget_workers() {}

int32_t sluice_shim_is_active() { return 0; }
