#pragma once

// A random program over several streams and threads. Its waits order every pair of conflicting operations
// as they are listed, so running the list serially gives the only right result.

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "support/data.hpp"

namespace sluice::test {

// A lane is a stream with buffers of its own, its slots. Lanes are dealt out to the devices in turn.
inline constexpr std::size_t most_lanes = 32;
inline constexpr std::size_t most_threads = 16;
inline constexpr std::size_t slot_count = 4;
inline constexpr std::size_t pinned_slot = slot_count - 1;
inline constexpr std::size_t slot_words = 70'000;  // more than one chunk of staging
// Pitched copies take the first words of rows this long.
inline constexpr std::size_t row_pitch = 5;

enum class Action {
    stir,
    combine,
    copy,
    fill,
    upload,
    download,
    download_and_wait,
    download_counted,
    upload_rows,
    download_rows,
    copy_rows,
    stir_many,
    digest,  // a launch whose arguments are too large to travel inline
    group,   // an upload, a stir and a download
    fill_by_call,
    fill_by_loan,
    fill_by_scope,
    mark,
    timestamp,
    clear,
    replace_in_order,    // frees the target on its stream, then allocates and fills another
    replace_safely,      // the same with the other free
    borrow,              // reads another lane's slot, which then waits for that
    borrow_and_replace,  // the same, but that lane frees the slot instead of waiting
};

struct Range {
    std::size_t lane = 0;
    std::size_t slot = 0;
    std::size_t first = 0;
};

struct Operation {
    Action action = Action::mark;
    std::size_t thread = 0;
    Range target;
    Range source;  // in the target's lane, unless it is borrowed
    std::size_t count = 0;
    Word value = 0;

    // What the value means to some actions.
    [[nodiscard]] std::size_t row_width() const { return 1 + value % (row_pitch - 1); }
    [[nodiscard]] std::size_t rows() const { return count / row_pitch; }
    [[nodiscard]] std::size_t items() const { return value % (count + 1); }
    [[nodiscard]] std::size_t launches() const { return std::min<std::size_t>(count, 1 + value % 20); }
};

struct Program {
    std::uint64_t seed = 0;
    std::size_t devices = 1;
    std::size_t lanes = 2;
    std::size_t threads = 1;
    std::vector<Operation> operations;
};

// What each operation downloaded, followed by the last contents of every slot.
using Observations = std::vector<Words>;

[[nodiscard]] Program generate_program(std::uint64_t seed, std::size_t length, std::size_t most_devices);
[[nodiscard]] Observations interpret_serially(const Program& program);
// Adds the number of commands that reached the workers to `commands`.
[[nodiscard]] Observations run_on_threads(const Program& program, std::uint64_t& commands);

// Any operations can be left out of a program. This leaves out all that it can, within the time, while it
// still fails.
[[nodiscard]] Program shrink(Program program, const std::function<bool(const Program&)>& fails,
                             std::chrono::seconds time);
[[nodiscard]] std::string describe(const Program& program);

}  // namespace sluice::test
