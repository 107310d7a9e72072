#include <cudaTypedefs.h>

#include <cstdint>
#include <vector>

#include "device.hpp"

#if CUDA_VERSION >= 12080

namespace {

class Batch : public Device {
public:
    Batch() {
        REQUIRE_CUDA(cuMemsetD32Async(buffer, 0, 2, stream));
        REQUIRE_CUDA(cuStreamSynchronize(stream));
        attributes.srcAccessOrder = CU_MEMCPY_SRC_ACCESS_ORDER_STREAM;
    }

    void add(CUdeviceptr to, CUdeviceptr from, std::size_t size = 4) {
        destinations.push_back(to);
        sources.push_back(from);
        sizes.push_back(size);
    }

    // With the signature of CUDA 12.8, which Sluice asks for.
    CUresult issue(CUstream on) {
        void* address = nullptr;
        cuGetProcAddress("cuMemcpyBatchAsync", &address, 12080, CU_GET_PROC_ADDRESS_DEFAULT, nullptr);
        return reinterpret_cast<PFN_cuMemcpyBatchAsync_v12080>(address)(destinations.data(), sources.data(),
                                                                        sizes.data(), sizes.size(),
                                                                        &attributes, &first, 1, &failed, on);
    }

    CUdeviceptr buffer = allocate(8);
    std::vector<CUdeviceptr> destinations;
    std::vector<CUdeviceptr> sources;
    std::vector<std::size_t> sizes;
    CUmemcpyAttributes attributes{};
    std::size_t first = 0;
    std::size_t failed = 0;
};

}  // namespace

TEST_CASE_METHOD(Batch, "a batch keeps its place in the stream, but not the order of its copies") {
    add(buffer, address_of(number));
    add(buffer + 4, buffer);
    hold(stream);
    REQUIRE_CUDA(append(*this, stream, 5));
    REQUIRE_CUDA(issue(stream));
    REQUIRE_CUDA(append(*this, stream, 6));
    open();
    REQUIRE_CUDA(cuStreamSynchronize(stream));
    CHECK(word_at(buffer) == 5);
    CHECK(word_at(buffer + 4) == 0);
}

TEST_CASE_METHOD(Batch, "a batch with a bad copy names it, and copies nothing") {
    *number = 5;
    add(buffer, address_of(number));
    add(buffer + 4, address_of(number), GENERATE(0U, 5U));
    add(buffer, address_of(number));
    CHECK(issue(stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(failed == 1);
    REQUIRE_CUDA(cuStreamSynchronize(stream));
    CHECK(word_at(buffer) == 0);
}

TEST_CASE_METHOD(Batch,
                 "a batch needs copies, attributes for all of them, and a stream other than the legacy one") {
    CHECK(issue(stream) == CUDA_ERROR_INVALID_VALUE);
    add(buffer, address_of(number));
    add(buffer + 4, address_of(number));
    CHECK(issue(nullptr) == CUDA_ERROR_INVALID_VALUE);
    CHECK(issue(CU_STREAM_LEGACY) == CUDA_ERROR_INVALID_VALUE);
    CHECK(issue(CU_STREAM_PER_THREAD) == CUDA_SUCCESS);
    SECTION("that start late") { first = 1; }
    SECTION("with no access order") { attributes = {}; }
    CHECK(issue(stream) == CUDA_ERROR_INVALID_VALUE);
    CHECK(failed == SIZE_MAX);
}

TEST_CASE_METHOD(Batch, "each copy of a batch within the device takes an entry of the hardware queue") {
    const CUdeviceptr words = allocate(1018 * 4);
    for (std::size_t i = 0; i != 1018; ++i) add(words + i * 4, buffer);
    CUfunction nothing = kernel("nothing");
    hold(stream);
    REQUIRE_CUDA(issue(stream));
    require_blocks([&] { return launch(nothing, stream); });
}

TEST_CASE_METHOD(Batch, "sixteen uploads of a batch share an entry of the hardware queue") {
    constexpr std::size_t count = std::size_t{1018} * 16;
    const CUdeviceptr words = allocate(count * 4);
    for (std::size_t i = 0; i != count; ++i) add(words + i * 4, address_of(number));
    CUfunction nothing = kernel("nothing");
    hold(stream);
    REQUIRE_CUDA(issue(stream));
    require_blocks([&] { return launch(nothing, stream); });
}

TEST_CASE_METHOD(Batch, "a batch cannot be captured, and leaves the capture valid") {
    add(buffer, address_of(number));
    REQUIRE_CUDA(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
    CHECK(issue(stream) == CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED);
    CHECK(append(*this, stream, 1) == CUDA_SUCCESS);
}

#if CUDA_VERSION >= 13000
TEST_CASE_METHOD(Batch, "a batch can be issued with the signature of CUDA 13") {
    *number = 5;
    add(buffer, address_of(number));
    REQUIRE_CUDA(cuMemcpyBatchAsync(destinations.data(), sources.data(), sizes.data(), 1, &attributes, &first,
                                    1, stream));
    REQUIRE_CUDA(cuStreamSynchronize(stream));
    CHECK(word_at(buffer) == 5);
}
#endif

#endif
