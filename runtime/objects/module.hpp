#pragma once

#include <functional>
#include <span>
#include <string>

#include "runtime/objects/handles.hpp"

namespace sluice::runtime {

/// A module's source, compiled again with one more instance of a template kernel.
struct Instance {
    std::string mangled_name;
    std::string image;
    /// One of the module's that the instance uses, and of which the new image has a copy of its own.
    std::string variable;
};

using Instantiator = std::function<Expected<Instance>(const std::string& name)>;

/// `ptx` is what the image was made from, if that is known.
Expected<Handle> load_module(Handle client, int device, std::span<const std::byte> image,
                             Instantiator instantiate = {}, std::string_view ptx = {});
Expected<Handle> load_module_file(Handle client, int device, const std::string& path);
Status unload_module(Handle handle);

Expected<Handle> module_kernel(Handle handle, const std::string& name);
Expected<Handle> module_variable(Handle handle, const std::string& name);

}  // namespace sluice::runtime
