#pragma once

#include <memory>
#include <vector>

#include "cuda_api.hpp"

namespace sluice::host {

struct Context;

// Anything that a handle names.
struct Resource {
    explicit Resource(Context* owner) : context(owner) {}
    virtual ~Resource() = default;
    Resource(const Resource&) = delete;
    Resource& operator=(const Resource&) = delete;

    Context* const context;  // null for graphs and their nodes, which outlive a reset
};

// Handles are serial numbers that are never reused, so a stale one is always caught.
void* add_resource(std::shared_ptr<Resource> resource);
std::shared_ptr<Resource> lookup_resource(const void* handle);
bool is_live(const void* handle);
void remove_resource(const void* handle);
std::vector<std::shared_ptr<Resource>> take_resources_of(const Context& context);

template <class Kind>
typename Kind::Handle add(std::shared_ptr<Kind> resource) {
    return static_cast<typename Kind::Handle>(add_resource(std::move(resource)));
}

template <class Kind>
std::shared_ptr<Kind> find(typename Kind::Handle handle, CUresult otherwise = CUDA_ERROR_INVALID_HANDLE) {
    auto resource = std::dynamic_pointer_cast<Kind>(lookup_resource(handle));
    require(resource != nullptr, otherwise);
    return resource;
}

template <class Kind>
std::shared_ptr<Kind> find_in(const Context& context, typename Kind::Handle handle) {
    auto resource = find<Kind>(handle);
    require(resource->context == &context, CUDA_ERROR_INVALID_HANDLE);
    return resource;
}

}  // namespace sluice::host
