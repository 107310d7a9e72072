#include <algorithm>
#include <cstdio>
#include <cstring>

#include "allocations.hpp"
#include "invocation.hpp"
#include "native_library.hpp"

using namespace sluice::host;

namespace {

struct Module : Resource {
    using Handle = CUmodule;
    using Resource::Resource;

    std::unique_ptr<NativeLibrary> library;
    std::vector<CUfunction> functions;
    std::vector<CUkernel> kernels;
};

// The error log among a load's options. Its size is both given and returned in place of a pointer.
class ErrorLog {
public:
    ErrorLog(unsigned count, const CUjit_option* options, void** values) {
        require(count == 0 || (options != nullptr && values != nullptr));
        for (unsigned i = 0; i != count; ++i) {
            if (options[i] == CU_JIT_ERROR_LOG_BUFFER) buffer_ = static_cast<char*>(values[i]);
            if (options[i] == CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES) size_ = &values[i];
        }
    }

    void write(const char* line) const {
        if (!buffer_ || !size_ || !*size_) return;
        std::snprintf(buffer_, static_cast<unsigned>(address_of(*size_)), "%s", line);
        *size_ = pointer_to(std::strlen(buffer_));
    }

private:
    char* buffer_ = nullptr;
    void** size_ = nullptr;
};

CUmodule publish(Context& context, std::unique_ptr<NativeLibrary> library) {
    auto module = std::make_shared<Module>(&context);
    sluice::native::Module& listing = library->listing();
    module->library = std::move(library);
    listing.current_launch = current_launch;
    for (const auto* kernel = listing.kernels; kernel; kernel = kernel->next)
        module->functions.push_back(add(std::make_shared<Function>(context, *kernel)));
    for (const auto* variable = listing.variables; variable; variable = variable->next)
        add_allocation({&context, Allocation::Kind::variable, address_of(variable->address), variable->size});
    return add(std::move(module));
}

std::shared_ptr<Module> current_module(CUmodule handle) { return find_in<Module>(current_context(), handle); }

}  // namespace

CUresult cuModuleLoadDataEx(CUmodule* handle, const void* image, unsigned count, CUjit_option* options,
                            void** values) {
    return entry([&](Lock& lock) {
        current_context();
        require(handle != nullptr && image != nullptr);
        const ErrorLog log(count, options, values);
        try {
            auto library = lock.outside([&] { return std::make_unique<NativeLibrary>(image); });
            *handle = publish(current_context(), std::move(library));
            log.write("");
            return CUDA_SUCCESS;
        } catch (const LoadError& error) {
            log.write(error.reason.c_str());
            return error.result;
        }
    });
}

CUresult cuModuleLoadData(CUmodule* handle, const void* image) {
    return cuModuleLoadDataEx(handle, image, 0, nullptr, nullptr);
}

CUresult cuModuleUnload(CUmodule handle) {
    return entry([&](Lock& lock) {
        const auto module = current_module(handle);
        remove_resource(handle);
        for (CUfunction function : module->functions) remove_resource(function);
        for (CUkernel kernel : module->kernels) remove_resource(kernel);
        for (const auto* variable = module->library->listing().variables; variable; variable = variable->next)
            take_allocation(address_of(variable->address), Allocation::Kind::variable);
        module->context->quiesce(lock);
        lock.outside([&] { module->library.reset(); });
    });
}

CUresult cuModuleGetFunctionCount(unsigned* count, CUmodule handle) {
    return entry(
        [&](Lock&) { required(count) = static_cast<unsigned>(current_module(handle)->functions.size()); });
}

CUresult cuModuleEnumerateFunctions(CUfunction* functions, unsigned capacity, CUmodule handle) {
    return entry([&](Lock&) {
        const auto module = current_module(handle);
        require(functions != nullptr || capacity == 0);
        std::copy_n(module->functions.begin(), std::min<std::size_t>(capacity, module->functions.size()),
                    functions);
    });
}

CUresult cuModuleGetFunction(CUfunction* function, CUmodule handle, const char* name) {
    return entry([&](Lock&) {
        const auto module = current_module(handle);
        require(function != nullptr && name != nullptr);
        for (CUfunction candidate : module->functions) {
            if (std::strcmp(find<Function>(candidate)->kernel.name, name) != 0) continue;
            *function = candidate;
            return CUDA_SUCCESS;
        }
        return CUDA_ERROR_NOT_FOUND;
    });
}

CUresult cuModuleGetGlobal(CUdeviceptr* address, std::size_t* size, CUmodule handle, const char* name) {
    return entry([&](Lock&) {
        const auto module = current_module(handle);
        require(name != nullptr && (address != nullptr || size != nullptr));
        for (const auto* variable = module->library->listing().variables; variable;
             variable = variable->next) {
            if (std::strcmp(variable->name, name) != 0) continue;
            if (address) *address = address_of(variable->address);
            if (size) *size = variable->size;
            return CUDA_SUCCESS;
        }
        return CUDA_ERROR_NOT_FOUND;
    });
}

// A variable stands in for a texture reference, which nothing here can be bound to.
CUresult cuModuleGetTexRef(CUtexref* reference, CUmodule handle, const char* name) {
    return cuModuleGetGlobal(reinterpret_cast<CUdeviceptr*>(reference), nullptr, handle, name);
}

// A library is a module of the current context.
CUresult cuLibraryLoadData(CUlibrary* library, const void* image, CUjit_option* options, void** values,
                           unsigned count, CUlibraryOption* /*options*/, void** /*values*/,
                           unsigned /*count*/) {
    return cuModuleLoadDataEx(reinterpret_cast<CUmodule*>(library), image, count, options, values);
}

CUresult cuLibraryUnload(CUlibrary library) { return cuModuleUnload(reinterpret_cast<CUmodule>(library)); }

CUresult cuLibraryGetKernel(CUkernel* kernel, CUlibrary library, const char* name) {
    auto* const handle = reinterpret_cast<CUmodule>(library);
    CUfunction function = nullptr;
    if (const CUresult result = cuModuleGetFunction(&function, handle, name); result != CUDA_SUCCESS)
        return result;
    return entry([&](Lock&) {
        required(kernel) = add(std::make_shared<LibraryKernel>(current_context(), function));
        current_module(handle)->kernels.push_back(*kernel);
    });
}
