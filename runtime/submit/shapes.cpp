#include "runtime/submit/shapes.hpp"

namespace sluice::runtime {
namespace {

/// CUDA's portable limit.
constexpr std::uint32_t most_cluster_blocks = 8;
constexpr std::size_t most_remembered_occupancies = 256;

using Sizes = std::array<std::uint32_t, 3>;

std::string describe(const Sizes& sizes) { return text("(", sizes[0], ",", sizes[1], ",", sizes[2], ")"); }

CUfunction function_of(const Kernel& kernel) { return static_cast<CUfunction>(kernel.layout.function); }

/// Has the driver calls made before the next attempt. If the module has been unloaded meanwhile, that
/// attempt says so.
template <class Calls>
Status prepare_kernel(Attempt& attempt, const Kernel& kernel, Calls calls) {
    return attempt.prepare(
        [held = share(const_cast<Kernel&>(kernel)), &worker = *attempt.stream.device.worker, calls] {
            const std::lock_guard loaded(held->unloading);
            if (held->is_unloaded) return Status{};
            return worker.with_context(
                [&](const Driver& driver) { return calls(driver, *held, worker.context()); });
        });
}

Status check_shared_bytes(Attempt& attempt, const Kernel& kernel, std::uint32_t bytes) {
    if (bytes <= kernel.most_shared_bytes) return {};
    if (bytes > kernel.most_shared_bytes_on_request) {
        return failure(Code::invalid_shape, bytes, " bytes of dynamic shared memory exceed the limit of ",
                       kernel.most_shared_bytes_on_request);
    }
    return prepare_kernel(
        attempt, kernel, [](const Driver& driver, const Kernel& raised, const Context& /*context*/) {
            const std::uint32_t most = raised.most_shared_bytes_on_request;
            SLUICE_TRY(driver.check(driver.function_set_attribute(
                                        function_of(raised), CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        static_cast<int>(most)),
                                    text("allowing ", raised.layout.name, " more shared memory")));
            raised.most_shared_bytes = most;
            return Status{};
        });
}

Status check_cluster(const Kernel& kernel, const Extents& extents) {
    const bool is_given = extents.cluster != Sizes{};
    const bool is_fixed = kernel.fixed_cluster[0] != 0;
    if (!is_given && !is_fixed) return {};
    const Sizes& cluster = is_given ? extents.cluster : kernel.fixed_cluster;
    if (!kernel.allows_clusters) return failure(Code::invalid_shape, "this device has no clusters");
    if (is_fixed && cluster != kernel.fixed_cluster) {
        return failure(Code::invalid_shape, "a cluster of ", describe(cluster),
                       " was given, but the kernel fixes ", describe(kernel.fixed_cluster));
    }
    std::uint64_t blocks = 1;
    for (const std::uint32_t size : cluster) blocks *= std::min(size, most_cluster_blocks + 1);
    if (is_given && (blocks == 0 || blocks > most_cluster_blocks)) {
        return failure(Code::invalid_shape, "a cluster of ", describe(cluster),
                       " does not have between 1 and ", most_cluster_blocks, " blocks");
    }
    for (std::size_t axis = 0; axis < cluster.size(); ++axis) {
        if (extents.grid[axis] % std::max(cluster[axis], 1U) == 0) continue;
        return failure(Code::invalid_shape, "the grid of ", describe(extents.grid),
                       " is no multiple of the cluster of ", describe(cluster));
    }
    return {};
}

Status check_cooperation(Attempt& attempt, const Kernel& kernel, const Extents& extents,
                         std::uint32_t threads) {
    if (!kernel.allows_cooperation)
        return failure(Code::invalid_shape, "this device has no cooperative launches");
    const std::pair key(threads, extents.shared_bytes);
    const auto& known = kernel.resident_blocks.read(attempt.section);
    if (const auto found = known.find(key); found != known.end()) {
        const std::uint64_t blocks = std::uint64_t{extents.grid[0]} * extents.grid[1] * extents.grid[2];
        if (blocks <= found->second) return {};
        return failure(Code::invalid_shape, "a cooperative grid of ", blocks, " blocks exceeds the ",
                       found->second, " that the device holds at once");
    }
    return prepare_kernel(
        attempt, kernel, [key](const Driver& driver, const Kernel& asked, const Context& context) {
            int each = 0;
            SLUICE_TRY(driver.check(driver.blocks_per_multiprocessor(&each, function_of(asked),
                                                                     static_cast<int>(key.first), key.second),
                                    text("finding the occupancy of ", asked.layout.name)));
            const int multiprocessors =
                driver.attribute(context.ordinal, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
            if (multiprocessors == 0)
                return failure(Code::driver_error, "the driver does not give the device's size");
            const int blocks = each * multiprocessors;
            asked.resident_blocks.change([&](auto& occupancies) {
                if (occupancies.size() >= most_remembered_occupancies) occupancies.clear();
                occupancies[key] = static_cast<std::uint64_t>(blocks);
            });
            return Status{};
        });
}

}  // namespace

Status check_options(Attempt& attempt, const Kernel& kernel, const Extents& extents, std::uint32_t threads) {
    if ((extents.flags & ~(Extents::cooperative | Extents::awaits_previous)) != 0)
        return failure(Code::invalid_shape, "the flags ", Hex{extents.flags},
                       " are unknown, or newer than this library");
    SLUICE_TRY(check_cluster(kernel, extents));
    SLUICE_TRY(check_shared_bytes(attempt, kernel, extents.shared_bytes));
    return (extents.flags & Extents::cooperative) != 0 ? check_cooperation(attempt, kernel, extents, threads)
                                                       : Status{};
}

}  // namespace sluice::runtime
