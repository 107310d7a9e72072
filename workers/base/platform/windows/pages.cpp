#include "workers/base/platform/pages.hpp"

#include <windows.h>

#include "workers/base/platform/heap.hpp"

namespace sluice::platform {

void* allocate_pages(std::size_t size) {
    for (;; WaitForMemory::pause_or_throw()) {
        if (void* memory = VirtualAlloc(nullptr, size, MEM_RESERVE | MEM_COMMIT, PAGE_READWRITE))
            return memory;
    }
}

void free_pages(void* memory, std::size_t /*size*/) { VirtualFree(memory, 0, MEM_RELEASE); }

// Large pages need a privilege that accounts do not have by default.
void Pages::prefer_huge() const {}

}  // namespace sluice::platform
