// Gives a context its worker when it is first used. Beside making the context, that costs nothing visible.
#pragma once

#include "streams.hpp"

namespace sluice::shim {

/// With the context current. It tries once, and says so if a setting keeps the shim from acting.
void start_worker(Gpu& gpu);
/// Has an exit hand over what is queued. Call it as late as can be, so that it precedes cudart's handlers.
void flush_at_exit();

/// While one lives, no worker is started.
class NoStarts {
public:
    NoStarts();
    NoStarts(const NoStarts&) = delete;
    NoStarts& operator=(const NoStarts&) = delete;
    ~NoStarts();
};

bool is_primary(const Gpu& gpu);
/// Whether the current context's program has asked for waits that leave the processor to others.
bool spares_processor();

}  // namespace sluice::shim
