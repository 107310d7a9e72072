// Buffers and results.
#include "runtime/memory/memory.hpp"

#include "guard.hpp"

using namespace sluice;
using namespace sluice::api;

using Memory = runtime::Pool::Memory;

sluice_status sluice_allocate(sluice_client client, int32_t device, uint64_t size, sluice_buffer* buffer,
                              sluice_error* error) {
    return guard_handle(buffer, error,
                        [&] { return runtime::allocate(client, device, Memory::device, size); });
}

sluice_status sluice_allocate_on(sluice_stream stream, uint64_t size, sluice_buffer* buffer,
                                 sluice_error* error) {
    return guard_handle(buffer, error, [&] { return runtime::allocate_on(stream, size); });
}

sluice_status sluice_allocate_pinned(sluice_client client, int32_t device, uint64_t size,
                                     sluice_buffer* buffer, sluice_error* error) {
    return guard_handle(buffer, error,
                        [&] { return runtime::allocate(client, device, Memory::pinned, size); });
}

sluice_status sluice_free(sluice_buffer buffer, sluice_error* error) {
    return guard(error, [&] { return runtime::free_safely(buffer); });
}

sluice_status sluice_free_on(sluice_stream stream, sluice_buffer buffer, sluice_error* error) {
    return guard(error, [&] { return runtime::free_on(stream, buffer); });
}

sluice_status sluice_register(sluice_client client, int32_t device, void* memory, uint64_t size,
                              sluice_buffer* buffer, sluice_error* error) {
    return guard_handle(buffer, error,
                        [&] { return runtime::register_memory(client, device, memory, size); });
}

sluice_status sluice_adopt(sluice_client client, int32_t device, uint64_t address, uint64_t size,
                           sluice_buffer* buffer, sluice_error* error) {
    return guard_handle(buffer, error, [&] { return runtime::adopt_memory(client, device, address, size); });
}

sluice_status sluice_unregister(sluice_buffer buffer, int64_t timeout, sluice_error* error) {
    return guard_timed(timeout, error,
                       [&](Time deadline) { return runtime::unregister_memory(buffer, deadline); });
}

sluice_status sluice_buffer_describe(sluice_buffer buffer, sluice_buffer_info* info, sluice_error* error) {
    return guard_info(info, error, [&](sluice_buffer_info& filled) {
        const runtime::ReadSection section;
        SLUICE_LET(found, section.find<runtime::Buffer>(buffer));
        filled.device = found->device;
        filled.size = found->size;
        filled.address = found->address;
        filled.host = found->host;
        return Status{};
    });
}

sluice_status sluice_result_fetch(sluice_result result, void* destination, uint64_t capacity, int64_t timeout,
                                  sluice_error* error) {
    return guard_timed(timeout, error, [&](Time deadline) {
        return runtime::fetch_result(result, destination, capacity, deadline);
    });
}

sluice_status sluice_result_discard(sluice_result result, sluice_error* error) {
    return guard(error, [&] { return runtime::discard_result(result); });
}
