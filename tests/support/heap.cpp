#include "support/heap.hpp"

#include <malloc.h>
#include <sys/mman.h>

#include <cerrno>
#include <cstdlib>

namespace {

thread_local std::uint64_t allocations = 0;

}  // namespace

std::uint64_t sluice::test::allocations_by_this_thread() { return allocations; }

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are the system's
// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): its parameter names are reserved ones

#ifdef SLUICE_TEST_SANITIZED

extern "C" std::size_t __sanitizer_get_current_allocated_bytes();
extern "C" [[gnu::visibility("default")]] void __sanitizer_malloc_hook(const volatile void*, std::size_t) {
    ++allocations;
}

std::size_t sluice::test::heap_bytes_in_use() { return __sanitizer_get_current_allocated_bytes(); }

#else

namespace {

thread_local std::uint64_t doomed_allocation = 0;

bool may_allocate() { return ++allocations != doomed_allocation; }

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

void* __libc_malloc(std::size_t size);
void* __libc_calloc(std::size_t count, std::size_t size);
void* __libc_memalign(std::size_t alignment, std::size_t size);

// Some are weak, because the fault sweep has its own.
[[gnu::weak]] void* malloc(std::size_t size) noexcept {
    return may_allocate() ? __libc_malloc(size) : nullptr;
}

// Never fails, because glibc aborts if it cannot register a thread-local destructor.
void* calloc(std::size_t count, std::size_t size) noexcept {
    ++allocations;
    return __libc_calloc(count, size);
}

[[gnu::weak]] void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return may_allocate() ? __libc_memalign(alignment, size) : nullptr;
}

[[gnu::weak]] void* mmap(void* address, std::size_t size, int protection, int flags, int file,
                         off_t offset) noexcept {
    return may_allocate() ? mmap64(address, size, protection, flags, file, offset) : MAP_FAILED;
}

int posix_memalign(void** memory, std::size_t alignment, std::size_t size) noexcept {
    *memory = aligned_alloc(alignment, size);
    return *memory != nullptr ? 0 : ENOMEM;
}
}
#pragma GCC visibility pop

namespace sluice::test {

std::size_t heap_bytes_in_use() {
    const struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

AllocationFailure::AllocationFailure(std::uint64_t nth) : doomed_(allocations + nth) {
    doomed_allocation = doomed_;
}

AllocationFailure::~AllocationFailure() { doomed_allocation = 0; }

bool AllocationFailure::happened() const { return allocations >= doomed_; }

}  // namespace sluice::test

#endif

// NOLINTEND(readability-inconsistent-declaration-parameter-name)
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)
