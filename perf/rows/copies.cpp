#include "harness/statistics.hpp"
#include "rows/measurements.hpp"
#include "rows/payload.hpp"

namespace sluice::perf {
namespace {

constexpr std::size_t copied_words = std::size_t{4} << 20;
constexpr std::size_t bytes = copied_words * sizeof(std::uint32_t);

// Blocks of 10 to 20 ms, like the floods'. What a lone copy loses to waking the worker is reported apart.
constexpr int pinned_copies_per_block = 32;
constexpr int pageable_copies_per_block = 8;

/// One side's way to the device and back.
struct Route {
    Payload payload;
    std::function<void()> up;
    std::function<void()> down;
    std::function<void()> wait;
    std::vector<double> lone_ups = {};
};

double bandwidth(const Route& route, const std::function<void()>& copy, int count) {
    const auto start = Clock::now();
    for (int made = 0; made < count; ++made) copy();
    route.wait();
    return static_cast<double>(bytes) * count / seconds(Clock::now() - start) / 1e9;
}

/// One direction is timed, and a single copy in the other lets the data be checked.
double copy_block(Route& route, bool upwards, int copies_per_block) {
    route.payload.renew();
    const double up = bandwidth(route, route.up, upwards ? copies_per_block : 1);
    const double down = bandwidth(route, route.down, upwards ? 1 : copies_per_block);
    route.payload.check();
    if (!upwards) route.lone_ups.push_back(up);
    return upwards ? up : down;
}

/// Compares a route through Sluice with cudaMemcpyAsync of `plain_payload`.
Result measure_route(Gpu& gpu, Route queued, const Payload& plain_payload, int copies) {
    const CudaStream stream = make_cuda_stream();
    const DeviceWords memory = make_device_words(copied_words);
    const auto copy = [&](void* destination, const void* source, cudaMemcpyKind kind) {
        require(cudaMemcpyAsync(destination, source, bytes, kind, stream.get()), "cudaMemcpyAsync");
    };
    Route plain{plain_payload, [&] { copy(memory.get(), plain_payload.sent.data(), cudaMemcpyHostToDevice); },
                [&] { copy(plain_payload.received.data(), memory.get(), cudaMemcpyDeviceToHost); },
                [&] { require(cudaStreamSynchronize(stream.get()), "cudaStreamSynchronize"); }};

    std::map<std::string, double> notes;
    const auto measure_direction = [&](const std::string& name, bool upwards) {
        const std::vector<Contender> contenders{
            {Side::plain, [&] { return copy_block(plain, upwards, copies); }},
            {Side::sluice, [&] { return copy_block(queued, upwards, copies); }}};
        Result result = summarise(compare(gpu, contenders, usual_rounds), bandwidth_unit);
        for (const auto& [side, figures] : result.blocks) notes[name + "_" + name_of(side)] = median(figures);
        notes[name + "_ratio"] = result.ratio.value_or(0);
        return result;
    };
    const Result up = measure_direction("up", true);
    const Result down = measure_direction("down", false);
    Result worse = up.ratio < down.ratio ? up : down;
    notes["lone_up_ratio"] = median(queued.lone_ups) / median(plain.lone_ups);
    worse.notes = notes;
    return worse;
}

}  // namespace

Result measure_pinned_copies(Gpu& gpu) {
    const Stream stream = gpu.device().stream();
    const auto memory = stream.allocate<std::uint32_t>(copied_words);
    const auto sent = gpu.device().allocate_pinned<std::uint32_t>(copied_words);
    const auto received = gpu.device().allocate_pinned<std::uint32_t>(copied_words);
    // Both sides use this host memory, because where it happens to lie changes the rate by up to a fifth.
    // Their generations differ, so that neither can pass on the other's data.
    constexpr std::uint32_t plain_generation = 1U << 31U;
    return measure_route(gpu,
                         {{sent.host(), received.host()},
                          [&] { stream.copy(memory, sent); },
                          [&] { stream.copy(received, memory); },
                          [&] { stream.synchronize(); }},
                         {sent.host(), received.host(), plain_generation}, pinned_copies_per_block);
}

Result measure_pageable_copies(Gpu& gpu) {
    std::vector<std::uint32_t> sent(copied_words);
    std::vector<std::uint32_t> received(copied_words);
    std::vector<std::uint32_t> plain_sent(copied_words);
    std::vector<std::uint32_t> plain_received(copied_words);
    const Stream stream = gpu.device().stream();
    const auto memory = stream.allocate<std::uint32_t>(copied_words);
    return measure_route(gpu,
                         {{sent, received},
                          [&] { stream.upload(memory, sent); },
                          [&] { stream.download(received, memory); },
                          [&] { stream.synchronize(); }},
                         {plain_sent, plain_received}, pageable_copies_per_block);
}

}  // namespace sluice::perf
