// The application's memory. A block that it frees, and will probably ask for again, is kept for a moment.
#pragma once

#include "blocks.hpp"
#include "call.hpp"

namespace sluice::shim {

enum class Memory { device, pinned, pageable, other };

/// What all of the range is, asked of the driver each time so that no free can make the answer stale.
Memory classify(CUdeviceptr address, std::size_t size);
/// The same for an allocation that was seen being made, and that a kernel may use by that address. Any other
/// memory, such as a symbol's, is `other`.
Memory classify_allocated(CUdeviceptr address, std::size_t size);

inline std::atomic<bool> has_kept_blocks = false;

std::optional<Block> find_kept_block(CUdeviceptr address);
std::size_t kept_device_bytes();
/// Frees them all, which waits for the GPU.
void give_back_kept_blocks();
/// Their context is ending.
void forget_allocations();

/// What must run before a function of that name while blocks are kept, so that it finds them freed, or null.
Hook guard_for(std::string_view name);
/// Whether it could fail for want of what is kept.
bool may_allocate(std::string_view name);
/// Whether the call asks for more than there would be with none kept. It must then fail without waiting.
bool is_hopeless(Call& call);

}  // namespace sluice::shim
