#pragma once

#include <sluice/sluice.hpp>

#include <filesystem>
#include <vector>

namespace sluice::cli {

/// The demo's work. For each frame: upload it, stir it into a running signal several
/// times, and download the signal. Frames must be submitted in order, but each may come from any thread.
class DemoPipeline {
public:
    static constexpr std::size_t frame_words = 1024;
    static constexpr std::size_t stages = 64;

    DemoPipeline(const std::filesystem::path& module, std::size_t frames);

    void submit(std::size_t frame);
    [[nodiscard]] const Stream& stream() const { return stream_; }

    /// Once the stream has finished: throws unless every frame's download is what the CPU computes.
    void check() const;

private:
    std::size_t frames_;
    std::vector<std::uint32_t> downloads_;  // before the client, whose closing ends all writes to it
    Client client_;
    Module module_;
    Kernel stir_;
    Stream stream_;
    Buffer<std::uint32_t> frame_;
    Buffer<std::uint32_t> signal_;
};

}  // namespace sluice::cli
