#include <sluice/cuda.hpp>

#include "harness/statistics.hpp"
#include "lanes/kernels.hpp"
#include "lanes/patience.hpp"
#include "lanes/plain_calls.hpp"
#include "rows/expect.hpp"
#include "rows/measurements.hpp"
#include "rows/payload.hpp"

namespace sluice::perf {
namespace {

constexpr std::size_t copy_words = 256 / sizeof(std::uint32_t);
constexpr std::size_t copies_per_trip = 256;
constexpr std::size_t trips_per_block = 32;
constexpr std::size_t copies = trips_per_block * copies_per_trip;

// Sluice would merge adjacent copies into one, so each fills only the first half of a slot. Every trip has
// slots of its own, and so all can be checked when the block is over.
constexpr std::size_t slot_words = 2 * copy_words;
constexpr std::size_t device_words = copies * slot_words;

/// An odd multiplier shuffles a trip's copies among its slots.
constexpr std::size_t slot_of(std::size_t copy) {
    return copy - copy % copies_per_trip + copy * 101 % copies_per_trip;
}

/// One side's way to the device and back.
struct UploadRoute {
    std::function<void()> clear;
    std::function<void(std::size_t first_word, std::span<const std::uint32_t> source)> upload;
    std::function<void()> wait;
    std::function<std::span<std::uint32_t>()> read_back;
};

/// The median microseconds of a trip.
double copy_block(const UploadRoute& route, Payload& payload) {
    payload.renew();
    const auto source_of = [&](std::size_t copy) {
        return payload.sent.subspan(copy * copy_words, copy_words);
    };
    route.clear();
    route.wait();

    std::vector<double> samples(trips_per_block);
    for (std::size_t trip = 0, copy = 0; trip < trips_per_block; ++trip) {
        const auto start = Clock::now();
        for (; copy < (trip + 1) * copies_per_trip; ++copy)
            route.upload(slot_of(copy) * slot_words, source_of(copy));
        route.wait();
        samples[trip] = seconds(Clock::now() - start) * 1e6;
    }

    std::vector<std::uint32_t> expected(device_words);
    for (std::size_t copy = 0; copy < copies; ++copy) {
        std::ranges::copy(source_of(copy), &expected[slot_of(copy) * slot_words]);
    }
    expect_each(route.read_back(), "slot", slot_words, [&](std::size_t index) { return expected[index]; });
    return median(samples);
}

}  // namespace

Result measure_small_copies(Gpu& gpu) {
    std::vector<std::uint32_t> pageable(copies * copy_words);
    Payload payload{.sent = pageable, .received = {}};

    const CudaStream plain_stream = make_cuda_stream();
    const DeviceWords plain_memory = make_device_words(device_words);
    const PinnedWords plain_received = make_pinned_words(device_words);
    const UploadRoute plain{
        .clear =
            [&] {
                require(cudaMemsetAsync(plain_memory.get(), 0, device_words * sizeof(std::uint32_t),
                                        plain_stream.get()),
                        "cudaMemsetAsync");
            },
        .upload =
            [&](std::size_t first, auto source) {
                upload_plain(plain_memory.get() + first, source.data(), source.size(), plain_stream);
            },
        .wait = [&] { finish(plain_stream); },
        .read_back =
            [&] {
                download_plain(plain_received.get(), plain_memory.get(), device_words, plain_stream);
                finish(plain_stream);
                return std::span(plain_received.get(), device_words);
            }};

    const Stream stream = gpu.device().stream();
    // Sluice loads its kernels for small copies along with a program's first, and this row may run alone.
    std::ignore = stream.kernel(kernel_function(tiny_kernel));
    const auto memory = stream.allocate<std::uint32_t>(device_words);
    const auto received = gpu.device().allocate_pinned<std::uint32_t>(device_words);
    const UploadRoute queued{
        .clear = [&] { stream.fill(memory, 0); },
        .upload = [&](std::size_t first,
                      auto source) { stream.upload(memory.subview(first, source.size()), source); },
        .wait = [&] { finish(stream); },
        .read_back =
            [&] {
                stream.copy(received, memory);
                finish(stream);
                return received.host();
            }};

    const std::vector<Contender> contenders{{Side::plain, [&] { return copy_block(plain, payload); }},
                                            {Side::sluice, [&] { return copy_block(queued, payload); }}};
    const Comparison comparison = compare(gpu, contenders, usual_rounds);
    Result result = summarise(comparison, microseconds_unit);
    result.notes["share_of_copies_batched"] =
        static_cast<double>(comparison.at(Side::sluice).counters.batched_copies) / (usual_rounds * copies);
    return result;
}

}  // namespace sluice::perf
