#pragma once

// The tap stands between Sluice and a driver, so that a test can pause, fail and count driver calls in the
// same way on the host driver and on a GPU. Sluice loads it through SLUICE_DRIVER=<path of libsluice_tap.so>,
// and it forwards to SLUICE_TAP_DRIVER (a path; libcuda.so.1 if unset), which it reads on first use.
//
// Functions go by their names in SLUICE_ALL_DRIVER_ENTRY_POINTS, such as "cuLaunchKernel" or "cuMemAlloc";
// any other name throws std::invalid_argument. Everything here may be used from any thread. A wrapped call
// allocates nothing.

#include <cuda.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>

#pragma GCC visibility push(default)

namespace sluice::tap {

struct Rule;

// Holds threads that enter a function, before the real call, until it is released or destroyed.
class Hold {
public:
    static constexpr std::size_t every_thread = std::numeric_limits<std::size_t>::max();

    // Calls before the `nth` next one pass, and so do those that arrive once `at_most` are held.
    explicit Hold(std::string_view function, std::uint64_t nth = 1, std::size_t at_most = every_thread);
    ~Hold();
    Hold(const Hold&) = delete;
    Hold& operator=(const Hold&) = delete;

    // False if fewer than `threads` are held when the time is up.
    [[nodiscard]] bool wait_until_held(std::size_t threads = 1,
                                       std::chrono::milliseconds timeout = std::chrono::seconds(20)) const;
    [[nodiscard]] std::size_t held() const;
    void release();

private:
    Rule* rule_;
};

// Makes the `nth` next call of a function, and the `times - 1` after it, return `result` without reaching the
// driver. A held call is counted when it is released, so a test can decide its fate while it is held.
class Failure {
public:
    static constexpr std::uint64_t always = std::numeric_limits<std::uint64_t>::max();

    Failure(std::string_view function, CUresult result, std::uint64_t nth = 1, std::uint64_t times = 1);
    ~Failure();
    Failure(const Failure&) = delete;
    Failure& operator=(const Failure&) = delete;

    [[nodiscard]] bool happened() const;

private:
    Rule* rule_;
};

// Counts calls from its construction on: of one function or, with no name, of all of them.
class Count {
public:
    explicit Count(std::string_view function = {});

    [[nodiscard]] std::uint64_t total() const;
    [[nodiscard]] std::uint64_t succeeded() const;
    // Only for the thread that constructed this.
    [[nodiscard]] std::uint64_t by_this_thread() const;

private:
    std::size_t function_;
    std::uint64_t total_before_;
    std::uint64_t succeeded_before_;
    std::uint64_t by_this_thread_before_;
};

// How many calls have entered a function (with no name, any function) and not returned. Held ones count.
[[nodiscard]] std::size_t inside(std::string_view function = {});

// Any function of the driver behind the tap, unwrapped, with the signature it has in that CUDA version.
// Null if the driver cannot be loaded or has no such function.
[[nodiscard]] void* real_address(const char* name, int version = 12040);

// For example, real<PFN_cuCtxGetCurrent_v4000>("cuCtxGetCurrent").
template <class Pointer>
[[nodiscard]] Pointer real(const char* name, int version = 12040) {
    return reinterpret_cast<Pointer>(real_address(name, version));
}

}  // namespace sluice::tap

#pragma GCC visibility pop
