// Ranges for NVIDIA's profilers, in a domain named Sluice. Any thread may call these.
#pragma once

#include <cstdint>
#include <string_view>

namespace sluice::trace::nvtx {

/// The first range would load the profiler's library, which must not happen inside a submit.
void prepare();

/// Ranges of the calling thread, which nest. `names` is an event's text.
void push(std::string_view names) noexcept;
void pop() noexcept;

/// Ranges of a stream, which may overlap.
std::uint64_t start(std::uint64_t stream, std::string_view state, std::string_view names) noexcept;
void end(std::uint64_t range) noexcept;

}  // namespace sluice::trace::nvtx
