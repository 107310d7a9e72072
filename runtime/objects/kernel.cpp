#include "runtime/objects/kernel.hpp"

#include "runtime/images/graph_hazards.hpp"
#include "runtime/objects/stream.hpp"

namespace sluice::runtime {
namespace {

constexpr std::uint32_t first_architecture_that_awaits = 90;

Status read_parameters(const Driver& driver, CUfunction function, ir::Kernel& layout) {
    while (true) {
        std::size_t offset = 0;
        std::size_t size = 0;
        const CUresult result = driver.function_parameter(function, layout.parameters.size(), &offset, &size);
        if (result == CUDA_ERROR_INVALID_VALUE) return {};
        SLUICE_TRY(driver.check(result, text("reading the parameters of ", layout.name)));
        if (offset + size > ir::max_argument_bytes) {
            return failure(Code::invalid_module, layout.name, " takes more than ", ir::max_argument_bytes,
                           " bytes of arguments");
        }
        layout.parameters.push_back({static_cast<std::uint32_t>(offset), static_cast<std::uint32_t>(size)});
        layout.argument_bytes = std::max(layout.argument_bytes, static_cast<std::uint32_t>(offset + size));
    }
}

/// A launch would grow the stack just as far, but it would make the worker wait for the GPU.
Status grow_stack(const Driver& driver, std::size_t bytes, const std::string& name) {
    static std::mutex mutex;
    if (bytes == 0) return {};
    const std::lock_guard lock(mutex);
    const std::string what = text("reserving ", bytes, " bytes of stack for each thread of ", name);
    std::size_t limit = 0;
    SLUICE_TRY(driver.check(driver.context_get_limit(&limit, CU_LIMIT_STACK_SIZE), what));
    return bytes <= limit ? Status{}
                          : driver.check(driver.context_set_limit(CU_LIMIT_STACK_SIZE, bytes), what);
}

Expected<std::shared_ptr<Kernel>> import_kernel(const Stream& stream, const void* function,
                                                Resolver resolve) {
    const Context& context = stream.device.worker->context();
    const ContextScope scope(context);
    SLUICE_TRY(scope.status());
    void* found = nullptr;
    if (const std::int32_t error = resolve(&found, function); error != 0 || found == nullptr) {
        return failure(Code::not_found, "the function at ", Hex{reinterpret_cast<std::uintptr_t>(function)},
                       " is no __global__ function that the CUDA runtime knows (error ", error, ")");
    }
    CUfunction loaded = nullptr;
    SLUICE_TRY(context.driver->check(context.driver->kernel_function(&loaded, static_cast<CUkernel>(found)),
                                     "loading a __global__ function"));
    examine_library_of(function, context.driver->architecture_of(context.ordinal));
    return load_kernel(stream.client, stream.device, loaded);
}

}  // namespace

Status describe_kernel(Kernel& kernel, const Context& context, CUfunction function) {
    const Driver& driver = *context.driver;
    kernel.layout.function = function;
    const char* name = nullptr;
    SLUICE_TRY(driver.check(driver.function_name(&name, function), "reading a kernel's name"));
    kernel.layout.name = name;
    SLUICE_TRY(driver.check(driver.function_load(function), text("loading ", name)));
    SLUICE_TRY(read_parameters(driver, function, kernel.layout));

    CUresult result = CUDA_SUCCESS;
    const auto attribute = [&](CUfunction_attribute which) {
        int value = 0;
        if (result == CUDA_SUCCESS) result = driver.function_attribute(&value, which, function);
        return static_cast<std::uint32_t>(value);
    };
    kernel.most_threads = attribute(CU_FUNC_ATTRIBUTE_MAX_THREADS_PER_BLOCK);
    kernel.most_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES);
    kernel.fixed_cluster = {attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_WIDTH),
                            attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_HEIGHT),
                            attribute(CU_FUNC_ATTRIBUTE_REQUIRED_CLUSTER_DEPTH)};
    const std::uint32_t static_shared_bytes = attribute(CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES);
    kernel.can_await = attribute(CU_FUNC_ATTRIBUTE_PTX_VERSION) >= first_architecture_that_awaits;
    kernel.stack_bytes = attribute(CU_FUNC_ATTRIBUTE_LOCAL_SIZE_BYTES);
    SLUICE_TRY(driver.check(result, text("reading the limits of ", name)));

    CUdevice gpu = 0;
    result = driver.device_get(&gpu, context.ordinal);
    const auto limit = [&](CUdevice_attribute which) {
        int value = 0;
        if (result == CUDA_SUCCESS) result = driver.device_attribute(&value, which, gpu);
        return static_cast<std::uint32_t>(value);
    };
    kernel.most_grid = {limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_X), limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Y),
                        limit(CU_DEVICE_ATTRIBUTE_MAX_GRID_DIM_Z)};
    kernel.most_block = {limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_X),
                         limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Y),
                         limit(CU_DEVICE_ATTRIBUTE_MAX_BLOCK_DIM_Z)};
    const std::uint32_t shared_on_request = limit(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
    kernel.most_shared_bytes_on_request =
        std::max(shared_on_request - std::min(shared_on_request, static_shared_bytes),
                 kernel.most_shared_bytes.load());
    kernel.allows_clusters = limit(CU_DEVICE_ATTRIBUTE_CLUSTER_LAUNCH) != 0;
    kernel.allows_cooperation = limit(CU_DEVICE_ATTRIBUTE_COOPERATIVE_LAUNCH) != 0;
    return driver.check(result, "reading the device's limits");
}

