#include "resources.hpp"

#include <cstddef>
#include <cstdint>
#include <unordered_map>

#include "monitor.hpp"

namespace sluice::host {
namespace {

struct Resources {
    std::unordered_map<const void*, std::shared_ptr<Resource>> by_handle;
    std::uintptr_t last = 0x5100'0000'0000;  // clear of CUDA's special handles, and of any small integer
};

}  // namespace

void* add_resource(std::shared_ptr<Resource> resource) {
    auto& resources = immortal<Resources>();
    resources.last += alignof(std::max_align_t);
    void* handle = reinterpret_cast<void*>(resources.last);
    resources.by_handle.emplace(handle, std::move(resource));
    return handle;
}

std::shared_ptr<Resource> lookup_resource(const void* handle) {
    const auto& by_handle = immortal<Resources>().by_handle;
    const auto found = by_handle.find(handle);
    return found == by_handle.end() ? nullptr : found->second;
}

bool is_live(const void* handle) { return immortal<Resources>().by_handle.contains(handle); }

void remove_resource(const void* handle) { immortal<Resources>().by_handle.erase(handle); }

std::vector<std::shared_ptr<Resource>> take_resources_of(const Context& context) {
    std::vector<std::shared_ptr<Resource>> taken;
    auto& by_handle = immortal<Resources>().by_handle;
    for (const auto& [handle, resource] : by_handle)
        if (resource->context == &context) taken.push_back(resource);
    std::erase_if(by_handle, [&](const auto& named) { return named.second->context == &context; });
    return taken;
}

}  // namespace sluice::host
