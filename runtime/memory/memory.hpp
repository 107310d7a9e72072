#pragma once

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

}  // namespace sluice::runtime
