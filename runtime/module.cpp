#include "runtime/module.hpp"

#include "runtime/buffer.hpp"
#include "runtime/image.hpp"

namespace sluice::runtime {
namespace {

/// How many kernels an error message lists.
constexpr std::size_t most_names_listed = 12;

/// Destroy it only once no submitted work uses it; it is then unloaded at the device's next idle moment.
struct Module : Object {
    static constexpr Kind kind = Kind::module;

    explicit Module(const ClientDevice& owner) : Object(owner.client), device(*owner.device) {}
    ~Module() override {
        if (loaded == nullptr) return;
        const platform::WaitForMemory patient;
        device.worker->releaser().add([module = loaded, held = std::move(kernels)](const Driver& driver) {
            for (const auto& [name, kernel] : held) {
                const std::lock_guard lock(kernel->unloading);
                kernel->is_unloaded = true;
            }
            driver.module_unload(module);
        });
    }

    /// The handle of a kernel or variable, which `make` is asked for only once.
    template <class Make>
    Expected<Handle> part(Kind part_kind, const std::string& name, Make make) {
        const std::lock_guard lock(mutex);
        if (is_unloaded) return failure(Code::invalid_handle, "the module has been unloaded");
        Handle& handle = parts[{part_kind, name}];
        if (handle != 0) return handle;
        auto object = make();
        auto entered = object.ok() ? enter_handle(*object) : object.status();
        if (entered.ok()) return handle = *entered;
        parts.erase({part_kind, name});
        return entered;
    }

    Device& device;
    CUmodule loaded = nullptr;
    std::map<std::string, std::shared_ptr<Kernel>> kernels;

    std::mutex mutex;
    std::map<std::pair<Kind, std::string>, Handle> parts;
    bool is_unloaded = false;
};

Status load_image(const Driver& driver, const std::vector<std::byte>& image, Module& module) {
    std::array<char, 768> log{};
    std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
    CUmodule loaded = nullptr;
    Status status =
        driver.check(driver.module_load(&loaded, image.data(), options.size(), options.data(), values.data()),
                     "the driver cannot load the module image");
    if (status.ok()) module.loaded = loaded;
    if (status.code() != Code::driver_error) return status;
    return failure(Code::invalid_module, status.message(), log.front() != '\0' ? ": " : "", log.data());
}

/// All of them now, because loading one later, on the worker, could wait for the GPU.
Status load_kernels(const Context& context, Module& module) {
    const Driver& driver = *context.driver;
    unsigned count = 0;
    SLUICE_TRY(
        driver.check(driver.module_function_count(&count, module.loaded), "counting the module's kernels"));
    if (count == 0) return {};
    std::vector<CUfunction> functions(count);
    SLUICE_TRY(driver.check(driver.module_functions(functions.data(), count, module.loaded),
                            "listing the module's kernels"));
    for (CUfunction function : functions) {
        SLUICE_LET(kernel, load_kernel(module.client, module.device, function));
        module.kernels[kernel->layout.name] = kernel;
    }
    return {};
}

Status no_such_kernel(const Module& module, const std::string& name) {
    std::string names;
    std::size_t listed = 0;
    for (const auto& [known, kernel] : module.kernels) {
        names += names.empty() ? "" : ", ";
        names += ++listed <= most_names_listed ? known : "...";
        if (listed > most_names_listed) break;
    }
    return failure(Code::not_found, "the module has no kernel \"", name,
                   "\" (without extern \"C\", names are mangled); it has ", names.empty() ? "none" : names);
}

}  // namespace

Expected<Handle> load_module(Handle client, int device, std::span<const std::byte> image) {
    SLUICE_LET(owner, hold_device(client, device));
    SLUICE_LET(checked, checked_image(image));
    const Context& context = owner.device->worker->context();
    owner.device->limit_leftovers();
    const auto module = std::make_shared<Module>(owner);
    const trace::Span span("load a module");
    const ContextScope scope(context);
    SLUICE_TRY(scope.status());
    SLUICE_TRY(load_image(*context.driver, checked, *module));
    SLUICE_TRY(load_kernels(context, *module));
    return enter_handle(module);
}

Expected<Handle> load_module_file(Handle client, int device, const std::string& path) {
    SLUICE_TRY(hold_device(client, device).status());
    SLUICE_LET(image, read_file(path));
    auto handle = load_module(client, device, image);
    if (handle.ok()) return handle;
    return prefixed(handle.status(), path, ": ");
}

Status unload_module(Handle handle) {
    SLUICE_LET(module, hold<Module>(handle));
    std::vector<Handle> handles{handle};
    {
        const std::lock_guard lock(module->mutex);
        if (std::exchange(module->is_unloaded, true)) return Section::explain(handle, Kind::module);
        for (const auto& [key, part] : module->parts) handles.push_back(part);
    }
    withdraw_handles(handles);
    const std::shared_ptr<Client> client = module->client;
    client->after_submitted_work(ir::Free::What::module, [held = std::move(module)] {});
    return {};
}

Expected<Handle> module_kernel(Handle handle, const std::string& name) {
    SLUICE_LET(module, hold<Module>(handle));
    return module->part(Kind::kernel, name, [&]() -> Expected<std::shared_ptr<Kernel>> {
        const auto found = module->kernels.find(name);
        if (found == module->kernels.end()) return no_such_kernel(*module, name);
        return found->second;
    });
}

Expected<Handle> module_variable(Handle handle, const std::string& name) {
    SLUICE_LET(module, hold<Module>(handle));
    return module->part(Kind::buffer, name, [&]() -> Expected<std::shared_ptr<Buffer>> {
        const Context& context = module->device.worker->context();
        const ContextScope scope(context);
        SLUICE_TRY(scope.status());
        CUdeviceptr address = 0;
        std::size_t size = 0;
        const CUresult result = context.driver->module_global(&address, &size, module->loaded, name.c_str());
        if (result == CUDA_ERROR_NOT_FOUND)
            return failure(Code::not_found, "the module has no variable \"", name, "\"");
        SLUICE_TRY(context.driver->check(result, text("finding the variable \"", name, "\"")));
        auto buffer = std::make_shared<Buffer>(module->client);
        buffer->device = module->device.index;
        buffer->address = address;
        buffer->size = size;
        return buffer;
    });
}

}  // namespace sluice::runtime
