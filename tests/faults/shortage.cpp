#include "shortage.hpp"

#include <sluice/sluice.h>

#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <pthread.h>
#include <sys/mman.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <cstdlib>
#include <new>
#include <span>

#include "support/backend.hpp"

namespace {

// Relaxed, and pairing with nothing: ordering the library's threads would hide their races.
constexpr auto unordered = std::memory_order_relaxed;

std::atomic<std::uintptr_t> code_start = 0;
std::atomic<std::uintptr_t> code_end = 0;
std::atomic<std::size_t> least_counted = SIZE_MAX;
std::atomic<std::uint64_t> counted = 0;
std::atomic<std::uint64_t> first_failing = 0;
std::atomic<std::uint64_t> failing_count = 0;

int find_code(dl_phdr_info* library, std::size_t /*size*/, void* function) {
    for (const auto& segment : std::span(library->dlpi_phdr, library->dlpi_phnum)) {
        const std::uintptr_t start = library->dlpi_addr + segment.p_vaddr;
        if (reinterpret_cast<std::uintptr_t>(function) - start >= segment.p_memsz) continue;
        code_start = start;
        code_end = start + segment.p_memsz;
    }
    return 0;
}

bool is_in_library(const void* code) {
    const auto address = reinterpret_cast<std::uintptr_t>(code);
    return address >= code_start.load(unordered) && address < code_end.load(unordered);
}

bool fails(const void* caller, std::size_t size) {
    if (size < least_counted.load(unordered) || !is_in_library(caller)) return false;
    return counted.fetch_add(1, unordered) + 1 - first_failing.load(unordered) <
           failing_count.load(unordered);
}

template <class Function>
Function* next_definition(const char* name) {
    return reinterpret_cast<Function*>(dlsym(RTLD_NEXT, name));
}

}  // namespace

namespace sluice::test {

Shortage::Shortage(std::uint64_t nth, std::uint64_t times, std::size_t least_bytes) {
    dl_iterate_phdr(find_code, dlsym(RTLD_NEXT, "sluice_version"));
    counted = 0;
    first_failing = nth;
    failing_count = times;
    least_counted = least_bytes;
}

Shortage::~Shortage() { least_counted = SIZE_MAX; }

std::uint64_t Shortage::requests() { return counted; }

}  // namespace sluice::test

// NOLINTBEGIN(misc-new-delete-overloads): each passes the request on, so the usual delete fits
#pragma GCC visibility push(default)

// The library has its own operator new, except under a sanitizer, where malloc is not to be replaced.
#ifndef SLUICE_TEST_SANITIZED
extern "C" void* system_malloc(std::size_t size) asm("__libc_malloc");
extern "C" void* system_memalign(std::size_t alignment, std::size_t size) asm("__libc_memalign");

void* malloc(std::size_t size) noexcept {
    return fails(__builtin_return_address(0), size) ? nullptr : system_malloc(size);
}

void* aligned_alloc(std::size_t alignment, std::size_t size) noexcept {
    return fails(__builtin_return_address(0), size) ? nullptr : system_memalign(alignment, size);
}
#endif

void* operator new(std::size_t size) {
    static auto* const real = next_definition<void*(std::size_t)>("_Znwm");
    if (fails(__builtin_return_address(0), size)) throw std::bad_alloc();
    return real(size);
}

void* operator new(std::size_t size, std::align_val_t alignment) {
    static auto* const real = next_definition<void*(std::size_t, std::align_val_t)>("_ZnwmSt11align_val_t");
    if (fails(__builtin_return_address(0), size)) throw std::bad_alloc();
    return real(size, alignment);
}

void* operator new(std::size_t size, std::align_val_t alignment, const std::nothrow_t& quietly) noexcept {
    static auto* const real = next_definition<void*(std::size_t, std::align_val_t, const std::nothrow_t&)>(
        "_ZnwmSt11align_val_tRKSt9nothrow_t");
    return fails(__builtin_return_address(0), size) ? nullptr : real(size, alignment, quietly);
}

// ThreadSanitizer would come here before it can run instrumented code.
#ifndef __SANITIZE_THREAD__
void* mmap(void* address, std::size_t size, int protection, int flags, int file, off_t offset) noexcept {
    if (fails(__builtin_return_address(0), size)) return MAP_FAILED;
    return mmap64(address, size, protection, flags, file, offset);
}
#endif

int pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*body)(void*),
                   void* argument) noexcept {
    static auto* const real = next_definition<decltype(pthread_create)>("pthread_create");
    // The standard library, and perhaps a sanitizer, stand between.
    std::array<void*, 4> callers{};
    backtrace(callers.data(), callers.size());
    const auto* const caller = std::ranges::find_if(callers, is_in_library);
    return caller != callers.end() && fails(*caller, 0) ? EAGAIN : real(thread, attributes, body, argument);
}

#pragma GCC visibility pop
// NOLINTEND(misc-new-delete-overloads)
