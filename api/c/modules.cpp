// Modules and kernels.
#include "guard.hpp"
#include "runtime/objects/module.hpp"

using namespace sluice;
using namespace sluice::api;

using Made = Expected<runtime::Handle>;

sluice_status sluice_module_load(sluice_client client, int32_t device, const void* image, uint64_t size,
                                 sluice_module* module, sluice_error* error) {
    return guard_handle(module, error, [&]() -> Made {
        if (size > 0) SLUICE_TRY(require(image, "image"));
        return runtime::load_module(client, device, {static_cast<const std::byte*>(image), size});
    });
}

sluice_status sluice_module_load_file(sluice_client client, int32_t device, const char* path,
                                      sluice_module* module, sluice_error* error) {
    return guard_handle(module, error, [&]() -> Made {
        SLUICE_TRY(require(path, "path"));
        return runtime::load_module_file(client, device, path);
    });
}

sluice_status sluice_module_unload(sluice_module module, sluice_error* error) {
    return guard(error, [&] { return runtime::unload_module(module); });
}

sluice_status sluice_module_kernel(sluice_module module, const char* name, sluice_kernel* kernel,
                                   sluice_error* error) {
    return guard_handle(kernel, error, [&]() -> Made {
        SLUICE_TRY(require(name, "name"));
        return runtime::module_kernel(module, name);
    });
}

sluice_status sluice_parameter_describe(sluice_kernel kernel, uint32_t index, sluice_parameter_info* info,
                                        sluice_error* error) {
    return guard_info(info, error, [&](sluice_parameter_info& filled) {
        SLUICE_LET(held, runtime::hold<runtime::Kernel>(kernel));
        const std::size_t count = held->layout.parameters.size();
        if (index >= count)
            return failure(Code::out_of_bounds, "there is no parameter ", index, ": the kernel takes ",
                           count);
        filled.size = held->layout.parameters[index].size;
        filled.is_integer = held->kinds[index] == runtime::NumberKind::integer ? 1 : 0;
        filled.is_real = held->kinds[index] == runtime::NumberKind::real ? 1 : 0;
        const std::vector<std::string> types = runtime::types_by_name(held->layout.name);
        if (types.size() == count) copy_text(filled.type, types[index]);
        return Status{};
    });
}

sluice_status sluice_module_variable(sluice_module module, const char* name, sluice_buffer* buffer,
                                     sluice_error* error) {
    return guard_handle(buffer, error, [&]() -> Made {
        SLUICE_TRY(require(name, "name"));
        return runtime::module_variable(module, name);
    });
}

sluice_status sluice_kernel_resolve(sluice_stream stream, const void* function, sluice_resolver resolve,
                                    sluice_kernel* kernel, sluice_error* error) {
    return guard_handle(kernel, error, [&]() -> Made {
        SLUICE_TRY(require(function, "function"));
        SLUICE_TRY(require(reinterpret_cast<const void*>(resolve), "resolve"));
        return runtime::resolve_kernel(stream, function, resolve);
    });
}
