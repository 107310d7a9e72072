// Lets Stream::launch take a __global__ function. It is resolved by the CUDA runtime that the including
// program links; libsluice links none.
//
// Sluice forgets a library's functions when that is unloaded. From here on, cudaDeviceReset also stands for
// sluice::reset_device, unless SLUICE_KEEP_DEVICE_RESET is defined.
#pragma once

#include <cuda_runtime_api.h>

#include <sluice/sluice.hpp>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace sluice {
namespace detail {

/// The functions that this library has resolved. It has no destructor, so that any of the user's can launch.
class SLUICE_PER_LIBRARY ResolvedFunctions {
public:
    void add(const void* function) {
        while (is_busy_.exchange(true)) std::this_thread::yield();
        const Done done{is_busy_};
        if (functions_ == nullptr) functions_ = new Functions;
        if (std::find(functions_->begin(), functions_->end(), function) == functions_->end())
            functions_->push_back(function);
    }

    /// How often they have been forgotten.
    [[nodiscard]] int rounds() const { return rounds_; }

    void forget() noexcept {
        ++rounds_;
        // A thread that was adding one is gone for good after a fork, and when Windows ends a process.
        for (int attempt = 0; is_busy_.exchange(true); ++attempt) {
            if (attempt == most_attempts) return;
            std::this_thread::yield();
        }
        const std::unique_ptr<const Functions> taken(std::exchange(functions_, nullptr));
        is_busy_ = false;
        if (taken)
            sluice_kernel_forget(taken->data(), static_cast<std::uint32_t>(taken->size()), issuing_time,
                                 nullptr);
    }

private:
    using Functions = std::vector<const void*>;

    struct Done {
        std::atomic<bool>& is_busy;
        ~Done() { is_busy = false; }
    };

    static constexpr int most_attempts = 1000;
    /// In nanoseconds: what an exit allows queued work too.
    static constexpr std::int64_t issuing_time = 10'000'000'000;

    std::atomic<bool> is_busy_ = false;
    std::atomic<int> rounds_ = 0;
    Functions* functions_ = nullptr;
};

SLUICE_PER_LIBRARY inline constinit ResolvedFunctions resolved_functions;

struct SLUICE_PER_LIBRARY ForgetWhenUnloaded {
    ~ForgetWhenUnloaded() { resolved_functions.forget(); }
};

/// Makes a static object, which is destroyed before all that the CUDA runtime has set up so far. A destructor
/// of the user's that launches after that needs another, which is destroyed as soon as it has returned.
template <int Round = 0>
SLUICE_PER_LIBRARY void forget_when_unloaded(int round) {
    constexpr int most_rounds = 16;
    if (round == Round) {
        static const ForgetWhenUnloaded forgetter;
    } else if constexpr (Round + 1 < most_rounds) {
        forget_when_unloaded<Round + 1>(round);
    }
}

/// For one that a group holds, and that may never be resolved.
SLUICE_PER_LIBRARY inline void remember_function(const void* function) {
    static const ForgetWhenUnloaded forgetter;
    resolved_functions.add(function);
}

SLUICE_PER_LIBRARY inline std::int32_t resolve_function(void** kernel, const void* function) {
    cudaKernel_t found = nullptr;
    const cudaError_t error = cudaGetKernel(&found, function);
    *kernel = found;
    if (error != cudaSuccess) return error;
    forget_when_unloaded(resolved_functions.rounds());
    resolved_functions.add(function);
    return 0;
}

template <class... Parameters>
struct IncludeSluiceCudaHpp {
    SLUICE_PER_LIBRARY static std::int32_t resolve(void** kernel, const void* function) {
        return resolve_function(kernel, function);
    }
    SLUICE_PER_LIBRARY static void remember(const void* function) { remember_function(function); }
};

}  // namespace detail

/// cudaDeviceReset, once Sluice has let go of the current device. Where sluice_gpu_release says that
/// it is not safe, it gives cudaErrorNotReady instead.
SLUICE_PER_LIBRARY inline cudaError_t reset_device() {
    int ordinal = 0;
    const bool is_unsafe =
        cudaGetDevice(&ordinal) == cudaSuccess &&
        sluice_gpu_release(ordinal, detail::close_patience.nanoseconds(), nullptr) == SLUICE_WOULD_BLOCK;
    return is_unsafe ? cudaErrorNotReady : cudaDeviceReset();
}

}  // namespace sluice

#ifndef SLUICE_KEEP_DEVICE_RESET
/// Unqualified and global, so that `::cudaDeviceReset` compiles too.
SLUICE_PER_LIBRARY inline cudaError_t sluice_reset_device() { return sluice::reset_device(); }
#define cudaDeviceReset sluice_reset_device  // NOLINT(readability-identifier-naming): CUDA's name
#endif
