#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <utility>

namespace sluice::test {

// For a program from which any `operations` can be left out. Leaves out all that it can, within the time,
// while the program still fails.
template <class Program, class Fails>
[[nodiscard]] Program shrink(Program program, const Fails& fails, std::chrono::seconds time) {
    const auto end = std::chrono::steady_clock::now() + time;
    // A race need not show on every run.
    const auto fails_sometimes = [&](const Program& shorter) {
        for (int run = 0; run != 2; ++run) {
            if (fails(shorter)) return true;
        }
        return false;
    };
    for (std::size_t cut = program.operations.size() / 2; cut > 0; cut /= 2) {
        for (std::size_t first = 0; first < program.operations.size();) {
            if (std::chrono::steady_clock::now() > end) return program;
            Program shorter = program;
            const auto from = shorter.operations.begin() + static_cast<std::ptrdiff_t>(first);
            shorter.operations.erase(
                from, from + std::min(static_cast<std::ptrdiff_t>(cut), shorter.operations.end() - from));
            if (fails_sometimes(shorter)) {
                program = std::move(shorter);
            } else {
                first += cut;
            }
        }
    }
    return program;
}

}  // namespace sluice::test
