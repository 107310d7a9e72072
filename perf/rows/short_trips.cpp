// A small upload, four launches and a small download, from and to pinned memory, and then a wait.
#include <sluice/cuda.hpp>

#include <numeric>

#include "harness/statistics.hpp"
#include "lanes/plain_calls.hpp"
#include "lanes/task_kernels.hpp"
#include "rows/expect.hpp"
#include "rows/measurements.hpp"

namespace sluice::perf {
namespace {

constexpr std::uint32_t trip_words = task_block_threads;
constexpr std::uint32_t short_trips_per_block = 500;

struct PlainTrip {
    [[nodiscard]] std::span<std::uint32_t> host() const { return {pinned.get(), trip_words}; }

    void run(std::uint32_t key) const {
        upload_plain(words.get(), pinned.get(), trip_words, stream);
        for (std::uint32_t stage = 0; stage < stage_count; ++stage)
            launch_plain_stage(stage, 1, words.get(), key, stream.get());
        download_plain(pinned.get(), words.get(), trip_words, stream);
        finish(stream);
    }

    CudaStream stream = make_cuda_stream();
    DeviceWords words = make_device_words(trip_words);
    PinnedWords pinned = make_pinned_words(trip_words);
};

struct SluiceTrip {
    [[nodiscard]] std::span<std::uint32_t> host() const { return pinned.host(); }

    void run(std::uint32_t key) const {
        stream.copy(words, pinned);
        for (std::uint32_t stage = 0; stage < stage_count; ++stage)
            stream.launch(stage_function(stage), {1, task_block_threads}, words, key);
        stream.copy(pinned, words).wait();
    }

    Device device;
    Stream stream = device.stream();
    Buffer<std::uint32_t> words = device.allocate<std::uint32_t>(trip_words);
    Buffer<std::uint32_t> pinned = device.allocate_pinned<std::uint32_t>(trip_words);
};

/// The median, in microseconds.
double time_trips(const auto& trip) {
    std::vector<std::uint64_t> samples(short_trips_per_block);
    for (std::uint32_t key = 0; key != short_trips_per_block; ++key) {
        std::iota(trip.host().begin(), trip.host().end(), key);
        const std::uint64_t start = ticks();
        trip.run(key);
        samples[key] = ticks() - start;
        expect_each(trip.host(), "trip", trip_words, [&](std::size_t index) {
            auto word = static_cast<std::uint32_t>(key + index);
            for (std::uint32_t stage = 0; stage < stage_count; ++stage) word = after_stage(stage, word, key);
            return word;
        });
    }
    return microseconds(quantile(samples, 0.5));
}

}  // namespace

Result measure_short_trips(Gpu& gpu) {
    const PlainTrip plain;
    const SluiceTrip queued{gpu.device()};
    const std::vector<Contender> contenders{{Side::plain, [&] { return time_trips(plain); }},
                                            {Side::sluice, [&] { return time_trips(queued); }}};
    return summarise(compare(gpu, contenders, usual_rounds), microseconds_unit);
}

}  // namespace sluice::perf
