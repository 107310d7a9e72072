#include "allocations.hpp"

#include <map>

namespace sluice::host {
namespace {

using Allocations = std::map<CUdeviceptr, SharedAllocation>;

}  // namespace

void add_allocation(Allocation allocation) {
    auto shared = std::make_shared<const Allocation>(std::move(allocation));
    immortal<Allocations>()[shared->begin] = shared;
}

SharedAllocation overlapping_allocation(CUdeviceptr begin, std::size_t size) {
    require(begin + size > begin);
    const auto& allocations = immortal<Allocations>();
    const auto beyond = allocations.lower_bound(begin + size);
    if (beyond == allocations.begin()) return nullptr;
    const SharedAllocation& last = std::prev(beyond)->second;
    return last->begin + last->size > begin ? last : nullptr;
}

SharedAllocation enclosing_allocation(CUdeviceptr begin, std::size_t size) {
    SharedAllocation allocation = overlapping_allocation(begin, 1);
    require(allocation != nullptr && size <= allocation->size - (begin - allocation->begin));
    return allocation;
}

SharedAllocation take_allocation(CUdeviceptr begin, Allocation::Kind kind, CUresult otherwise) {
    auto& allocations = immortal<Allocations>();
    const auto found = allocations.find(begin);
    require(found != allocations.end() && found->second->kind == kind, otherwise);
    return std::move(allocations.extract(found).mapped());
}

std::vector<SharedAllocation> take_allocations_of(const Context& context) {
    std::vector<SharedAllocation> taken;
    auto& allocations = immortal<Allocations>();
    for (const auto& [begin, allocation] : allocations)
        if (allocation->context == &context) taken.push_back(allocation);
    for (const SharedAllocation& allocation : taken) allocations.erase(allocation->begin);
    return taken;
}

}  // namespace sluice::host
