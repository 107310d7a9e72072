#include <array>
#include <vector>

#include "device.hpp"

TEST_CASE_METHOD(Device, "device memory starts poisoned, runs out at 2 GiB and comes back when freed") {
    constexpr std::size_t gibibyte = std::size_t{1} << 30;
    const CUdeviceptr first = allocate(gibibyte);
    CHECK(word_at(first) != 0);
    CUdeviceptr second = 0;
    CHECK(cuMemAlloc(&second, gibibyte + 1) == CUDA_ERROR_OUT_OF_MEMORY);
    CHECK(cuMemFree(first + 512) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE_CUDA(cuMemFree(first));
    CHECK(cuMemFree(first) == CUDA_ERROR_INVALID_VALUE);
    std::size_t available = 0;
    REQUIRE_CUDA(cuMemGetInfo(&available, nullptr));
    CHECK(available == 2 * gibibyte);
}

TEST_CASE_METHOD(Device, "copies and fills stay within their allocations") {
    const CUdeviceptr buffer = allocate(64);
    std::array<char, 128> pageable{};
    CHECK(cuMemcpyHtoDAsync(buffer + 1, pageable.data(), 64, stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemcpyDtoHAsync(gate, buffer, 17, stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemcpyDtoDAsync(allocate(128), buffer, 65, stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemsetD32Async(buffer, 0, 17, stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemsetD32Async(buffer + 2, 0, 1, stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuMemsetD32Async(buffer, 0, SIZE_MAX / 4 + 2, stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(cuStreamWriteValue64(stream, buffer + 64, 1, 0) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE_CUDA(cuMemsetD16Async(buffer, 0x1234, 32, nullptr));
    CHECK(word_at(buffer + 60) == 0x1234'1234);
}

TEST_CASE_METHOD(Device, "a range is registered once") {
    std::vector<char> bytes(256);
    REQUIRE_CUDA(cuMemHostRegister(&bytes[64], 64, 0));
    CHECK(cuMemHostRegister(bytes.data(), 65, 0) == CUDA_ERROR_HOST_MEMORY_ALREADY_REGISTERED);
    CHECK(cuMemcpyHtoDAsync(allocate(128), &bytes[64], 65, stream) == CUDA_ERROR_INVALID_VALUE);
    REQUIRE_CUDA(cuMemHostUnregister(&bytes[64]));
    CHECK(cuMemHostUnregister(&bytes[64]) == CUDA_ERROR_HOST_MEMORY_NOT_REGISTERED);
}

TEST_CASE_METHOD(Device,
                 "a pageable source is captured and a pinned one is not; a pageable download blocks") {
    const CUdeviceptr buffer = allocate(8);
    hold(stream);
    std::uint32_t pageable = 1;
    REQUIRE_CUDA(cuMemcpyHtoDAsync(buffer, &pageable, 4, stream));
    REQUIRE_CUDA(cuMemcpyHtoDAsync(buffer + 4, number, 4, stream));
    pageable = *number = 2;
    std::array<std::uint32_t, 2> result{};
    require_blocks([&] { return cuMemcpyDtoHAsync(result.data(), buffer, 8, stream); });
    CHECK(result == std::array<std::uint32_t, 2>{1, 2});
}

TEST_CASE_METHOD(Device, "every real free waits for the device") {
    hold(stream);
    SECTION("device memory") {
        require_blocks([buffer = allocate(4)] { return cuMemFree(buffer); });
    }
    SECTION("pinned memory") {
        void* pinned = nullptr;
        REQUIRE_CUDA(cuMemAllocHost(&pinned, 4));
        require_blocks([&] { return cuMemFreeHost(pinned); });
    }
    SECTION("registered memory") {
        int word = 0;
        REQUIRE_CUDA(cuMemHostRegister(&word, sizeof word, 0));
        require_blocks([&] { return cuMemHostUnregister(&word); });
    }
    SECTION("a module") {
        require_blocks([&] { return cuModuleUnload(kernels); });
    }
}

TEST_CASE_METHOD(Device, "a waiting free blocks launches on other streams") {
    const CUdeviceptr buffer = allocate(4);
    CUstream other = new_stream();
    CUfunction nothing = kernel("nothing");
    hold(stream);
    auto freed = elsewhere([&] { return cuMemFree(buffer); });
    // The bytes are given back in the same step in which the free starts to wait.
    std::size_t available = 0;
    std::size_t total = 1;
    while (available != total) cuMemGetInfo(&available, &total);
    require_blocks([&] { return launch(nothing, other); });
    REQUIRE_CUDA(freed.get());
}

TEST_CASE_METHOD(Device, "a pointer tells its kind, device and range, whichever context is current") {
    struct {
        unsigned type = 9;
        int ordinal = 9;
        CUcontext context = nullptr;
        CUdeviceptr start = 9;
        std::size_t size = 9;
        unsigned managed = 9;
    } told;
    const auto ask = [&](CUdeviceptr address) {
        std::array attributes{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL,
                              CU_POINTER_ATTRIBUTE_CONTEXT,     CU_POINTER_ATTRIBUTE_RANGE_START_ADDR,
                              CU_POINTER_ATTRIBUTE_RANGE_SIZE,  CU_POINTER_ATTRIBUTE_IS_MANAGED};
        std::array<void*, 6> values{&told.type,  &told.ordinal, &told.context,
                                    &told.start, &told.size,    &told.managed};
        REQUIRE_CUDA(cuPointerGetAttributes(6, attributes.data(), values.data(), address));
    };
    const Device other(2);
    const CUdeviceptr buffer = allocate(100);
    REQUIRE_CUDA(cuCtxSetCurrent(context));

    ask(buffer + 99);
    CHECK((told.type == CU_MEMORYTYPE_DEVICE && told.managed == 0));
    CHECK((told.ordinal == 2 && told.context == other.context));
    CHECK((told.start == buffer && told.size == 100));
    ask(address_of(number));
    CHECK((told.type == CU_MEMORYTYPE_HOST && told.ordinal == 0 && told.start == address_of(gate)));
    ask(address_of(&told));
    CHECK((told.type == 0 && told.ordinal == CU_DEVICE_INVALID && told.context == nullptr && told.size == 0));
}

TEST_CASE_METHOD(Device, "creating a stream waits for another thread's blocking read") {
    const CUdeviceptr buffer = allocate(4);
    hold(stream);
    std::uint32_t pageable = 0;
    auto reading = elsewhere([&] { return cuMemcpyDtoHAsync(&pageable, buffer, 4, stream); });
    REQUIRE(still_blocked(reading));
    CUstream made = nullptr;
    require_blocks([&] { return cuStreamCreate(&made, CU_STREAM_NON_BLOCKING); });
    REQUIRE_CUDA(reading.get());
}
