#pragma once

#include <pthread.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <functional>
#include <string>
#include <thread>

#include "workers/base/platform/clock.hpp"

namespace sluice::platform {

/// Starts a named thread that takes none of the host's signals and whose timed sleeps are precise.
std::thread start_thread(const char* name, std::function<void()> body);

/// Its name, if it has one, and the system's number for it.
std::string describe_this_thread();

/// How many cores the process may run on.
std::size_t core_count();
/// Whether spinning can pay.
inline bool has_several_cores() { return core_count() > 1; }

/// Sleeps while `word` holds `expected`, until woken or the deadline. It may return early.
void sleep_on(std::atomic<std::uint32_t>& word, std::uint32_t expected, Time deadline);
void wake_all_on(std::atomic<std::uint32_t>& word);

/// For less than a millisecond too, which std::this_thread::sleep_for cannot do on Windows.
void sleep_for(Duration length);

/// One step of a spin loop.
inline void relax() {
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    asm volatile("yield");
#endif
}

/// These start to fetch a cache line. The address need not be valid.
inline void prefetch_for_read(const void* base, std::size_t offset) {
    __builtin_prefetch(reinterpret_cast<const void*>(reinterpret_cast<std::uintptr_t>(base) + offset));
}

inline void prefetch_for_write(const void* base, std::size_t offset) {
    const std::uintptr_t address = reinterpret_cast<std::uintptr_t>(base) + offset;
#if defined(__x86_64__)
    asm volatile("prefetchw (%0)" : : "r"(address));
#else
    __builtin_prefetch(reinterpret_cast<const void*>(address), 1);
#endif
}

/// Reads two words apart and writes them as one. A load that is wider than the recent stores that it reads
/// waits for every earlier store, and those of a submit are to cache lines that the worker holds.
inline void store_pair(void* destination, std::uint64_t first, std::uint64_t second) {
    using Pair [[gnu::vector_size(16)]] = std::uint64_t;
    asm("" : "+r"(first), "+r"(second));
    const Pair pair{first, second};
    std::memcpy(destination, &pair, sizeof pair);
}

/// While one lives, a request to cancel this thread stays pending. Acting on it would unwind through Sluice.
#ifdef _WIN32
struct [[maybe_unused]] NoCancelling {};
#else
class NoCancelling {
public:
    NoCancelling() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &previous_); }
    NoCancelling(const NoCancelling&) = delete;
    NoCancelling& operator=(const NoCancelling&) = delete;
    ~NoCancelling() { pthread_setcancelstate(previous_, &previous_); }

private:
    int previous_ = 0;
};
#endif

}  // namespace sluice::platform
