#pragma once

#include <cuda.h>

#include <chrono>
#include <cstdint>
#include <future>
#include <string>

#include "catch.hpp"

#define REQUIRE_CUDA(...) REQUIRE((__VA_ARGS__) == CUDA_SUCCESS)

// The contents of lib/kernels/host_driver_kernels.<format>.
std::string image(const char* format);

// These three work in the current context.
CUdeviceptr allocate(std::size_t size);
std::uint32_t word_at(CUdeviceptr address);
CUevent new_event(unsigned flags = CU_EVENT_DEFAULT);

inline CUdeviceptr address_of(const void* pointer) { return reinterpret_cast<CUdeviceptr>(pointer); }

template <class... Arguments>
CUresult launch(CUfunction function, CUstream stream, Arguments... arguments) {
    void* values[] = {static_cast<void*>(&arguments)..., nullptr};
    return cuLaunchKernel(function, 1, 1, 1, 1, 1, 1, 0, stream, values, nullptr);
}

// A host device, current on this thread, with the kernels loaded. Releasing its context reclaims what a test
// made.
class Device {
public:
    explicit Device(CUdevice ordinal = 0);
    ~Device();
    Device(const Device&) = delete;
    Device& operator=(const Device&) = delete;

    [[nodiscard]] CUfunction kernel(const char* name) const;
    static CUstream new_stream(unsigned flags = CU_STREAM_NON_BLOCKING);

    // Keeps a stream busy until open().
    void hold(CUstream held) const;
    void open() const;

    // Runs `call` on another thread, with the context current.
    template <class Call>
    [[nodiscard]] std::future<CUresult> elsewhere(const Call& call) const {
        return std::async(std::launch::async, [this, call] {
            cuCtxSetCurrent(context);
            return call();
        });
    }

    // Shows that a call waits for the held streams: it has not returned before open(), and succeeds after it.
    template <class Call>
    void require_blocks(Call call) const {
        auto result = elsewhere(call);
        const bool blocked = still_blocked(result);
        open();
        REQUIRE_CUDA(result.get());
        REQUIRE(blocked);
    }

    // That a call does not return can only be watched for a while. A slow machine makes this lenient, never
    // flaky.
    static bool still_blocked(const std::future<CUresult>& result) {
        return result.wait_for(std::chrono::milliseconds(50)) == std::future_status::timeout;
    }

    CUcontext context = nullptr;
    CUmodule kernels = nullptr;
    CUstream stream = nullptr;
    std::uint32_t* gate = nullptr;    // pinned; held streams spin on it
    std::uint32_t* number = nullptr;  // pinned, zero at first, and aligned for 64 bits

private:
    CUdevice ordinal_;
};

// Launches the kernel that appends a decimal digit to the device's number.
CUresult append(const Device& device, CUstream stream, std::uint8_t digit);
