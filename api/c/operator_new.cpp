// The linker sends Sluice's own calls of operator new here. The host's are untouched, and so is its choice of
// malloc.
#include <cstddef>
#include <new>

#include "workers/base/platform/heap.hpp"

namespace sluice::api {
namespace {

constexpr std::size_t most_awaited_bytes = std::size_t{1} << 20U;

template <class... Options>
void* allocate_with(void* (*allocate)(std::size_t, Options...), std::size_t size, Options... options) {
    while (true) {
        try {
            return allocate(size, options...);
        } catch (const std::bad_alloc&) {
            if (size > most_awaited_bytes) throw;
        }
        platform::WaitForMemory::pause_or_throw();
    }
}

}  // namespace

void* plain_new(std::size_t size) asm("__real_" SLUICE_NEW);
void* plain_new(std::size_t size, std::align_val_t alignment) asm("__real_" SLUICE_ALIGNED_NEW);
void* waiting_new(std::size_t size) asm("__wrap_" SLUICE_NEW);
void* waiting_new(std::size_t size, std::align_val_t alignment) asm("__wrap_" SLUICE_ALIGNED_NEW);

void* waiting_new(std::size_t size) { return allocate_with<>(plain_new, size); }
void* waiting_new(std::size_t size, std::align_val_t alignment) {
    return allocate_with<std::align_val_t>(plain_new, size, alignment);
}

}  // namespace sluice::api
