#pragma once

#include <array>
#include <cstddef>
#include <vector>

#include "context.hpp"
#include "include/sluice/kernel/sluice_native_module.h"
#include "resources.hpp"

namespace sluice::host {

// In blocks. All zero for none.
using Cluster = std::array<unsigned, 3>;

// Its handle is removed before its module is unloaded.
struct Function : Resource {
    using Handle = CUfunction;

    Function(Context& owner, const native::Kernel& listed) : Resource(&owner), kernel(listed) {}

    // How many such blocks fit on a multiprocessor at once. Zero if none could be launched.
    [[nodiscard]] int resident_blocks(int threads, std::size_t shared_bytes) const;

    const native::Kernel& kernel;
    int dynamic_shared_limit = limits::shared_bytes;
    Cluster required_cluster{};
};

// A library's kernel. Here a library belongs to the context that loaded it, so there is one function.
struct LibraryKernel : Resource {
    using Handle = CUkernel;

    LibraryKernel(Context& owner, CUfunction loaded) : Resource(&owner), function(loaded) {}

    CUfunction function;
};

// Where CUDA takes a CUfunction, it often takes a CUkernel too.
CUfunction function_of(const void* handle);

// Which blocks a launch wants to run together. It is checked, but they still run one after another.
struct Grouping {
    bool cooperative = false;
    Cluster cluster{};
};

// A checked launch with its own copy of the arguments. It never changes.
class Invocation {
public:
    Invocation(const Context& context, const CUDA_KERNEL_NODE_PARAMS& request, const Grouping& grouping = {});

    // Throws unless its function is still loaded, and in this context.
    void require_runnable_in(const Context& context) const;

    [[nodiscard]] std::size_t argument_bytes() const { return arguments_.size(); }

    // Runs without the lock. Returns false for a fault.
    [[nodiscard]] bool run() const;

private:
    CUfunction function_;
    const native::Kernel* kernel_;
    const Context* context_;
    dim3 grid_;
    dim3 block_;
    std::vector<std::byte> arguments_;
};

// Where a module's kernels find threadIdx and its kin. Needs no lock.
const native::Launch* current_launch();

}  // namespace sluice::host
