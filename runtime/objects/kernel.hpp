#pragma once

#include <map>

#include "ir/kernel.hpp"
#include "runtime/images/symbols.hpp"
#include "runtime/objects/published.hpp"
#include "runtime/objects/read_map.hpp"
#include "workers/device/worker.hpp"

namespace sluice::runtime {

struct Device;
struct Stream;

/// A loaded function, with the limits that its launches are checked against. Constant once entered, except
/// for what its first launches of a kind find out.
struct Kernel : Object {
    static constexpr Kind kind = Kind::kernel;
    using Object::Object;

    ir::Kernel layout;
    /// One for each parameter.
    std::vector<NumberKind> kinds;
    int device = 0;
    std::uint32_t stack_bytes = 0;
    std::uint32_t most_threads = 0;
    /// What a launch may have now, and what that can be raised to.
    mutable std::atomic<std::uint32_t> most_shared_bytes = 0;
    std::uint32_t most_shared_bytes_on_request = 0;
    std::array<std::uint32_t, 3> most_grid{};
    std::array<std::uint32_t, 3> most_block{};
    /// Zeros if the kernel fixes none.
    std::array<std::uint32_t, 3> fixed_cluster{};
    bool allows_clusters = false;
    bool allows_cooperation = false;
    /// Whether its code can hold a wait for the kernel before it. Code for an older GPU has none, even on a
    /// new one.
    bool can_await = false;
    /// How many blocks the device holds at once, by their threads and shared bytes.
    mutable Published<std::map<std::pair<std::uint32_t, std::uint32_t>, std::uint64_t>> resident_blocks;

    /// Held around driver calls on the function, outside a section.
    std::mutex unloading;
    bool is_unloaded = false;

    /// Set for one that is in the table: a function's address, and the client's Device or the shim's context.
    ReadMap<Kernel>::Key key{};
    std::atomic<Handle> handle = 0;
};

/// The kernels that callers name by a function's address, whether through the interface or the shim.
struct KernelTable : ReadMap<Kernel> {
    static KernelTable& instance() {
        static auto* const table = new KernelTable;
        return *table;
    }
    /// Held while it is changed.
    std::mutex mutex;
};

/// Loads the function and reads its layout and limits. Needs the context current.
Status describe_kernel(Kernel& kernel, const Context& context, CUfunction function);
/// The same, and does now all that would make the function's first launch wait for the GPU. Needs the context
/// current.
Expected<std::shared_ptr<Kernel>> load_kernel(const std::shared_ptr<Client>& client, const Device& device,
                                              CUfunction function);

using Resolver = std::int32_t (*)(void** kernel, const void* function);

Expected<Handle> resolve_kernel(Handle stream, const void* function, Resolver resolve);
Expected<Handle> resolve_kernel(Stream& stream, const void* function, Resolver resolve);
/// A flag that is set when the function is forgotten, after which its resolver must not be called.
std::shared_ptr<const std::atomic<bool>> watch_function(const void* function);

/// For functions whose library is about to be unloaded. Launches get until the deadline to be issued. A
/// timeout means that a worker may still be using a function.
Status forget_kernels(std::span<const void* const> functions, Time deadline);

/// Destroys a kernel that no command names any more, once no graph that is being built does either.
void retire_kernel(const std::shared_ptr<Kernel>& kernel, Worker& worker);

}  // namespace sluice::runtime
