// Steps a wave on from block to block, and checks it against the CPU's.
//
// The check is exact: both add in the same order, and the one product is by a power of two, so fusing it
// changes nothing. The heights are noise, which every step changes in every cell, and the scheme damps
// nothing. So a stencil that is lost, repeated or out of order stays in the result for good, as does a halo
// that was stale when it was read.
#include <algorithm>
#include <array>
#include <random>

#include "lanes/plain_calls.hpp"
#include "programs/program.hpp"
#include "programs/wave.hpp"

namespace sluice::perf {
namespace {

using Tile = std::array<std::array<float, tile_side>, tile_side>;

std::size_t before(std::size_t place) { return (place + tile_side - 1) % tile_side; }
std::size_t after(std::size_t place) { return (place + 1) % tile_side; }

Tile noise_tile() {
    std::mt19937 random;
    Tile tile{};
    for (auto& row : tile) {
        for (float& height : row) height = static_cast<float>(random()) * 0x1p-31F - 1;
    }
    return tile;
}

void leap_tile(const Tile& current, Tile& other) {
    for (std::size_t y = 0; y < tile_side; ++y) {
        for (std::size_t x = 0; x < tile_side; ++x) {
            const float around = (current[y][before(x)] + current[y][after(x)]) +
                                 (current[before(y)][x] + current[after(y)][x]);
            other[y][x] = 0.25F * around + (current[y][x] - other[y][x]);
        }
    }
}

/// The halo shifts the grid by one cell each way.
std::vector<float> repeat_tile(const Tile& tile, std::size_t pitch) {
    std::vector<float> heights(pitch * pitch);
    for (std::size_t y = 0; y < pitch; ++y) {
        for (std::size_t x = 0; x < pitch; ++x) heights[y * pitch + x] = tile[before(y)][before(x)];
    }
    return heights;
}

/// Keeps a block to about 20 ms on an H100.
int steps_per_block(int side) { return std::clamp(4096 * 4096 / side / side, 1, 8) * 256; }

class WaveProgram final : public Program {
public:
    explicit WaveProgram(int side)
        : steps_(steps_per_block(side)),
          pitch_(static_cast<std::size_t>(side) + 2),
          wave_(side, repeat_tile(current_, pitch_), stream_) {}

    int run() override {
        wave_.advance(steps_);
        finish(stream_);
        return steps_;
    }

    void check() override {
        download_plain(found_.get(), wave_.heights(), pitch_ * pitch_, stream_);
        for (int step = 0; step < steps_; ++step) {
            leap_tile(current_, previous_);
            current_.swap(previous_);
        }
        finish(stream_);
        for (std::size_t y = 1; y + 1 < pitch_; ++y) {
            for (std::size_t x = 1; x + 1 < pitch_; x += tile_side) {
                const auto& row = current_[before(y)];
                if (std::equal(row.begin(), row.end(), found_.get() + y * pitch_ + x)) continue;
                throw std::runtime_error("wrong result: row " + std::to_string(y) +
                                         " of the wave is not the CPU's");
            }
        }
    }

private:
    int steps_;
    std::size_t pitch_;
    Tile current_ = noise_tile();
    Tile previous_ = current_;
    CudaStream stream_ = make_cuda_stream();
    Wave wave_;
    PinnedArray<float> found_ = make_pinned_array<float>(pitch_ * pitch_);
};

}  // namespace

std::unique_ptr<Program> make_wave_program(int side) { return std::make_unique<WaveProgram>(side); }

}  // namespace sluice::perf
