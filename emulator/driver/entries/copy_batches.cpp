#include "entries/copy_batches.hpp"

#include <cstdint>
#include <span>
#include <vector>

#include "transfer.hpp"

#if CUDA_VERSION >= 12080

using namespace sluice::host;

namespace {

// The order in which each of `count` copies may read its source.
std::vector<CUmemcpySrcAccessOrder> access_orders(std::span<const CUmemcpyAttributes> attributes,
                                                  const std::size_t* starts, std::size_t count) {
    require(!attributes.empty() && starts[0] == 0);
    std::vector<CUmemcpySrcAccessOrder> orders;
    for (std::size_t i = 0; i != attributes.size(); ++i) {
        const std::size_t end = i + 1 == attributes.size() ? count : starts[i + 1];
        const CUmemcpySrcAccessOrder order = attributes[i].srcAccessOrder;
        require(starts[i] < end && end <= count);
        require(order >= CU_MEMCPY_SRC_ACCESS_ORDER_STREAM && order <= CU_MEMCPY_SRC_ACCESS_ORDER_ANY);
        orders.resize(end, order);
    }
    return orders;
}

}  // namespace

CUresult sluice::host::copy_batch(CUdeviceptr* destinations, CUdeviceptr* sources, std::size_t* sizes,
                                  std::size_t count, CUmemcpyAttributes* attributes, std::size_t* starts,
                                  std::size_t attribute_count, std::size_t* failed, CUstream handle) {
    std::size_t culprit = SIZE_MAX;
    const CUresult result = entry([&](Lock& lock) {
        Context& context = current_context_for_work(lock);
        require(handle != nullptr && handle != CU_STREAM_LEGACY);
        const auto stream = stream_in(context, handle);
        // CUDA cannot capture a batch, and leaves the capture valid.
        require(stream->capture == nullptr, CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
        require(destinations && sources && sizes && attributes && starts);
        const auto orders = access_orders({attributes, attribute_count}, starts, count);

        std::vector<Transfer> transfers;
        bool waits = false;
        for (culprit = 0; culprit != count; ++culprit) {
            require(sizes[culprit] > 0);
            transfers.push_back(
                {{destinations[culprit], Side::either}, {sources[culprit], Side::either}, {sizes[culprit]}});
            waits |= transfers.back().holds_caller() ||
                     orders[culprit] == CU_MEMCPY_SRC_ACCESS_ORDER_DURING_API_CALL;
        }
        culprit = SIZE_MAX;

        // Last first, so that a copy which depends on another of its batch gives a wrong result.
        // Sixteen uploads share an entry of the hardware queue.
        for (; !transfers.empty(); transfers.pop_back()) {
            const bool shares = transfers.back().is_upload() && (count - transfers.size()) % 16 != 0;
            const std::size_t cost = shares ? 0 : limits::entry_cost;
            submit(lock, stream, {.action = std::move(transfers.back()), .cost = cost});
        }
        if (waits) synchronize(lock, context, {{stream, stream->submitted}});
    });
    if (failed) *failed = culprit;
    return result;
}

#if CUDA_VERSION >= 13000
CUresult cuMemcpyBatchAsync(CUdeviceptr* destinations, CUdeviceptr* sources, std::size_t* sizes,
                            std::size_t count, CUmemcpyAttributes* attributes, std::size_t* starts,
                            std::size_t attribute_count, CUstream stream) {
    return copy_batch(destinations, sources, sizes, count, attributes, starts, attribute_count, nullptr,
                      stream);
}
#else
CUresult cuMemcpyBatchAsync(CUdeviceptr* destinations, CUdeviceptr* sources, std::size_t* sizes,
                            std::size_t count, CUmemcpyAttributes* attributes, std::size_t* starts,
                            std::size_t attribute_count, std::size_t* failed, CUstream stream) {
    return copy_batch(destinations, sources, sizes, count, attributes, starts, attribute_count, failed,
                      stream);
}
#endif

#endif
