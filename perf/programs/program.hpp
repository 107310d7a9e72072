// Ordinary CUDA programs, which know nothing of Sluice and use no graphs.
#pragma once

#include <memory>
#include <optional>
#include <string>

namespace sluice::perf {

/// Each program's input repeats a tile of this many cells a side, and so its result does too. The CPU can
/// then check every cell of any grid by computing one tile. The GPU is not told, and does all the work.
inline constexpr int tile_side = 32;

class Program {
public:
    Program() = default;
    Program(const Program&) = delete;
    Program& operator=(const Program&) = delete;
    virtual ~Program() = default;

    /// Computes a block, waits for the GPU, and returns the number of iterations or time steps.
    virtual int run() = 0;

    /// Throws unless that block's result is the CPU's.
    virtual void check() = 0;

    /// The part of that block's time that counts, if it is not all.
    virtual std::optional<double> take_own_seconds() { return std::nullopt; }
};

/// The grid has `side` cells a side, which is a multiple of the tile's.
std::unique_ptr<Program> make_poisson_program(int side);
std::unique_ptr<Program> make_wave_program(int side);
/// Null if there is none of that name. Some change the process, so it must be the first and the last.
std::unique_ptr<Program> make_use_program(const std::string& name);

}  // namespace sluice::perf
