#include "invocation.hpp"

#include <algorithm>
#include <chrono>
#include <cstdint>
#include <cstring>
#include <span>
#include <thread>
#include <utility>

namespace sluice::host {
namespace {

thread_local const native::Launch* running = nullptr;

// Thrown through a kernel, to abandon its launch.
struct Fault {
    bool is_assertion = false;
};

[[noreturn]] void abandon_launch() { throw Fault{}; }
[[noreturn]] void fail_assertion() { throw Fault{.is_assertion = true}; }

// Long enough that a spinning kernel takes about a hundredth of a core. Windows rounds down to milliseconds.
void nap_in_kernel() {
#ifdef _WIN32
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
#else
    std::this_thread::sleep_for(std::chrono::microseconds(500));
#endif
}

std::uint64_t kernel_clock_ns() {
    const std::chrono::nanoseconds now = std::chrono::steady_clock::now().time_since_epoch();
    return static_cast<std::uint64_t>(now.count());
}

bool within(dim3 extent, const std::array<int, 3>& limit) {
    const auto fits = [](unsigned value, int most) { return value > 0 && std::cmp_less_equal(value, most); };
    return fits(extent.x, limit[0]) && fits(extent.y, limit[1]) && fits(extent.z, limit[2]);
}

void require_valid_cluster(const Function& function, dim3 grid, const Cluster& asked) {
    constexpr Cluster none{};
    const Cluster& cluster = asked == none ? function.required_cluster : asked;
    if (cluster == none) return;
    const auto divides = [](unsigned part, unsigned whole) {
        return part > 0 && part <= limits::cluster_blocks && whole % part == 0;
    };
    require((function.required_cluster == none || cluster == function.required_cluster) &&
                divides(cluster[0], grid.x) && divides(cluster[1], grid.y) && divides(cluster[2], grid.z) &&
                cluster[0] * cluster[1] * cluster[2] <= limits::cluster_blocks,
            CUDA_ERROR_INVALID_CLUSTER_SIZE);
}

std::span<const std::byte> buffer_in(void** extra) {
    const void* buffer = nullptr;
    const std::size_t* size = nullptr;
    for (; extra[0] != CU_LAUNCH_PARAM_END; extra += 2) {
        require(extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER || extra[0] == CU_LAUNCH_PARAM_BUFFER_SIZE);
        if (extra[0] == CU_LAUNCH_PARAM_BUFFER_POINTER)
            buffer = extra[1];
        else
            size = static_cast<const std::size_t*>(extra[1]);
    }
    if (!buffer) return {};
    return {static_cast<const std::byte*>(buffer), required(size)};
}

std::vector<std::byte> pack(const native::Kernel& kernel, void** values, void** extra) {
    const std::span parameters(kernel.parameters, kernel.parameter_count);
    const std::size_t size = parameters.empty() ? 0 : parameters.back().offset + parameters.back().size;
    require(size <= limits::argument_bytes && (values == nullptr || extra == nullptr));
    if (extra) {
        const auto buffer = buffer_in(extra);
        require(buffer.size() >= size);
        require(buffer.size() == size, CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES);
        return {buffer.begin(), buffer.end()};
    }
    std::vector<std::byte> packed(size);
    for (std::size_t i = 0; i != parameters.size(); ++i) {
        require(values != nullptr && values[i] != nullptr);
        std::memcpy(&packed[parameters[i].offset], values[i], parameters[i].size);
    }
    return packed;
}

}  // namespace

int Function::resident_blocks(int threads, std::size_t shared_bytes) const {
    if (threads > limits::block_threads || std::cmp_greater(shared_bytes, dynamic_shared_limit)) return 0;
    const int warps = (threads + limits::warp_threads - 1) / limits::warp_threads;
    const int shared = static_cast<int>(shared_bytes) + limits::reserved_shared_bytes;
    return std::min({limits::multiprocessor_blocks,
                     limits::multiprocessor_threads / limits::warp_threads / warps,
                     limits::multiprocessor_shared_bytes / shared});
}

CUfunction function_of(const void* handle) {
    const auto kernel = std::dynamic_pointer_cast<LibraryKernel>(lookup_resource(handle));
    return kernel ? kernel->function : static_cast<CUfunction>(const_cast<void*>(handle));
}

Invocation::Invocation(const Context& context, const CUDA_KERNEL_NODE_PARAMS& request,
                       const Grouping& grouping)
    : function_(request.func ? function_of(request.func) : function_of(request.kern)),
      context_(&context),
      grid_(request.gridDimX, request.gridDimY, request.gridDimZ),
      block_(request.blockDimX, request.blockDimY, request.blockDimZ) {
    const auto function = find_in<Function>(context, function_);
    require(within(grid_, limits::grid) && within(block_, limits::block));
    const auto threads = static_cast<int>(block_.x * block_.y * block_.z);
    require(threads <= limits::block_threads);
    require(std::cmp_less_equal(request.sharedMemBytes, function->dynamic_shared_limit));
    require_valid_cluster(*function, grid_, grouping.cluster);
    if (grouping.cooperative) {
        const int most = function->resident_blocks(threads, request.sharedMemBytes) * limits::multiprocessors;
        require(std::cmp_less_equal(std::uint64_t{grid_.x} * grid_.y * grid_.z, most),
                CUDA_ERROR_COOPERATIVE_LAUNCH_TOO_LARGE);
    }
    kernel_ = &function->kernel;
    arguments_ = pack(*kernel_, request.kernelParams, request.extra);
}

void Invocation::require_runnable_in(const Context& context) const {
    require(context_ == &context && is_live(function_), CUDA_ERROR_INVALID_HANDLE);
}

bool Invocation::run() const {
    const bool fills =
        1.0 * grid_.x * grid_.y * grid_.z * block_.x * block_.y * block_.z >= limits::threads_of_full_device;
    while (context_->is_full || (fills && context_->is_full.exchange(true))) nap_in_kernel();
    native::Launch launch{.grid = grid_,
                          .block = block_,
                          .context_lost = &context_->faulted,
                          .fault = abandon_launch,
                          .fail_assertion = fail_assertion,
                          .nap = nap_in_kernel,
                          .clock_ns = kernel_clock_ns};
    running = &launch;
    bool finished = !context_->faulted;
    try {
        if (finished) kernel_->run(launch, arguments_.data());
    } catch (const Fault& fault) {
        if (fault.is_assertion && !context_->faulted) context_->has_failed_assertion = true;
        finished = false;
    }
    running = nullptr;
    if (fills) context_->is_full = false;
    return finished;
}

const native::Launch* current_launch() { return running; }

}  // namespace sluice::host
