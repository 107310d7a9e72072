#pragma once

#include "runtime/memory/transfers.hpp"
#include "runtime/objects/buffer.hpp"

namespace sluice::runtime {

/// A buffer with no handle yet. It may reuse memory that `user`, if not null, has just freed.
Expected<std::shared_ptr<Buffer>> take_buffer(const ClientDevice& owner, Pool::Memory memory,
                                              std::uint64_t size, const Timeline* user);

Expected<Handle> allocate(Handle client, int device, Pool::Memory memory, std::uint64_t size);
Expected<Handle> allocate_on(Handle stream, std::uint64_t size);

Status free_safely(Handle handle);
Status free_on(Handle stream, Handle handle);

Expected<Handle> register_memory(Handle client, int device, void* memory, std::uint64_t size);
Expected<Handle> adopt_memory(Handle client, int device, ir::Address address, std::uint64_t size);
Status unregister_memory(Handle handle, Time deadline);

Status trim(Handle client, int device, Time deadline);

// Downloads that start in one call and are fetched in another.
struct StartedResult {
    Handle result = 0;
    Ticket ticket;
};

Expected<StartedResult> start_result(Handle stream, Place source, std::uint64_t size);
Status fetch_result(Handle handle, void* destination, std::uint64_t capacity, Time deadline);
Status discard_result(Handle handle);

}  // namespace sluice::runtime
