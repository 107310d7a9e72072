#include "demo_pipeline.hpp"

#include <algorithm>
#include <array>

namespace sluice::cli {
namespace {

using Frame = std::array<std::uint32_t, DemoPipeline::frame_words>;

constexpr std::size_t block_size = 256;
static_assert(DemoPipeline::frame_words % block_size == 0, "the kernel checks no bounds");

std::uint32_t scramble(std::size_t number) { return static_cast<std::uint32_t>(number + 1) * 0x9e3779b9; }

Frame make_frame(std::size_t frame) {
    Frame words;
    for (std::size_t index = 0; index < words.size(); ++index)
        words[index] = scramble(frame * words.size() + index);
    return words;
}

std::uint32_t key(std::size_t frame, std::size_t stage) {
    return scramble(frame * DemoPipeline::stages + stage);
}

}  // namespace

DemoPipeline::DemoPipeline(const std::filesystem::path& module, std::size_t frames)
    : frames_(frames),
      downloads_(frames * frame_words),
      module_(client_.device(0).load_module_file(module)),
      stir_(module_.kernel("stir")),
      stream_(client_.device(0).stream()),
      frame_(stream_.allocate<std::uint32_t>(frame_words)),
      signal_(stream_.allocate<std::uint32_t>(frame_words)) {
    // The first upload sets up staging, which is no part of the rate.
    stream_.upload(signal_, Frame{}).wait();
}

void DemoPipeline::submit(std::size_t frame) {
    stream_.upload(frame_, make_frame(frame));
    for (std::size_t stage = 0; stage < stages; ++stage)
        stream_.launch(stir_, {frame_words / block_size, block_size}, signal_, frame_, key(frame, stage));
    stream_.download(std::span(downloads_).subspan(frame * frame_words, frame_words), signal_);
}

void DemoPipeline::check() const {
    Frame signal{};
    for (std::size_t frame = 0; frame < frames_; ++frame) {
        const Frame words = make_frame(frame);
        for (std::size_t stage = 0; stage < stages; ++stage) {
            for (std::size_t index = 0; index < frame_words; ++index) {
                signal[index] = (signal[index] * 33 + words[index]) ^ key(frame, stage);
            }
        }
        if (!std::ranges::equal(signal, std::span(downloads_).subspan(frame * frame_words, frame_words))) {
            throw std::runtime_error("wrong result: frame " + std::to_string(frame) +
                                     " differs from the CPU's");
        }
    }
}

}  // namespace sluice::cli