Expected<std::shared_ptr<Kernel>> load_kernel(const std::shared_ptr<Client>& client, const Device& device,
                                              CUfunction function) {
    const Context& context = device.worker->context();
    auto kernel = std::make_shared<Kernel>(client);
    kernel->device = device.index;
    SLUICE_TRY(describe_kernel(*kernel, context, function));
    kernel->layout.may_join_graphs =
        kernel->fixed_cluster[0] == 0 && is_fit_for_graphs(kernel->layout.name, context.driver->is_host);
    kernel->kinds = kinds_by_name(kernel->layout.name);
    if (kernel->kinds.size() != kernel->layout.parameters.size())
        kernel->kinds.assign(kernel->layout.parameters.size(), NumberKind::unknown);
    SLUICE_TRY(grow_stack(*context.driver, kernel->stack_bytes, kernel->layout.name));
    // Now, when the caller expects to wait for the GPU.
    device.worker->prepare_small_copies();
    return kernel;
}

Expected<Handle> resolve_kernel(Handle stream, const void* function, Resolver resolve) {
    KernelTable& table = KernelTable::instance();
    std::shared_ptr<Stream> held;
    {
        const ReadSection section;
        SLUICE_LET(found, find_open_stream(section, stream));
        if (const Kernel* known = table.find(section, {function, &found->device}))
            return known->handle.load();
        held = share(*found);
    }
    return resolve_kernel(*held, function, resolve);
}

Expected<Handle> resolve_kernel(Stream& stream, const void* function, Resolver resolve) {
    KernelTable& table = KernelTable::instance();
    stream.device.limit_leftovers();
    SLUICE_LET(kernel, import_kernel(stream, function, resolve));
    const platform::WaitForMemory patient;
    kernel->key = {function, &stream.device};
    const std::lock_guard lock(table.mutex);
    if (const auto first = table.hold(kernel->key)) return first->handle.load();
    SLUICE_LET(handle, enter_handle(kernel));
    kernel->handle = handle;
    table.insert(kernel->key, kernel);
    return handle;
}

void retire_kernel(const std::shared_ptr<Kernel>& kernel, Worker& worker) {
    // It can be forgotten until then.
    const std::shared_ptr<void> listing(nullptr, [kernel](void* /*none*/) {
        KernelTable& table = KernelTable::instance();
        const std::lock_guard lock(table.mutex);
        if (table.hold(kernel->key) == kernel) table.erase(kernel->key);
    });
    worker.releaser().add([listing](const Driver& /*driver*/) {});
}

}  // namespace sluice::runtime
