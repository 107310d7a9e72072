// Buffers over the caller's own memory.
#include "runtime/memory/memory.hpp"
#include "runtime/process/waiting.hpp"

namespace sluice::runtime {
namespace {

Status check_adoptable(const Driver& driver, int ordinal, ir::Address address, std::uint64_t size) {
    unsigned type = 0;
    unsigned is_managed = 0;
    int owner = 0;
    CUdeviceptr start = 0;
    std::size_t extent = 0;
    std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                          CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL, CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                          CU_POINTER_ATTRIBUTE_RANGE_SIZE};
    std::array<void*, attributes.size()> values{&type, &is_managed, &owner, &start, &extent};
    SLUICE_TRY(
        driver.check(driver.pointer_attributes(attributes.size(), attributes.data(), values.data(), address),
                     "looking up the address"));
    if (type != CU_MEMORYTYPE_DEVICE && is_managed == 0) {
        return failure(Code::invalid_argument, Hex{address},
                       " is not device memory: host memory is registered instead");
    }
    if (owner != ordinal && is_managed == 0)
        return failure(Code::wrong_device, Hex{address}, " is on CUDA device ", owner, ", not on ", ordinal);
    if (extent != 0 && size > start + extent - address) {
        return failure(Code::out_of_bounds, size, " bytes at ", Hex{address},
                       " leave their allocation, which has ", start + extent - address, " from there");
    }
    // Of reserved address space, only a part may be mapped.
    unsigned is_mapped = 0;
    CUpointer_attribute mapped = CU_POINTER_ATTRIBUTE_MAPPED;
    void* answer = &is_mapped;
    SLUICE_TRY(driver.check(driver.pointer_attributes(1, &mapped, &answer, address + size - 1),
                            "looking up the end"));
    if (is_mapped != 0) return {};
    return failure(Code::out_of_bounds, size, " bytes at ", Hex{address},
                   " end in memory that is not mapped");
}

}  // namespace

void Registration::unpin() {
    std::call_once(once_, [this] {
        if (is_pinned_)
            worker_->releaser().add([pinning = std::move(pinning_), result = result_](
                                        const Driver& /*driver*/) { *result = pinning->destroy(); });
        handed_over_.set();
    });
}

Status Registration::wait_unpinned(Time deadline) {
    if (handed_over_.wait(deadline) && (!is_pinned_ || worker_->releaser().flush(deadline))) {
        // A dead context uses no memory.
        const CUresult result = is_fatal(*result_) ? CUDA_SUCCESS : result_->load();
        return worker_->context().driver->check(result, "the registered memory may still be pinned");
    }
    if (!is_pinned_)
        return failure(Code::timeout, "adopted memory is still in use: submitted work has not ended");
    return failure(Code::timeout, "registered memory is still pinned: the device has not been idle yet");
}

Expected<Handle> register_memory(Handle client, int device, void* memory, std::uint64_t size) {
    if (memory == nullptr || size == 0)
        return failure(Code::invalid_argument, "register: the memory is null or empty");
    SLUICE_LET(owner, hold_device(client, device));
    const std::shared_ptr<Worker>& worker = owner.device->worker;
    auto buffer = std::make_shared<Buffer>(owner.client);
    const platform::WaitForMemory patient;
    {
        const ContextScope scope(worker->context());
        SLUICE_TRY(scope.status());
        Pinning pinning;
        CUdeviceptr address = 0;
        SLUICE_TRY(pin(*worker->context().driver, memory, size, pinning, address));
        buffer->registration = std::make_shared<Registration>(worker, std::move(pinning));
        buffer->address = address;
    }
    buffer->life = worker->context().driver->life;
    buffer->device = device;
    buffer->size = size;
    buffer->host = static_cast<std::byte*>(memory);
    buffer->listing.emplace(memory, size);
    auto handle = enter_handle(buffer);
    if (!handle.ok()) buffer->registration->unpin();
    return handle;
}

Expected<Handle> adopt_memory(Handle client, int device, ir::Address address, std::uint64_t size) {
    if (address == 0 || size == 0)
        return failure(Code::invalid_argument, "adopt: the memory is null or empty");
    SLUICE_LET(owner, hold_device(client, device));
    const std::shared_ptr<Worker>& worker = owner.device->worker;
    const Status checked = worker->with_context([&](const Driver& driver) {
        return check_adoptable(driver, worker->context().ordinal, address, size);
    });
    if (!checked.ok()) return prefixed(checked, "adopt: ");
    auto buffer = std::make_shared<Buffer>(owner.client);
    buffer->registration = std::make_shared<Registration>(worker, Pinning());
    buffer->life = worker->context().driver->life;
    buffer->device = device;
    buffer->size = size;
    buffer->address = address;
    return enter_handle(buffer);
}

Status unregister_memory(Handle handle, Time deadline) {
    SLUICE_LET(buffer, hold<Buffer>(handle));
    if (!buffer->registration) {
        return failure(Code::invalid_argument,
                       "unregister: the buffer is not registered or adopted memory: free it instead");
    }
    if (!buffer->is_unregistering.exchange(true)) {
        ReadSection::synchronize();
        buffer->client->after_submitted_work(
            ir::Free::What::memory, [registration = buffer->registration] { registration->unpin(); });
    }
    // With no limit it waits even in a callback: that is a destructor, whose memory is about to be freed.
    // Code that has a raw stream would be waiting for itself.
    const auto wait = [&](Time allowed) { return buffer->registration->wait_unpinned(allowed); };
    Status status = deadline == never && !has_raw_stream() ? wait(never) : wait_if_allowed(deadline, wait);
    if (status.code() != Code::timeout && status.code() != Code::would_block) withdraw_handle(handle);
    return status;
}

}  // namespace sluice::runtime
