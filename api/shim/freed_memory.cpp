// Makes kept blocks look freed, and notices when memory is shared, after which none is kept.
#include "allocations.hpp"
#include "routing.hpp"
#include "treatments.hpp"

namespace sluice::shim {
namespace {

/// No allocation is here, so the driver answers for it as for a freed one.
constexpr CUdeviceptr nowhere = 4096;

/// To a copy, freed pinned memory may still be the host's.
template <bool HidesPinned, std::size_t... Arguments>
Answer hide(Call& call) {
    for (const std::size_t index : {Arguments...}) {
        const std::optional<Block> block = find_kept_block(call.leading_argument(index));
        if (block && (HidesPinned || !block->order.is_pinned)) call.leading_argument(index) = nowhere;
    }
    return std::nullopt;
}

template <class Request>
Answer refuse_box(Call& /*call*/, const Request* request) {
    const auto is_freed = [](CUmemorytype type, CUdeviceptr address) {
        return (type == CU_MEMORYTYPE_DEVICE || type == CU_MEMORYTYPE_UNIFIED) && find_kept_block(address);
    };
    if (request != nullptr && request->WidthInBytes > 0 && request->Height > 0 &&
        (is_freed(request->srcMemoryType, request->srcDevice) ||
         is_freed(request->dstMemoryType, request->dstDevice)))
        return CUDA_ERROR_INVALID_VALUE;
    return std::nullopt;
}

constexpr Row guard_table[] = {
    {"cuMemcpy2D*", typed<refuse_box<CUDA_MEMCPY2D>>},
    {"cuMemcpy3D", typed<refuse_box<CUDA_MEMCPY3D>>},
    {"cuMemcpy3DAsync", typed<refuse_box<CUDA_MEMCPY3D>>},
    {"cuMemcpyPeer*", hide<false, 0, 2>},
    {"cuMemcpy*", hide<false, 0, 1>},
    {"cuMemset*", hide<true, 0>},
    {"cuMemFree*", hide<true, 0>},
    {"cuMemGetAddressRange", hide<true, 2>},
    {"cuMemHostGet*", hide<true, 1>},
    {"cuIpcGetMemHandle", hide<true, 1>},
    {"cuPointerGetAttribute", hide<true, 2>},
    {"cuPointerSetAttribute", hide<true, 2>},
};

void note_sharing() {
    if (!shares_memory.exchange(true)) end_solitude();
}

/// MPI and RDMA cache registrations by these.
void note_question(CUpointer_attribute attribute) {
    if (attribute == CU_POINTER_ATTRIBUTE_BUFFER_ID || attribute == CU_POINTER_ATTRIBUTE_P2P_TOKENS)
        note_sharing();
}

Answer ask_attribute(Call& /*call*/, void* /*value*/, CUpointer_attribute attribute) {
    note_question(attribute);
    return std::nullopt;
}

Answer ask_attributes(Call& call, unsigned count, const CUpointer_attribute* attributes, void** values,
                      CUdeviceptr address) {
    if (attributes == nullptr) return std::nullopt;
    std::for_each_n(attributes, count, note_question);
    if (!has_kept_blocks || !find_kept_block(address)) return std::nullopt;
    call.leading_argument(3) = nowhere;
    const CUresult result = call.forward();
    for (unsigned index = 0; index < count && result == CUDA_SUCCESS; ++index) {
        const bool echoes = attributes[index] == CU_POINTER_ATTRIBUTE_HOST_POINTER ||
                            attributes[index] == CU_POINTER_ATTRIBUTE_DEVICE_POINTER;
        auto* const value = static_cast<CUdeviceptr*>(values[index]);
        if (echoes && value != nullptr && *value == nowhere) *value = address;
    }
    return result;
}

Answer ask_free_memory(Call& call, std::size_t* available) {
    go_direct(call);
    const CUresult result = Run::own().note_result(call.forward());
    const std::shared_ptr<Gpu> gpu = has_kept_blocks ? find_gpu(real_driver().current()) : nullptr;
    if (result == CUDA_SUCCESS && available != nullptr && gpu && gpu->copy_resources != nullptr)
        *available += kept_device_bytes();
    return result;
}

Answer share(Call& call) {
    note_sharing();
    return go_direct(call);
}

constexpr Row sharing_table[] = {
    {"cuPointerGetAttribute", typed<ask_attribute>},
    {"cuPointerGetAttributes", typed<ask_attributes>},
    {"cuMemGetInfo", typed<ask_free_memory>, {3020, "cuMemGetInfo_v2"}},
    {"cuIpc*", share},
    {"cuPointerSetAttribute", share},
    {"cuMemGetHandleForAddressRange", share},
    {"cuCtxEnablePeerAccess", share},
};

}  // namespace

constinit const std::span<const Row> sharing_rows = sharing_table;

Hook guard_for(std::string_view name) {
    const auto* const row =
        std::ranges::find_if(guard_table, [&](const Row& each) { return each.matches(name); });
    return row != std::end(guard_table) ? row->hook : nullptr;
}

bool may_allocate(std::string_view name) {
    return std::ranges::any_of(std::array{"Alloc", "Create", "Load", "Instantiate", "Register", "Retain"},
                               [&](const char* word) { return name.find(word) != std::string_view::npos; });
}

bool is_hopeless(Call& call) {
    constexpr std::array sized{"cuMemAlloc", "cuMemAllocAsync", "cuMemAllocFromPoolAsync", "cuMemCreate"};
    std::size_t available = 0;
    std::size_t total = 0;
    return std::ranges::count(sized, call.site.name) > 0 &&
           real_driver().free_memory(&available, &total) == CUDA_SUCCESS &&
           call.leading_argument(1) > available + kept_device_bytes();
}

}  // namespace sluice::shim
