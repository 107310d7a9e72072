// What the shim makes in a context as that begins, since pinning and loading kernels can wait for the GPU.
#pragma once

#include <array>
#include <mutex>

#include "workers/device/worker.hpp"

namespace sluice::shim {

struct Gpu;
struct Stream;

/// The driver's resources end with the context. Only a process's one context gets any.
struct CopyResources {
    static constexpr std::size_t piece_bytes = std::size_t{2} << 20U;
    static constexpr std::size_t pieces = 4;
    static constexpr std::size_t upload_bytes = std::size_t{1} << 20U;

    /// Whoever holds it has the rest. A call that cannot have it goes direct.
    std::mutex mutex;
    std::byte* staging = nullptr;
    /// For queued uploads, which take it in turn until the context is idle.
    std::byte* uploads = nullptr;
    std::size_t uploaded = 0;
    /// Held, inside the other, while a kernel stands for a read. Any thread may wait for it.
    std::mutex reading;
    /// Set before each blocking upload is queued. Any thread may use it.
    std::atomic<bool> has_uploaded = false;
    /// Whether the host may touch managed memory without a real wait.
    bool may_poll = false;
    std::array<CUevent, pieces> events{};
};

/// Set once other contexts, processes or devices may reach the program's memory.
inline std::atomic<bool> shares_memory = false;

/// Before any work has been submitted to the context, which must be current.
void make_copy_resources(Gpu& gpu, Worker& worker);

/// Null if it has none, or none may be used now.
CopyResources* copy_resources_of(const Gpu& gpu);

/// Whether the context's memory is reached only through its own streams.
bool is_private(const Gpu& gpu);

/// Whether no other stream's kernel can run beside this stream's work. A kernel of Sluice's can then stand
/// for a copy, since it is sure of room on the GPU, and nothing can see that a blocking copy has not been
/// made yet.
bool runs_alone(const Stream& stream);
/// After a change to that: hands over whatever was queued by a thread that had not seen the change.
void end_solitude();

}  // namespace sluice::shim
