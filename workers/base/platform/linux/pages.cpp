#include "workers/base/platform/pages.hpp"

#include <sys/mman.h>

#include "workers/base/platform/heap.hpp"

namespace sluice::platform {

void* allocate_pages(std::size_t size) {
    for (;; WaitForMemory::pause_or_throw()) {
        void* memory = mmap(nullptr, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (memory != MAP_FAILED) return memory;
    }
}

void free_pages(void* memory, std::size_t size) { munmap(memory, size); }

void Pages::prefer_huge() const { madvise(data_, size_, MADV_HUGEPAGE); }

}  // namespace sluice::platform
