// Optical coherence tomography: each frame of spectra becomes an image of depths, and its statistics.
#pragma once

#include "example.hpp"
#include "scan.hpp"

namespace tomography {

/// A frame of `lines` spectra is one submit of `frame`, whose argument is a pinned buffer or any host memory.
struct Pipeline {
    Pipeline(const sluice::Client& client, unsigned line_count)
        : lines(line_count), device(client.device(0)), frame(client.group()) {
        frame.copy(samples, sluice::Parameter{0})
            .fill(statistics, Statistics{})
            .launch(module.kernel("window_lines"), {windowed.size() / block_threads, block_threads}, windowed,
                    samples)
            .fft(plan, spectra, windowed)
            .launch(module.kernel("render_depths"), {image.size() / block_threads, block_threads}, image,
                    statistics, spectra)
            .publish(results, image, statistics);
    }

    unsigned lines;
    sluice::Device device;
    sluice::Group frame;
    sluice::Module module = example::load_kernels(device, "tomography_kernels");
    /// A camera must never wait, so a frame that finds no room is dropped.
    sluice::Stream stream = device.stream({.when_full = sluice::WhenFull::refuse});
    sluice::Fft plan =
        device.fft({.kind = sluice::FftKind::real_forward, .width = samples_per_line, .batch = lines});
    sluice::Buffer<std::uint16_t> samples = device.allocate<std::uint16_t>(lines * samples_per_line);
    sluice::Buffer<float> windowed = device.allocate<float>(samples.size());
    sluice::Buffer<float> spectra = device.allocate<float>(2 * lines * bins_per_line);
    sluice::Buffer<std::uint8_t> image = device.allocate<std::uint8_t>(lines * depths);
    sluice::Buffer<Statistics> statistics = device.allocate<Statistics>(1);
    sluice::Ring<std::uint8_t, Statistics> results =
        device.ring<std::uint8_t, Statistics>(6, image.size(), 1);
};

}  // namespace tomography
