// Buffers over the caller's own memory.
#include <set>

#include "runtime/memory/memory.hpp"
#include "runtime/process/waiting.hpp"

namespace sluice::runtime {
namespace {

/// Gives the CPU's pointer to pinned memory, or null for the device's.
Expected<std::byte*> check_adoptable(const Driver& driver, int ordinal, ir::Address address,
                                     std::uint64_t size) {
    const PointerFacts facts = driver.facts_of(address);
    SLUICE_TRY(driver.check(facts.result, "looking up the address"));
    const bool is_pinned = facts.type == CU_MEMORYTYPE_HOST && facts.is_managed == 0;
    if (facts.type == 0)
        return failure(Code::invalid_argument, Hex{address},
                       " is not device memory, nor pinned: other host memory is registered instead");
    if (facts.ordinal != ordinal && facts.is_managed == 0 && !is_pinned)
        return failure(Code::wrong_device, Hex{address}, " is on CUDA device ", facts.ordinal, ", not on ",
                       ordinal);
    if (facts.size != 0 && size > facts.start + facts.size - address) {
        return failure(Code::out_of_bounds, size, " bytes at ", Hex{address},
                       " leave their allocation, which has ", facts.start + facts.size - address,
                       " from there");
    }
    if (is_pinned) return reinterpret_cast<std::byte*>(address);
    // Of reserved address space, only a part may be mapped.
    unsigned is_mapped = 0;
    CUpointer_attribute mapped = CU_POINTER_ATTRIBUTE_MAPPED;
    void* answer = &is_mapped;
    SLUICE_TRY(driver.check(driver.pointer_attributes(1, &mapped, &answer, address + size - 1),
                            "looking up the end"));
    if (is_mapped != 0) return static_cast<std::byte*>(nullptr);
    return failure(Code::out_of_bounds, size, " bytes at ", Hex{address},
                   " end in memory that is not mapped");
}

/// The starts of what Sluice has registered, until the driver has let go of each.
std::mutex own_pinnings_mutex;
auto* const own_pinnings = new std::multiset<ir::Address>;

bool is_pinned_by_sluice(ir::Address start) {
    const std::lock_guard lock(own_pinnings_mutex);
    return own_pinnings->contains(start);
}

std::shared_ptr<void> list_pinning(void* memory) {
    const std::lock_guard lock(own_pinnings_mutex);
    return {memory, [entry = own_pinnings->insert(reinterpret_cast<ir::Address>(memory))](void* /*memory*/) {
                const std::lock_guard unlisting(own_pinnings_mutex);
                own_pinnings->erase(entry);
            }};
}

/// `pinned` is set if Sluice is to unpin the memory.
Expected<Handle> wrap(const ClientDevice& owner, ir::Address address, std::byte* host, std::uint64_t size,
                      void* pinned) {
    auto buffer = std::make_shared<Buffer>(owner.client);
    buffer->registration = std::make_shared<Registration>(owner.device->worker,
                                                          pinned != nullptr ? list_pinning(pinned) : nullptr);
    buffer->life = owner.device->worker->context().driver->life;
    buffer->device = owner.device->index;
    buffer->size = size;
    buffer->address = address;
    buffer->host = host;
    if (host != nullptr) buffer->listing.emplace(host, size);
    auto handle = enter_handle(buffer);
    if (!handle.ok()) buffer->registration->unpin();
    return handle;
}

}  // namespace

void Registration::unpin() {
    std::call_once(once_, [this] {
        if (is_pinned_)
            worker_->releaser().add([memory = std::move(pinned_), result = result_](const Driver& driver) {
                *result = driver.host_unregister(memory.get());
            });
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
    const Context& context = owner.device->worker->context();
    const auto start = reinterpret_cast<ir::Address>(memory);
    const platform::WaitForMemory patient;
    const ContextScope scope(context);
    SLUICE_TRY(scope.status());
    // What other code has pinned stays its own. What Sluice has pinned could be unpinned under the new
    // buffer.
    const PointerFacts facts = context.driver->facts_of(start);
    if (facts.type == CU_MEMORYTYPE_HOST && facts.holds(start, size) && !is_pinned_by_sluice(facts.start))
        return adopt_memory(client, device, start, size);
    Pinning pinning;
    CUdeviceptr address = 0;
    SLUICE_TRY(pin(*context.driver, memory, size, pinning, address));
    return wrap(owner, address, static_cast<std::byte*>(memory), size, pinning.release());
}

Expected<Handle> adopt_memory(Handle client, int device, ir::Address address, std::uint64_t size) {
    if (address == 0 || size == 0)
        return failure(Code::invalid_argument, "adopt: the memory is null or empty");
    SLUICE_LET(owner, hold_device(client, device));
    Worker& worker = *owner.device->worker;
    std::byte* host = nullptr;
    CUdeviceptr mapped = address;
    const Status checked = worker.with_context([&](const Driver& driver) {
        SLUICE_LET(pinned, check_adoptable(driver, worker.context().ordinal, address, size));
        host = pinned;
        return host != nullptr ? driver.check(driver.host_device_pointer(&mapped, host, 0),
                                              "finding the device's address of it")
                               : Status{};
    });
    return checked.ok() ? wrap(owner, mapped, host, size, nullptr) : prefixed(checked, "adopt: ");
}

Status unregister_memory(Handle handle, Time deadline) {
    SLUICE_LET(buffer, hold<Buffer>(handle));
    if (!buffer->registration) {
        return failure(Code::invalid_argument,
                       "unregister: the buffer is not registered or adopted memory: free it instead");
    }
    if (!buffer->is_unregistering.exchange(true)) {
        ReadSection::synchronize();
        const auto unpin = [registration = buffer->registration] { registration->unpin(); };
        // Commands may name pinned memory by either of its addresses.
        if (buffer->host == nullptr || buffer->address == reinterpret_cast<ir::Address>(buffer->host)) {
            buffer->client->after_work_on({buffer->address, buffer->size}, unpin);
        } else {
            buffer->client->after_submitted_work(ir::Free::What::memory, unpin);
        }
    }
    // With no limit it waits even in a callback: that is a destructor, whose memory is about to be freed.
    // Code that has a raw stream would be waiting for itself.
    const auto wait = [&](Time allowed) { return buffer->registration->wait_unpinned(allowed); };
    Status status = deadline == never && !has_raw_stream() ? wait(never) : wait_if_allowed(deadline, wait);
    if (status.code() != Code::timeout && status.code() != Code::would_block) withdraw_handle(handle);
    return status;
}

}  // namespace sluice::runtime
