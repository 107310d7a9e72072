#pragma once

// A random program over several streams and threads. Its waits order every pair of conflicting operations
// as they are listed, so running the list serially gives the only right result.

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "support/data.hpp"

namespace sluice::test {

// A lane is a stream with buffers of its own, its slots. Lanes are dealt out to the devices in turn.
inline constexpr std::size_t most_lanes = 32;
inline constexpr std::size_t most_threads = 16;
inline constexpr std::array capacities{3U, 50U, 4096U};
inline constexpr std::size_t slot_count = 4;
inline constexpr std::size_t pinned_slot = slot_count - 1;
inline constexpr std::size_t slot_words = 70'000;  // more than one chunk of staging
// Pitched copies take the first words of rows this long.
inline constexpr std::size_t row_pitch = 5;
// Transforms and products work on this many floats, which are made from words and then mixed back in.
inline constexpr std::size_t real_count = 32;
// A transform is two of four complex points, from the first half of the floats.
inline constexpr std::size_t transform_reals = real_count / 2;
// A product is of 2 by 4 and 4 by 3, with the matrices at these places.
namespace matrices {
inline constexpr std::uint32_t rows = 2, columns = 3, depth = 4;
inline constexpr std::size_t a = 0, b = 8, c = 24;
inline constexpr int alpha = 2;
}  // namespace matrices

// Each action, and how often it is drawn. The rare ones cost a GPU as much as hundreds of commands.
#define SLUICE_TEST_ACTIONS(X)                                                                       \
    X(stir, 32)                                                                                      \
    X(stir_overlapping, 32)                                                                          \
    X(combine, 32)                                                                                   \
    X(copy, 32)                                                                                      \
    X(fill, 32)                                                                                      \
    X(upload, 32)                                                                                    \
    X(download, 32)                                                                                  \
    X(download_and_wait, 32)                                                                         \
    X(download_by_ring, 16)                                                                          \
    X(download_counted, 32)                                                                          \
    X(upload_rows, 32)                                                                               \
    X(download_rows, 32)                                                                             \
    X(copy_rows, 32)                                                                                 \
    X(stir_many, 32)                                                                                 \
    X(digest, 32) /* a launch whose arguments are too large to travel inline */                      \
    X(group, 32)  /* an upload, a stir and a download */                                             \
    X(transform, 16)                                                                                 \
    X(multiply, 16)                                                                                  \
    X(fill_by_call, 32)                                                                              \
    X(fill_by_loan, 32)                                                                              \
    X(fill_by_scope, 32)                                                                             \
    X(mark, 32)                                                                                      \
    X(timestamp, 32)                                                                                 \
    X(clear, 32)                                                                                     \
    X(replace_in_order, 32)   /* frees the target on its stream, then allocates and fills another */ \
    X(replace_safely, 32)     /* the same with the other free */                                     \
    X(borrow, 32)             /* reads another lane's slot, which then waits for that */             \
    X(borrow_and_replace, 32) /* the same, but that lane frees the slot instead of waiting */        \
    X(borrow_in_group, 8)     /* also transforms, multiplies, and downloads by a counter */          \
    X(cancel_stream, 8)       /* a run of stirs, of which the stream cancels what it can */          \
    X(reopen_stream, 4)       /* closes the stream with its work queued, and goes on in a new one */ \
    X(reload_module, 1)       /* likewise for the module and the groups */

#define SLUICE_TEST_ACTION(name, weight) name,
enum class Action { SLUICE_TEST_ACTIONS(SLUICE_TEST_ACTION) };
#undef SLUICE_TEST_ACTION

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
    bool tries_to_cancel = false;
    bool has_callback = false;

    // What the value means to some actions.
    [[nodiscard]] std::size_t row_width() const { return 1 + value % (row_pitch - 1); }
    [[nodiscard]] std::size_t rows() const { return count / row_pitch; }
    [[nodiscard]] std::size_t items() const { return value % (count + 1); }
    [[nodiscard]] std::size_t launches() const { return std::min<std::size_t>(count, 1 + value % 20); }
    [[nodiscard]] bool is_inverse() const { return (value & 1U) != 0; }
    [[nodiscard]] std::size_t transformed_at() const { return (value & 2U) != 0 ? transform_reals : 0; }
    [[nodiscard]] bool transposes_a() const { return (value & 1U) != 0; }
    [[nodiscard]] bool transposes_b() const { return (value & 2U) != 0; }
    [[nodiscard]] int beta() const { return (value & 4U) != 0 ? 1 : 0; }
};

struct Program {
    std::uint64_t seed = 0;
    std::size_t devices = 1;
    std::size_t lanes = 2;
    std::size_t threads = 1;
    std::vector<Operation> operations;

    [[nodiscard]] std::uint32_t capacity_of(std::size_t lane) const {
        return capacities.at((seed / 3 + lane) % capacities.size());
    }
};

// What came of one operation. Whether a cancellation wins is a race, so the interpreter takes its word.
struct Observation {
    Words downloaded;
    std::uint64_t items = 0;  // that a counted download reported, or stirs that outran cancel_stream
    bool was_cancelled = false;
    int callbacks = 0;
    std::int32_t callback_status = 0;
};

struct Observations {
    std::vector<Observation> operations;
    std::vector<Words> slots;  // at the end
    std::uint64_t commands = 0;
};

// `flooding` is the percentage of operations that come in runs of up to 2,000 launches, on top of the usual
// mix.
[[nodiscard]] Program generate_program(std::uint64_t seed, std::size_t length, std::size_t most_devices,
                                       std::size_t flooding = 0);
[[nodiscard]] Observations run_on_threads(const Program& program);
// Runs the program serially, and names the first observation that differs. Empty if none does.
[[nodiscard]] std::string first_mistake(const Program& program, const Observations& observed);

[[nodiscard]] std::string describe(const Operation& operation);
[[nodiscard]] std::string describe(const Program& program);

}  // namespace sluice::test
