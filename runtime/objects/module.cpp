#include "runtime/objects/module.hpp"

#include "runtime/images/graph_hazards.hpp"
#include "runtime/images/image.hpp"
#include "runtime/images/symbols.hpp"
#include "runtime/objects/buffer.hpp"
#include "workers/base/trace/trace.hpp"

namespace sluice::runtime {
namespace {

/// How many kernels an error message lists.
constexpr std::size_t most_names_listed = 12;

/// Destroy it only once no submitted work uses it; it is then unloaded at the device's next idle moment.
struct Module : Object {
    static constexpr Kind kind = Kind::module;

    explicit Module(const ClientDevice& owner) : Object(owner.client), device(*owner.device) {}
    ~Module() override {
        if (loaded.empty()) return;
        const platform::WaitForMemory patient;
        device.worker->releaser().add(
            [modules = std::move(loaded), held = std::move(kernels)](const Driver& driver) {
                for (const auto& [name, kernel] : held) {
                    const std::lock_guard lock(kernel->unloading);
                    kernel->is_unloaded = true;
                }
                for (CUmodule module : modules) driver.module_unload(module);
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
    Instantiator instantiate;

    std::mutex mutex;
    /// The module itself, and then one for each kernel that was instantiated later.
    std::vector<CUmodule> loaded;
    /// By their mangled names.
    std::map<std::string, std::shared_ptr<Kernel>> kernels;
    /// The mangled name for each other spelling that has been asked for.
    std::map<std::string, std::string> spellings;
    std::map<std::pair<Kind, std::string>, Handle> parts;
    bool is_unloaded = false;
};

/// Needs the context current.
Status load_image(const Context& context, Bytes given, Module& module) {
    const Driver& driver = *context.driver;
    SLUICE_LET(image, checked_image(given));
    module.loaded.reserve(module.loaded.size() + 1);
    std::array<char, 768> log{};
    std::array options{CU_JIT_ERROR_LOG_BUFFER, CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
    std::array<void*, 2> values{log.data(), reinterpret_cast<void*>(log.size() - 1)};
    CUmodule loaded = nullptr;
    Status status =
        driver.check(driver.module_load(&loaded, image.data(), options.size(), options.data(), values.data()),
                     "the driver cannot load the module image");
    if (status.ok()) {
        module.loaded.push_back(loaded);
        note_findings(examine_image(image, driver.architecture_of(context.ordinal)));
    }
    if (status.code() != Code::driver_error) return status;
    return failure(Code::invalid_module, status.message(), log.front() != '\0' ? ": " : "", log.data());
}

/// All of them now, because loading one later, on the worker, could wait for the GPU.
Status load_kernels(const Context& context, Module& module) {
    const Driver& driver = *context.driver;
    unsigned count = 0;
    SLUICE_TRY(driver.check(driver.module_function_count(&count, module.loaded.front()),
                            "counting the module's kernels"));
    if (count == 0) return {};
    std::vector<CUfunction> functions(count);
    SLUICE_TRY(driver.check(driver.module_functions(functions.data(), count, module.loaded.front()),
                            "listing the module's kernels"));
    for (CUfunction function : functions) {
        SLUICE_LET(kernel, load_kernel(module.client, module.device, function));
        module.kernels[kernel->layout.name] = kernel;
    }
    return {};
}

std::string listed(const std::vector<std::string>& mangled) {
    std::string names = mangled.empty() ? "none" : "";
    for (std::size_t index = 0; index != std::min(mangled.size(), most_names_listed + 1); ++index)
        names +=
            text(index == 0 ? "" : ", ", index < most_names_listed ? spelling_of(mangled[index]) : "...");
    return names;
}

/// Gives its mangled name.
Expected<std::string> add_instance(Module& module, const std::string& name) {
    auto instance = module.instantiate(name);
    if (!instance.ok())
        return failure(Code::not_found, "the kernel \"", name,
                       "\" cannot be made: ", instance.status().message());
    if (module.kernels.contains(instance->mangled_name)) return instance->mangled_name;
    if (!instance->variable.empty()) {
        return failure(Code::not_found, "the kernel \"", name, "\" uses the variable ",
                       spelling_of(instance->variable),
                       ", so the source must instantiate it: add template __global__ void ",
                       spelling_of(instance->mangled_name), ";");
    }
    const Context& context = module.device.worker->context();
    const ContextScope scope(context);
    SLUICE_TRY(scope.status());
    SLUICE_TRY(load_image(context, std::as_bytes(std::span(instance->image)), module));
    CUfunction function = nullptr;
    SLUICE_TRY(context.driver->check(
        context.driver->module_function(&function, module.loaded.back(), instance->mangled_name.c_str()),
        text("finding ", name)));
    SLUICE_LET(kernel, load_kernel(module.client, module.device, function));
    module.kernels[instance->mangled_name] = kernel;
    return instance->mangled_name;
}

Expected<std::string> find_by_spelling(Module& module, const std::string& name) {
    std::vector<std::string> all;
    std::vector<std::string> matches;
    for (const auto& [mangled, kernel] : module.kernels) {
        all.push_back(mangled);
        if (is_spelt(mangled, name)) matches.push_back(mangled);
    }
    if (matches.size() == 1) return matches.front();
    if (!matches.empty())
        return failure(Code::not_found, "several kernels are named \"", name, "\": ask for one of ",
                       listed(matches));
    if (module.instantiate && name.find('<') != std::string::npos) return add_instance(module, name);
    return failure(Code::not_found, "the module has no kernel \"", name, "\"; it has ", listed(all));
}

Expected<std::string> mangled_name_of(Module& module, const std::string& name) {
    const std::lock_guard lock(module.mutex);
    if (module.is_unloaded || module.kernels.contains(name)) return name;
    if (const auto found = module.spellings.find(name); found != module.spellings.end()) return found->second;
    SLUICE_LET(mangled, find_by_spelling(module, name));
    return module.spellings[name] = mangled;
}

}  // namespace

Expected<Handle> load_module(Handle client, int device, std::span<const std::byte> image,
                             Instantiator instantiate, std::string_view ptx) {
    SLUICE_LET(owner, hold_device(client, device));
    const Context& context = owner.device->worker->context();
    owner.device->limit_leftovers();
    const auto module = std::make_shared<Module>(owner);
    module->instantiate = std::move(instantiate);
    const trace::Span span("load a module");
    const ContextScope scope(context);
    SLUICE_TRY(scope.status());
    SLUICE_TRY(load_image(context, image, *module));
    SLUICE_TRY(load_kernels(context, *module));
    for (const auto& [name, kinds] : kinds_in_ptx(ptx.empty() && is_ptx(image) ? as_text(image) : ptx)) {
        const auto found = module->kernels.find(name);
        if (found != module->kernels.end() && !name.starts_with("_Z") &&
            found->second->kinds.size() == kinds.size())
            found->second->kinds = kinds;
    }
    return enter_handle(module);
}

Expected<Handle> load_module_file(Handle client, int device, const std::string& path) {
    SLUICE_TRY(hold_device(client, device).status());
    SLUICE_LET(image, read_image_file(path));
    auto handle = load_module(client, device, image);
    if (handle.ok()) return handle;
    return prefixed(handle.status(), path, ": ");
}

Status unload_module(Handle handle) {
    SLUICE_LET(module, hold<Module>(handle));
    std::vector<Handle> handles{handle};
    {
        const std::lock_guard lock(module->mutex);
        if (std::exchange(module->is_unloaded, true)) return ReadSection::explain(handle, Kind::module);
        for (const auto& [key, part] : module->parts) handles.push_back(part);
    }
    withdraw_handles(handles);
    const std::shared_ptr<Client> client = module->client;
    client->after_submitted_work(ir::Free::What::module, [held = std::move(module)] {});
    return {};
}

Expected<Handle> module_kernel(Handle handle, const std::string& name) {
    SLUICE_LET(module, hold<Module>(handle));
    SLUICE_LET(mangled, mangled_name_of(*module, name));
    return module->part(Kind::kernel, mangled,
                        [&]() -> Expected<std::shared_ptr<Kernel>> { return module->kernels.at(mangled); });
}

Expected<Handle> module_variable(Handle handle, const std::string& name) {
    SLUICE_LET(module, hold<Module>(handle));
    return module->part(Kind::buffer, name, [&]() -> Expected<std::shared_ptr<Buffer>> {
        const Context& context = module->device.worker->context();
        const ContextScope scope(context);
        SLUICE_TRY(scope.status());
        CUdeviceptr address = 0;
        std::size_t size = 0;
        const CUresult result =
            context.driver->module_global(&address, &size, module->loaded.front(), name.c_str());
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
