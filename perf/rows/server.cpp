// On both sides, a thread has its own stream, cuBLAS handle, device memory and pinned host memory, and
// waits with no time limit.
#include <sluice/cuda.hpp>

#include <deque>

#include "harness/process.hpp"
#include "lanes/cublas.hpp"
#include "lanes/patience.hpp"
#include "lanes/plain_calls.hpp"
#include "lanes/task_kernels.hpp"
#include "rows/measurements.hpp"
#include "rows/requests.hpp"

namespace sluice::perf {
namespace {

constexpr std::uint32_t threads = 32;
/// Blocks differ by more than the sides do.
constexpr int rounds = 31;
constexpr std::size_t matrix_size = Requests::matrix_size;
constexpr std::size_t host_size = Requests::count * matrix_size;
constexpr std::uint32_t matrix_blocks = matrix_size / task_block_threads;
static_assert(matrix_size % task_block_threads == 0);

class PlainHandler {
public:
    explicit PlainHandler(std::uint32_t seed)
        : requests_({matrices_.get(), host_size}, {answers_.get(), host_size}, seed) {
        upload_plain(weights_.get(), requests_.weights().data(), matrix_size, stream_);
        finish(stream_);
    }

    [[nodiscard]] Requests& requests() { return requests_; }

    void serve(std::size_t request) {
        const std::size_t first = request * matrix_size;
        upload_plain(matrix_.get(), matrices_.get() + first, matrix_size, stream_);
        launch_plain_scale(matrix_blocks, matrix_.get(), requests_.factor(request), stream_.get());
        cublas_.multiply(stream_.get(), Requests::order, weights_.get(), matrix_.get(), product_.get());
        download_plain(answers_.get() + first, product_.get(), matrix_size, stream_);
        finish(stream_);
    }

private:
    CudaStream stream_ = make_cuda_stream();
    Cublas cublas_;
    DeviceArray<float> weights_ = make_device_array<float>(matrix_size);
    DeviceArray<float> matrix_ = make_device_array<float>(matrix_size);
    DeviceArray<float> product_ = make_device_array<float>(matrix_size);
    PinnedArray<float> matrices_ = make_pinned_array<float>(host_size);
    PinnedArray<float> answers_ = make_pinned_array<float>(host_size);
    Requests requests_;
};

class SluiceHandler {
public:
    SluiceHandler(Device device, std::uint32_t seed)
        : stream_(device.stream()),
          matrices_(device.allocate_pinned<float>(host_size)),
          answers_(device.allocate_pinned<float>(host_size)),
          requests_(matrices_.host(), answers_.host(), seed) {
        stream_.upload(weights_, requests_.weights());
        finish(stream_);
    }

    [[nodiscard]] Requests& requests() { return requests_; }

    void serve(std::size_t request) {
        const std::size_t first = request * matrix_size;
        stream_.copy(matrix_, matrices_.subview(first, matrix_size));
        stream_.launch(scale_, {matrix_blocks, task_block_threads}, matrix_, requests_.factor(request));
        Loan loan = stream_.borrow();
        cublas_.multiply(loan.raw(), Requests::order, weights_.data(), matrix_.data(), product_.data());
        loan.give_back();
        stream_.copy(answers_.subview(first, matrix_size), product_);
        stream_.synchronize();
    }

private:
    Stream stream_;
    Cublas cublas_;
    Kernel scale_ = stream_.kernel(scale_function());
    Buffer<float> weights_ = stream_.allocate<float>(matrix_size);
    Buffer<float> matrix_ = stream_.allocate<float>(matrix_size);
    Buffer<float> product_ = stream_.allocate<float>(matrix_size);
    Buffer<float> matrices_;
    Buffer<float> answers_;
    Requests requests_;
};

double request_rate(Crew& crew, auto& handlers) {
    crew.run([&](std::size_t member) { handlers[member].requests().renew(); });
    const double elapsed = crew.run([&](std::size_t member) {
        for (std::size_t request = 0; request < Requests::count; ++request) handlers[member].serve(request);
    });
    crew.run([&](std::size_t member) { handlers[member].requests().check(); });
    return static_cast<double>(threads * Requests::count) / elapsed;
}

}  // namespace

Result measure_server(Gpu& gpu) {
    std::deque<PlainHandler> plain;
    std::deque<SluiceHandler> queued;
    for (std::uint32_t member = 0; member < threads; ++member) {
        plain.emplace_back(member);
        feed_watchdog();  // loading cuBLAS from a cold disk can take seconds
        queued.emplace_back(gpu.device(), threads + member);
    }
    Crew crew(threads);
    const std::vector<Contender> contenders{{Side::plain, [&] { return request_rate(crew, plain); }},
                                            {Side::sluice, [&] { return request_rate(crew, queued); }}};
    return summarise(compare(gpu, contenders, rounds), request_rate_unit);
}

}  // namespace sluice::perf
