// Gives a context its worker, at no cost that the program can see.
#pragma once

#include "streams.hpp"

namespace sluice::shim {

/// Says so now if a setting would keep the shim from ever queueing there.
void report_obstacles(const Gpu& gpu);
/// For calls that would have been queued, with the context current. Enough of them start the worker in the
/// background.
void ask_for_worker(const std::shared_ptr<Gpu>& gpu, std::uint32_t calls);
/// While one lives, no worker is started.
class NoStarts {
public:
    NoStarts();
    NoStarts(const NoStarts&) = delete;
    NoStarts& operator=(const NoStarts&) = delete;
    ~NoStarts();
};

/// On return, no thread is queueing in the context.
void stop_using_worker(const NoStarts& barred, Gpu& gpu);

bool is_primary(const Gpu& gpu);
/// Whether the current context's program has asked for waits that leave the processor to others.
bool spares_processor();

}  // namespace sluice::shim
