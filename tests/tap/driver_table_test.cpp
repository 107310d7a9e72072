// The optional part of the driver table, through the tap, on the host driver and on a GPU.
#include <array>
#include <future>
#include <stdexcept>

#include "catch.hpp"
#include "support/backend.hpp"
#include "tap.hpp"
#include "workers/driver/context.hpp"

namespace sluice {
namespace {

template <class T>
T value_of(Expected<T> expected) {
    if (!expected.ok()) throw std::runtime_error(expected.status().message());
    return std::move(*expected);
}

void require(CUresult result) { test::throw_unless(result == CUDA_SUCCESS, "a driver call failed"); }

// A batch that swaps two pinned words on their way to the device.
class Batch {
public:
    Batch() {
        require(driver.stream_create(&stream, CU_STREAM_NON_BLOCKING, 0));
        require(driver.memory_allocate(&buffer_, sizeof(Words)));
        void* pinned = nullptr;
        require(driver.host_allocate(&pinned, sizeof(Words), 0));
        words_ = new (pinned) Words{1, 2};
        const auto first = reinterpret_cast<CUdeviceptr>(pinned);
        destinations = {buffer_ + 4, buffer_};
        sources = {first, first + 4};
    }
    Batch(const Batch&) = delete;
    Batch& operator=(const Batch&) = delete;
    ~Batch() {
        driver.memory_free(buffer_);
        driver.host_free(words_);
        driver.stream_destroy(stream);
    }

    CUresult issue() { return driver.copy_batch(destinations, sources, sizes, stream); }

    [[nodiscard]] bool has_arrived() const {
        Words arrived{};
        require(driver.copy_to_host(arrived.data(), buffer_, sizeof arrived, stream));
        return arrived == Words{2, 1};
    }

    Driver driver = value_of(Driver::load(test::variable("SLUICE_DRIVER")));
    CUstream stream = nullptr;
    std::array<CUdeviceptr, 2> destinations{};
    std::array<CUdeviceptr, 2> sources{};
    std::array<std::size_t, 2> sizes{4, 4};

private:
    using Words = std::array<std::uint32_t, 2>;

    PrimaryHold primary_;
    const ContextScope scope_{value_of(primary_.retain(driver, 0))};
    CUdeviceptr buffer_ = 0;
    Words* words_ = nullptr;
};

}  // namespace

TEST_CASE_METHOD(Batch,
                 "copies are batched exactly where the driver and the headers are of CUDA 12.8 or later") {
    const bool is_new_enough = CUDA_VERSION >= 12080 && driver.version >= 12080;
    CHECK(driver.can_batch_copies() == is_new_enough);
    REQUIRE(issue() == (is_new_enough ? CUDA_SUCCESS : CUDA_ERROR_NOT_SUPPORTED));
    if (is_new_enough) CHECK(has_arrived());
}

#if CUDA_VERSION >= 12080
TEST_CASE_METHOD(Batch, "a driver that cannot batch copies says so") {
    driver.copy_batch_with_attributes = nullptr;
    CHECK_FALSE(driver.can_batch_copies());
    CHECK(issue() == CUDA_ERROR_NOT_SUPPORTED);
}
#endif

TEST_CASE_METHOD(Batch, "an empty or uneven batch does not reach the driver", "[copy_batches]") {
    if (is_skipped_unless(driver.can_batch_copies(), "CUDA 12.8")) return;
    const tap::Count calls("cuMemcpyBatchAsync");
    CHECK(driver.copy_batch({}, {}, {}, stream) == CUDA_SUCCESS);
    CHECK(driver.copy_batch(destinations, std::span(sources).first(1), sizes, stream) ==
          CUDA_ERROR_INVALID_VALUE);
    CHECK(driver.copy_batch(std::span(destinations).first(1), sources, sizes, stream) ==
          CUDA_ERROR_INVALID_VALUE);
    CHECK(calls.total() == 0);
}

TEST_CASE_METHOD(Batch, "the tap counts, holds and fails a batch", "[copy_batches]") {
    if (is_skipped_unless(driver.can_batch_copies(), "CUDA 12.8")) return;
    const tap::Count calls("cuMemcpyBatchAsync");
    const tap::Failure failure("cuMemcpyBatchAsync", CUDA_ERROR_UNKNOWN);
    std::future<CUresult> held;
    tap::Hold hold("cuMemcpyBatchAsync");
    held = std::async(std::launch::async, [this] { return issue(); });
    REQUIRE(hold.wait_until_held());
    hold.release();
    CHECK(held.get() == CUDA_ERROR_UNKNOWN);
    CHECK(calls.total() == 1);
}

}  // namespace sluice
