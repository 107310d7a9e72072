// For platforms that have no shim.
#include <sluice/sluice.h>

#include "shim_hooks.hpp"

sluice::Status sluice::shim::without_workers(const std::function<Status()>& release) { return release(); }

int32_t sluice_shim_is_active() { return 0; }

void sluice::shim::catch_up() {}

void sluice::shim::await_reads() {}
